//! Emitted functions in executable memory, each made when a plan first needs it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use litmuskit_arch::encoder::Assembly;
use litmuskit_emit::{Call, Prepared, ThreadForm, Usage, emit_thread};
use memmap2::{Mmap, MmapMut};

use super::geometry::{Geometry, Region};
use super::{CodePlace, lock};
use crate::os;

/// Past this many functions, those not in use are dropped: a test may have many threads.
const MOST_FUNCTIONS: usize = 1024;

/// Machine code for this processor.
pub struct Executable {
    bytes: Mmap,
}

impl Executable {
    /// Makes linked code executable. It must be a whole function for this processor that takes a
    /// [`Call`].
    pub fn new(assembly: &Assembly) -> io::Result<Executable> {
        let mut code = Vec::new();
        for line in &assembly.lines {
            code.extend_from_slice(&line.bytes);
        }
        let mut writable = MmapMut::map_anon(code.len())?;
        writable.copy_from_slice(&code);
        let bytes = writable.make_exec()?;
        os::publish_code(&bytes)?;
        Ok(Executable { bytes })
    }

    /// Runs it.
    #[inline]
    pub fn call(&self, call: &mut Call) {
        type Function = extern "C" fn(&mut Call);
        // SAFETY: the emitter keeps to the C calling convention. A test's own instructions may
        // touch any address, which is why this only happens in a child process that is thrown away.
        let function = unsafe { std::mem::transmute::<*const u8, Function>(self.bytes.as_ptr()) };
        function(call);
    }

    /// How far into this code an address is, if it is in it.
    fn offset_of(&self, address: usize) -> Option<usize> {
        let offset = address.checked_sub(self.bytes.as_ptr() as usize)?;
        (offset < self.bytes.len()).then_some(offset)
    }
}

/// One form of one thread, ready to be called.
pub struct ThreadCode {
    pub executable: Executable,
    /// The size of its frames.
    pub frame_size: usize,
    thread: usize,
    /// The offset of each instruction, in rising order.
    offsets: Vec<usize>,
    /// For each instruction, the test's line that it came from, if any.
    origins: Vec<Option<usize>>,
}

impl ThreadCode {
    fn locate(&self, address: usize) -> Option<CodePlace> {
        let offset = self.executable.offset_of(address)?;
        let instruction = self.offsets.iter().rposition(|start| *start <= offset)?;
        Some(CodePlace {
            thread: self.thread,
            line: self.origins[instruction],
        })
    }
}

/// All that a thread's code depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CodeKey {
    form: ThreadForm,
    region: Region,
}

/// The functions of one test, which all its teams share.
#[derive(Default)]
pub struct CodeCache {
    functions: Mutex<HashMap<CodeKey, Arc<ThreadCode>>>,
}

impl CodeCache {
    /// One form of one thread.
    pub fn get(
        &self,
        prepared: &Prepared,
        form: ThreadForm,
        geometry: &Geometry,
    ) -> io::Result<Arc<ThreadCode>> {
        let region = geometry.region;
        let key = CodeKey { form, region };
        let mut functions = lock(&self.functions);
        if let Some(code) = functions.get(&key) {
            return Ok(code.clone());
        }
        if functions.len() >= MOST_FUNCTIONS {
            functions.retain(|_, code| Arc::strong_count(code) > 1);
        }
        let function = emit_thread(prepared, form, &geometry.locations, Usage::Run)
            .map_err(io::Error::other)?;
        let code = Arc::new(ThreadCode {
            executable: Executable::new(&function.assembly)?,
            frame_size: function.frame_size,
            thread: form.thread,
            offsets: function.offsets,
            origins: function.origins,
        });
        functions.insert(key, code.clone());
        Ok(code)
    }

    /// What the instruction at an address is part of, if it is of some thread's code.
    pub fn locate(&self, address: usize) -> Option<CodePlace> {
        // The watchdog asks, and must not wait for a lock that a faulted thread may hold.
        let functions = self.functions.try_lock().ok()?;
        functions.values().find_map(|code| code.locate(address))
    }
}

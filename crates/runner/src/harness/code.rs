//! The functions that run threads. Those in assembly are emitted when a plan first needs them.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use litmuskit_arch::encoder::Assembly;
use litmuskit_emit::{Call, Code, ThreadForm, Usage, emit_thread};

use super::geometry::{Geometry, Region};
use super::{CodePlace, Failure, Job, lock};
use crate::{Ways, os};

/// Past this many functions, those not in use are dropped: a test may have many threads.
const MOST_FUNCTIONS: usize = 1024;

/// A function that runs a thread on a batch. A test's own instructions may touch any address, which
/// is why one is only ever called in a child process that is thrown away.
#[cfg(not(target_arch = "x86_64"))]
pub type BatchFunction = extern "C" fn(&mut Call);
/// The same. Emitted code keeps to the convention of Unix on Windows too.
#[cfg(target_arch = "x86_64")]
pub type BatchFunction = extern "sysv64" fn(&mut Call);

/// Machine code for this processor.
pub struct Executable {
    function: BatchFunction,
    /// Its instructions, unless they are in a compiler's library.
    bytes: Option<os::CodePages>,
}

impl Executable {
    /// Makes linked code executable. It must be a whole function for this processor that takes a
    /// [`Call`].
    pub fn new(assembly: &Assembly, ways: Ways) -> Result<Executable, Failure> {
        let mut code = Vec::new();
        for line in &assembly.lines {
            code.extend_from_slice(&line.bytes);
        }
        let mapped = if ways.has_jit_pages {
            os::map_jit_code(&code)
        } else {
            os::map_code(&code)
        };
        // Each system has an error of its own for a policy that forbids this.
        let bytes = mapped.map_err(|error| match error.kind() {
            io::ErrorKind::OutOfMemory => error.into(),
            _ => Failure::NoExecutableMemory,
        })?;
        // SAFETY: the emitter keeps to the C calling convention, and the mapping is kept with it.
        let function = unsafe { std::mem::transmute::<*const u8, BatchFunction>(bytes.as_ptr()) };
        let bytes = Some(bytes);
        Ok(Executable { function, bytes })
    }

    /// Runs it.
    #[inline]
    pub fn call(&self, call: &mut Call) {
        (self.function)(call);
    }

    /// How far into this code an address is, if it is in it.
    fn offset_of(&self, address: usize) -> Option<usize> {
        let bytes = self.bytes.as_ref()?;
        let offset = address.checked_sub(bytes.as_ptr() as usize)?;
        (offset < bytes.len()).then_some(offset)
    }
}

/// One form of one thread, ready to be called.
pub struct ThreadCode {
    pub executable: Executable,
    /// The size of its frames.
    pub frame_size: usize,
    pub form: ThreadForm,
    /// The offset of each emitted instruction, in rising order.
    offsets: Vec<usize>,
    /// For each instruction, the test's line that it came from, if any.
    origins: Vec<Option<usize>>,
}

impl ThreadCode {
    fn new(job: &Job, form: ThreadForm, geometry: &Geometry) -> Result<Self, Failure> {
        let code = match &job.prepared.code {
            Code::Assembly(code) => code,
            Code::Compiled(code) => {
                return Ok(Self::compiled(job, form, code.frame_size(form.thread)));
            }
        };
        let function = emit_thread(job.prepared, code, form, &geometry.locations, Usage::Run);
        let function = function.map_err(io::Error::other)?;
        Ok(ThreadCode {
            executable: Executable::new(&function.assembly, job.ways)?,
            frame_size: function.frame_size,
            form,
            offsets: function.offsets,
            origins: function.origins,
        })
    }

    /// Compiled code is the same for every layout and every set of cuts, which its call gives it.
    fn compiled(job: &Job, form: ThreadForm, frame_size: usize) -> Self {
        let binary = job
            .binary
            .expect("a test in C is compiled before it is run");
        let functions = binary.functions[form.thread];
        let is_whole = form == ThreadForm::whole(form.thread);
        let function = if is_whole {
            functions.whole
        } else {
            functions.folded
        };
        ThreadCode {
            executable: Executable {
                function,
                bytes: None,
            },
            frame_size,
            form,
            offsets: Vec::new(),
            origins: Vec::new(),
        }
    }

    fn locate(&self, address: usize) -> Option<CodePlace> {
        let offset = self.executable.offset_of(address)?;
        let instruction = self.offsets.iter().rposition(|start| *start <= offset)?;
        Some(CodePlace {
            thread: self.form.thread,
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
        job: &Job,
        form: ThreadForm,
        geometry: &Geometry,
    ) -> Result<Arc<ThreadCode>, Failure> {
        let region = geometry.region;
        let key = CodeKey { form, region };
        let mut functions = lock(&self.functions);
        if let Some(code) = functions.get(&key) {
            return Ok(code.clone());
        }
        if functions.len() >= MOST_FUNCTIONS {
            functions.retain(|_, code| Arc::strong_count(code) > 1);
        }
        let code = Arc::new(ThreadCode::new(job, form, geometry)?);
        functions.insert(key, code.clone());
        Ok(code)
    }

    /// What the instruction at an address is part of, if it is of some thread's emitted code.
    pub fn locate(&self, address: usize) -> Option<CodePlace> {
        // The watchdog asks, and must not wait for a lock that a faulted thread may hold.
        let functions = self.functions.try_lock().ok()?;
        functions.values().find_map(|code| code.locate(address))
    }
}

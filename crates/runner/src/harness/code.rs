//! Emitted functions in executable memory, each made when a plan first needs it.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use litmuskit_arch::encoder::Assembly;
use memmap2::{Mmap, MmapMut};

use super::geometry::{Geometry, Region};
use crate::emit::{self, Call, Usage, Variant};
use crate::host;
use crate::subject::Subject;

/// Past this many functions, those not in use are dropped: a test may have many threads.
const MAX_FUNCTIONS: usize = 1024;

/// Machine code for this processor.
pub struct Executable(Mmap);

impl Executable {
    /// Makes linked code executable. It must be a whole function for this processor that takes a
    /// [`Call`].
    pub fn new(assembly: &Assembly) -> io::Result<Executable> {
        let bytes: Vec<u8> = assembly
            .lines
            .iter()
            .flat_map(|line| line.bytes.iter().copied())
            .collect();
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(&bytes);
        let map = map.make_exec()?;
        host::publish_code(&map);
        Ok(Executable(map))
    }

    /// Runs it.
    #[inline]
    pub fn call(&self, call: &mut Call) {
        // SAFETY: the emitter keeps to the C calling convention. A test's own instructions may
        // touch any address, which is why this only happens in a child process that is thrown away.
        unsafe { std::mem::transmute::<*const u8, extern "C" fn(&mut Call)>(self.0.as_ptr())(call) }
    }
}

/// One form of one thread.
pub struct Code {
    pub executable: Executable,
    pub thread: usize,
    /// The size of its frames.
    pub frame: usize,
    /// The offset of each instruction, and the test's line that it came from.
    origins: Vec<(usize, Option<usize>)>,
}

/// The functions of one test.
#[derive(Default)]
pub struct Library(Mutex<HashMap<(Variant, Region), Arc<Code>>>);

impl Library {
    /// One form of one thread.
    pub fn get(
        &self,
        subject: &Subject,
        variant: Variant,
        geometry: &Geometry,
    ) -> io::Result<Arc<Code>> {
        let mut known = super::lock(&self.0);
        if let Some(code) = known.get(&(variant, geometry.region)) {
            return Ok(code.clone());
        }
        if known.len() >= MAX_FUNCTIONS {
            known.retain(|_, code| Arc::strong_count(code) > 1);
        }
        let function = emit::thread(subject, variant, &geometry.locations, Usage::Run)
            .map_err(io::Error::other)?;
        let code = Arc::new(Code {
            executable: Executable::new(&function.assembly)?,
            thread: variant.thread,
            frame: function.frame,
            origins: function.offsets.into_iter().zip(function.origins).collect(),
        });
        known.insert((variant, geometry.region), code.clone());
        Ok(code)
    }

    /// The thread whose code is at an address, and the test's line if it is one of the test's
    /// instructions.
    pub fn locate(&self, address: usize) -> Option<(usize, Option<usize>)> {
        self.0.try_lock().ok()?.values().find_map(|code| {
            let offset = address
                .checked_sub(code.executable.0.as_ptr() as usize)
                .filter(|o| *o < code.executable.0.len())?;
            Some((
                code.thread,
                code.origins.iter().rfind(|(start, _)| *start <= offset)?.1,
            ))
        })
    }
}

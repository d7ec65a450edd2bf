//! The threads of a test's process. Rust's own take locks that a forked child may have inherited
//! as held, so these come straight from the C library.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::{PANICKED, exit, signals};

/// How long a thread gets to answer a request for a sample.
const SAMPLING_TIME: Duration = Duration::from_micros(200);

/// How long a thread that has done its work sleeps at a time.
const NAP: Duration = Duration::from_hours(1);

type Work = Box<dyn FnOnce() + Send>;

/// A thread of the child. It is never joined: the process ends around it.
pub struct ChildThread(libc::pthread_t);

impl ChildThread {
    /// Starts `work`.
    pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<ChildThread> {
        // The second box makes the pointer thin, as C needs it.
        let work: Work = Box::new(work);
        let argument = Box::into_raw(Box::new(work)).cast::<c_void>();
        let mut handle = MaybeUninit::uninit();
        let attributes = std::ptr::null();
        // SAFETY: `start` expects just such an argument, and takes it over.
        let error =
            unsafe { libc::pthread_create(handle.as_mut_ptr(), attributes, start, argument) };
        if error != 0 {
            return Err(io::Error::from_raw_os_error(error));
        }
        // SAFETY: the call has succeeded, so it has written the handle.
        Ok(ChildThread(unsafe { handle.assume_init() }))
    }

    /// The address of an instruction that the thread is running about now, or 0 if it does not say
    /// in time. It needs the handlers of [`catch_faults`](super::catch_faults).
    pub fn sample_instruction(&self) -> usize {
        // SAFETY: the thread never ends, so its handle stays valid.
        unsafe { libc::pthread_kill(self.0, signals::SAMPLE) };
        std::thread::sleep(SAMPLING_TIME);
        signals::take_sample()
    }
}

extern "C" fn start(argument: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` made this box and gave it up.
    let work = unsafe { Box::from_raw(argument.cast::<Work>()) };
    if catch_unwind(AssertUnwindSafe(work)).is_err() {
        exit(PANICKED);
    }
    // Staying alive keeps the handle valid.
    loop {
        std::thread::sleep(NAP);
    }
}

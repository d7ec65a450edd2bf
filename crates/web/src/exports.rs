//! The three functions that the worker calls. It writes a request into the buffer, has it answered, and reads
//! the answer from the same buffer.
#![allow(
    unsafe_code,
    reason = "a function keeps its name only by an unsafe attribute"
)]

use std::cell::RefCell;

use crate::Engine;

thread_local! {
    static ENGINE: RefCell<Engine> = RefCell::default();
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the buffer so many bytes.
#[unsafe(no_mangle)]
extern "C" fn litmuskit_resize(length: usize) {
    BUFFER.set(vec![0; length]);
}

/// Where the buffer is, until either of the other functions is called.
#[unsafe(no_mangle)]
extern "C" fn litmuskit_buffer() -> *mut u8 {
    BUFFER.with_borrow_mut(Vec::as_mut_ptr)
}

/// Replaces the request in the buffer by its answer, and gives the length of that.
#[unsafe(no_mangle)]
extern "C" fn litmuskit_answer() -> usize {
    let request = BUFFER.take();
    let answer = ENGINE.with_borrow_mut(|engine| engine.answer(&request));
    let length = answer.len();
    BUFFER.set(answer);
    length
}

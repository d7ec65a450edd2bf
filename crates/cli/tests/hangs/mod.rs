//! Hangs: the places where a thread can wait for ever.

mod cases;
mod commands;
mod programs;
mod random;

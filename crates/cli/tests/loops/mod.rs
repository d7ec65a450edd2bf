//! Loops: a verdict without `Loop` has every state that any number of rounds can give.

mod cases;
mod languages;
mod programs;
mod random;

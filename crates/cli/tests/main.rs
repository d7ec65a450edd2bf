//! Tests of the commands, and of the libraries working together.

mod checking;
mod concluding;
mod folders;
mod generating;
mod hardening;
mod instructions;
mod loops;
mod readme;
mod reference;
mod reporting;
mod resuming;
mod running;
mod semantics;
mod simulating;
mod tools;
mod upgrading;

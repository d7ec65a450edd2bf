//! Tests of the commands, and of the libraries working together.

mod checking;
mod compiled;
mod computing;
mod concluding;
mod counts;
mod folders;
mod generating;
mod hangs;
mod hardening;
mod instructions;
mod loops;
mod machine;
mod random;
mod readme;
mod reference;
mod reporting;
mod resuming;
mod running;
mod semantics;
mod simulating;
mod standing_in;
mod suites;
mod tools;
mod translating;
mod upgrading;
mod verifying;

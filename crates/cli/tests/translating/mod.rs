//! `litmuskit compile` and `litmuskit mapping`.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod compilers;
mod mappings;
mod random;

use crate::tools::{command, folder_of};

/// Message passing in C, with a release and an acquire.
const MESSAGE_PASSING: &str = "C MP
{}
P0(atomic_int *x, atomic_int *y) {
  atomic_store_explicit(x, 1, memory_order_relaxed);
  atomic_store_explicit(y, 1, memory_order_release);
}
P1(atomic_int *x, atomic_int *y) {
  int r0 = atomic_load_explicit(y, memory_order_acquire);
  int r1 = atomic_load_explicit(x, memory_order_relaxed);
}
exists (1:r0=1 /\\ 1:r1=0)
";

/// The text of a mapping that is built in.
fn built_in(name: &str) -> String {
    let output = command(&folder_of(&[]), &format!("litmuskit mapping {name} -print"));
    output.assert_status(0);
    output.stdout
}

/// A text with one part replaced, which must be there.
#[track_caller]
fn changed(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "there is no `{old}` in\n{text}");
    text.replace(old, new)
}

//! Has threads that are started in a row wait for the last of those starts.
//!
//! Their parent does nothing in between, so that orders them just as their own starts do. But threads
//! with one function then have the same code, and the simulator searches them in one order only.

use crate::ir::{Caption, Op, Operand};
use crate::{Program, Thread};
use litmuskit_format::ThreadId;

/// A thread, and the mailbox in which it is to await its start.
struct Start {
    child: ThreadId,
    mailbox: Operand,
}

pub(super) fn start_together(program: &mut Program) {
    let starts: Vec<Start> = program.threads.iter().flat_map(starts_by).collect();
    for Start { child, mailbox } in starts {
        for step in &mut program.threads[child.index()].steps {
            if step.caption == Caption::AwaitsStart
                && let Op::Load { access, .. } = &mut step.op
            {
                access.address = mailbox;
            }
        }
    }
}

/// The threads that one starts, each with the last mailbox of its row.
fn starts_by(parent: &Thread) -> Vec<Start> {
    let targets = parent.targets();
    let mut starts = Vec::new();
    let mut last_of_row = None;
    for (index, step) in parent.steps.iter().enumerate().rev() {
        match (&step.op, &step.caption) {
            (Op::Store { access, .. }, &Caption::Starts(child))
                if access.address.constant().is_some() =>
            {
                let mailbox = *last_of_row.get_or_insert(access.address);
                starts.push(Start { child, mailbox });
            }
            (Op::Move { .. } | Op::Binary { .. }, _) => {}
            _ => last_of_row = None,
        }
        // A thread that jumps to here has not made the starts above.
        if targets.contains(&index) {
            last_of_row = None;
        }
    }
    starts
}

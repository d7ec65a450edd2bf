//! A place in C text whose ordering can be chosen, and the edits that give it another.

use litmuskit_arch::c::{ImpliedOrders, MemoryOrder};
use litmuskit_format::{Edit, Source, Span};

use MemoryOrder::{Acquire, AcquireRelease, Consume, Relaxed, Release, SeqCst};

/// Whose primitives a text uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Those of C11, or gcc's builtins.
    C11,
    /// The Linux kernel's.
    Kernel,
}

/// What a site is.
#[derive(Clone, Debug)]
pub(super) enum Form {
    /// The name of a memory order.
    Order,
    /// One of the orders of a call that has none written. Its sites follow each other.
    Implied {
        call: ImpliedOrders,
        position: usize,
    },
    /// Room for a fence between two statements. This goes before the fence, and that after it.
    Gap {
        dialect: Dialect,
        before: String,
        after: String,
    },
    /// The kernel's `READ_ONCE` or `WRITE_ONCE`, from its name to the end of its first argument. This
    /// is the address of that.
    Once { address: String },
    /// The name of one of the kernel's read-modify-writes. This is the name of the fully ordered one.
    Suffixed { stem: String },
}

/// A place whose ordering can be chosen. The kernel's primitives are named by the orders that they
/// are most like.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub span: Span,
    pub form: Form,
    /// The order that the text has there.
    pub order: MemoryOrder,
}

/// The weakest order that is as strong as both.
pub(super) fn join(one: MemoryOrder, other: MemoryOrder) -> MemoryOrder {
    match (one.min(other), one.max(other)) {
        (Consume | Acquire, Release) => AcquireRelease,
        (_, stronger) => stronger,
    }
}

/// Whether one order is weaker than another. Every model takes consume for acquire.
pub(super) fn is_weaker(one: MemoryOrder, other: MemoryOrder) -> bool {
    one != other && join(one, other) == other
}

impl Site {
    /// The orders that it may be raised by, one repair each.
    pub fn raises(&self) -> Vec<MemoryOrder> {
        let mut orders = vec![Acquire, Release];
        match self.form {
            Form::Order | Form::Gap { .. } => orders.push(SeqCst),
            // A macro file may have the fully ordered operation without the two between.
            Form::Suffixed { .. } => orders.push(AcquireRelease),
            Form::Implied { .. } | Form::Once { .. } => {}
        }
        orders.retain(|&order| self.cost(join(self.order, order)) > self.cost(self.order));
        orders
    }

    /// What it costs with some order.
    pub fn cost(&self, order: MemoryOrder) -> u32 {
        let (for_each_side, for_all) = match self.form {
            Form::Gap {
                dialect: Dialect::C11,
                ..
            } => (2, 5),
            Form::Gap {
                dialect: Dialect::Kernel,
                ..
            } => (2, 3),
            _ => (1, 3),
        };
        match order {
            Relaxed => 0,
            Consume | Acquire | Release => for_each_side,
            AcquireRelease => 2 * for_each_side,
            SeqCst => for_all,
        }
    }

    /// The code that stands for an order here.
    fn code(&self, order: MemoryOrder, source: &Source) -> String {
        let word = order.word();
        let old = source.slice(self.span);
        match &self.form {
            Form::Order if old.starts_with("__ATOMIC_") => {
                format!("__ATOMIC_{}", word.to_ascii_uppercase())
            }
            Form::Order | Form::Implied { .. } => format!("memory_order_{word}"),
            Form::Gap {
                dialect: Dialect::C11,
                ..
            } => format!("atomic_thread_fence(memory_order_{word});"),
            Form::Gap {
                dialect: Dialect::Kernel,
                ..
            } => match order {
                Acquire => "smp_rmb();".into(),
                Release => "smp_wmb();".into(),
                AcquireRelease => "smp_rmb(); smp_wmb();".into(),
                _ => "smp_mb();".into(),
            },
            // The wrong one of the two has the wrong number of arguments, and so is no repair.
            Form::Once { address } if order == Acquire => format!("smp_load_acquire({address}"),
            Form::Once { address } => format!("smp_store_release({address}"),
            Form::Suffixed { stem } if order == AcquireRelease => stem.clone(),
            Form::Suffixed { stem } => format!("{stem}_{word}"),
        }
    }

    /// That it gets another order, in words.
    pub fn describe(&self, order: MemoryOrder, source: &Source) -> String {
        let code = self.code(order, source);
        let old = source.slice(self.span);
        match &self.form {
            Form::Gap { .. } => format!("{} before this line's code", code.replace(';', "")),
            Form::Implied { .. } => format!("{old} gets {code}"),
            Form::Once { .. } => {
                let name =
                    |call: &str| call.split('(').next().unwrap_or_default().trim().to_owned();
                format!("{} becomes {}", name(old), name(&code))
            }
            Form::Order | Form::Suffixed { .. } => format!("{old} becomes {code}"),
        }
    }
}

/// The edits that give each site an order.
pub(super) fn edits(sites: &[Site], orders: &[MemoryOrder], source: &Source) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, (site, &order)) in sites.iter().zip(orders).enumerate() {
        let mut add = |span: Span, text: String| edits.push(Edit { span, text });
        match &site.form {
            Form::Implied { call, position: 0 } => {
                let own = &orders[index..index + call.count];
                if own.iter().any(|&order| order != SeqCst) {
                    let arguments: String = own
                        .iter()
                        .map(|&order| format!(", {}", site.code(order, source)))
                        .collect();
                    add(call.name, format!("{}_explicit", source.slice(call.name)));
                    add(call.closing, arguments + ")");
                }
            }
            Form::Implied { .. } => {}
            _ if order == site.order => {}
            Form::Gap { before, after, .. } => add(
                site.span,
                format!("{before}{}{after}", site.code(order, source)),
            ),
            _ => add(site.span, site.code(order, source)),
        }
    }
    edits
}

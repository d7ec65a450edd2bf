//! The names of the atomic functions: those of C11, and gcc's `__atomic` and `__sync` builtins.

use crate::c::tags::MemoryOrder;
use litmuskit_c::syntax::Infix;

/// What a read-modify-write does with its operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Combination {
    Plain(Infix),
    /// `~(old & operand)`.
    Nand,
}

/// What an atomic function does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    ThreadFence,
    /// It orders only a thread's own signal handlers, of which there are none.
    SignalFence,
    Init,
    Load,
    Store,
    Clear,
    TestAndSet,
    Exchange,
    Fetch {
        combination: Combination,
        gives_new: bool,
    },
    /// It is given where the expected value is. Without `is_weak`, an argument says that.
    CompareExchange {
        is_weak: Option<bool>,
    },
    /// It is given the expected value itself, and gives what it found or else whether it wrote.
    CompareAndSwap {
        gives_old: bool,
    },
}

/// Where a function gets its memory orders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Orders {
    /// From its last arguments.
    Given,
    /// They are `seq_cst`, and it has a twin that ends in `_explicit`.
    Implied,
    Fixed(MemoryOrder),
}

/// An atomic function.
#[derive(Clone, Copy)]
pub(super) struct AtomicFunction {
    pub operation: Operation,
    pub orders: Orders,
    /// Whether it is given its values, and gives its result, through pointers.
    pub is_indirect: bool,
    /// Whether it adds to a pointer in elements, and not in bytes.
    pub is_scaled: bool,
}

fn combination_named(name: &str) -> Option<Combination> {
    Some(Combination::Plain(match name {
        "add" => Infix::Add,
        "sub" => Infix::Sub,
        "and" => Infix::BitAnd,
        "or" => Infix::BitOr,
        "xor" => Infix::BitXor,
        "nand" => return Some(Combination::Nand),
        _ => return None,
    }))
}

/// The operation that is named `{before}add` or `add{after}`, or so with another combination.
fn fetch_named(name: &str, before: &str, after: &str) -> Option<Operation> {
    let gives_old = name.strip_prefix(before);
    Some(Operation::Fetch {
        combination: combination_named(gives_old.or(name.strip_suffix(after))?)?,
        gives_new: gives_old.is_none(),
    })
}

impl AtomicFunction {
    pub fn named(name: &str) -> Option<Self> {
        if let Some(rest) = name.strip_prefix("atomic_") {
            Self::of_c11(rest)
        } else if let Some(rest) = name.strip_prefix("__atomic_") {
            Self::of_gcc(rest)
        } else {
            Self::of_sync(name.strip_prefix("__sync_")?)
        }
    }

    fn new(operation: Operation, orders: Orders) -> Self {
        Self {
            operation,
            orders,
            is_indirect: false,
            is_scaled: false,
        }
    }

    fn of_c11(name: &str) -> Option<Self> {
        let explicit = name.strip_suffix("_explicit");
        let operation = match explicit.unwrap_or(name) {
            "thread_fence" => return Some(Self::new(Operation::ThreadFence, Orders::Given)),
            "signal_fence" => return Some(Self::new(Operation::SignalFence, Orders::Given)),
            "init" => {
                return Some(Self::new(
                    Operation::Init,
                    Orders::Fixed(MemoryOrder::Relaxed),
                ));
            }
            "load" => Operation::Load,
            "store" => Operation::Store,
            "flag_clear" => Operation::Clear,
            "flag_test_and_set" => Operation::TestAndSet,
            "exchange" => Operation::Exchange,
            "compare_exchange_strong" => Operation::CompareExchange {
                is_weak: Some(false),
            },
            "compare_exchange_weak" => Operation::CompareExchange {
                is_weak: Some(true),
            },
            other => Operation::Fetch {
                combination: combination_named(other.strip_prefix("fetch_")?)?,
                gives_new: false,
            },
        };
        let orders = explicit.map_or(Orders::Implied, |_| Orders::Given);
        Some(Self {
            is_scaled: true,
            ..Self::new(operation, orders)
        })
    }

    fn of_gcc(name: &str) -> Option<Self> {
        let direct = name.strip_suffix("_n");
        let operation = match direct.unwrap_or(name) {
            "thread_fence" => Operation::ThreadFence,
            "signal_fence" => Operation::SignalFence,
            "load" => Operation::Load,
            "store" => Operation::Store,
            "clear" => Operation::Clear,
            "test_and_set" => Operation::TestAndSet,
            "exchange" => Operation::Exchange,
            "compare_exchange" => Operation::CompareExchange { is_weak: None },
            _ => fetch_named(name, "fetch_", "_fetch")?,
        };
        let has_direct_twin = matches!(
            operation,
            Operation::Load
                | Operation::Store
                | Operation::Exchange
                | Operation::CompareExchange { .. }
        );
        Some(Self {
            is_indirect: has_direct_twin && direct.is_none(),
            ..Self::new(operation, Orders::Given)
        })
    }

    fn of_sync(name: &str) -> Option<Self> {
        let (operation, order) = match name {
            "lock_test_and_set" => (Operation::Exchange, MemoryOrder::Acquire),
            "lock_release" => (Operation::Clear, MemoryOrder::Release),
            "synchronize" => (Operation::ThreadFence, MemoryOrder::SeqCst),
            "bool_compare_and_swap" => (
                Operation::CompareAndSwap { gives_old: false },
                MemoryOrder::SeqCst,
            ),
            "val_compare_and_swap" => (
                Operation::CompareAndSwap { gives_old: true },
                MemoryOrder::SeqCst,
            ),
            _ => (
                fetch_named(name, "fetch_and_", "_and_fetch")?,
                MemoryOrder::SeqCst,
            ),
        };
        Some(Self::new(operation, Orders::Fixed(order)))
    }

    /// How many of its arguments come before its memory orders.
    pub fn operand_count(self) -> usize {
        let result = usize::from(self.is_indirect);
        match self.operation {
            Operation::ThreadFence | Operation::SignalFence => 0,
            Operation::Clear | Operation::TestAndSet => 1,
            Operation::Load => 1 + result,
            Operation::Init | Operation::Store | Operation::Fetch { .. } => 2,
            Operation::Exchange => 2 + result,
            Operation::CompareAndSwap { .. } | Operation::CompareExchange { is_weak: Some(_) } => 3,
            Operation::CompareExchange { is_weak: None } => 4,
        }
    }

    /// How many memory orders it has.
    pub fn order_count(self) -> usize {
        match self.operation {
            Operation::CompareExchange { .. } => 2,
            _ => 1,
        }
    }

    pub fn allows(self, order: MemoryOrder) -> bool {
        match self.operation {
            Operation::Load => order.suits_load(),
            Operation::Store | Operation::Clear => order.suits_store(),
            _ => true,
        }
    }
}

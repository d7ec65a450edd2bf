//! Writes a machine's program as a litmus test that observes every register and every location.

use super::{Location, Register, Step, StepId};
use crate::simulating::table;
use itertools::Itertools;
use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    X86,
    /// Here a weak compare-exchange is a conditional store.
    RiscV,
    C,
}

pub struct Listing {
    pub text: String,
    /// The number of the last line of each step.
    pub lines: HashMap<StepId, usize>,
}

/// The lines of a table above its first instruction.
const TABLE_HEAD: usize = 3;
/// The lines of a C test above its first function, and those of a function above its first step.
const C_HEAD: usize = 2;
const FUNCTION_HEAD: usize = 1;

fn label(thread: usize, step: usize) -> String {
    format!("L{thread}x{step}")
}

impl Listing {
    /// Each step has a label before it, and one more label ends each thread.
    pub fn of(threads: &[Vec<Step>], dialect: Dialect) -> Self {
        let mut lines = HashMap::new();
        let mut columns = Vec::new();
        let mut above = match dialect {
            Dialect::X86 | Dialect::RiscV => TABLE_HEAD,
            Dialect::C => C_HEAD + FUNCTION_HEAD,
        };
        for (thread, steps) in threads.iter().enumerate() {
            let mut column = Vec::new();
            for (step, &action) in steps.iter().enumerate() {
                let id = StepId { thread, step };
                column.push(format!("{}:", label(thread, step)));
                let code = match dialect {
                    Dialect::X86 => in_x86(action, id),
                    Dialect::RiscV => in_riscv(action, id),
                    Dialect::C => in_c(action, id),
                };
                column.extend(code.split_terminator('|').map(String::from));
                lines.insert(id, above + column.len());
            }
            column.push(format!("{}:", label(thread, steps.len())));
            if dialect == Dialect::C {
                above += column.len() + FUNCTION_HEAD;
            }
            columns.push(column);
        }
        let text = dialect.test(&columns);
        Self { text, lines }
    }
}

impl Dialect {
    fn test(self, columns: &[Vec<String>]) -> String {
        let mut observed = String::new();
        for (thread, number) in (0..columns.len()).cartesian_product(0..Register::NAMES.len()) {
            observed += &match self {
                Self::X86 | Self::C => format!("{thread}:{};", Register(number)),
                Self::RiscV => format!("{thread}:{};", riscv_register(Register(number))),
            };
        }
        let tail = format!("locations [{observed}x;y;z;]");
        match self {
            Self::X86 => table("X86 random\n{}", columns, &tail),
            Self::RiscV => {
                let mut bases = (0..columns.len())
                    .map(|thread| format!("{thread}:x20=x; {thread}:x21=y; {thread}:x22=z;"));
                let head = format!("RISCV random\n{{ {} }}", bases.join(" "));
                table(&head, columns, &tail)
            }
            Self::C => {
                let mut text = String::from("C random\n{}\n");
                for (thread, column) in columns.iter().enumerate() {
                    text += &format!("P{thread}(atomic_int *x, atomic_int *y, atomic_int *z) {{ ");
                    text += "int EAX = 0; int EBX = 0; int ECX = 0;\n";
                    text += &format!("{} ; }}\n", column.join("\n"));
                }
                text + &tail + "\n"
            }
        }
    }
}

/// A step's lines, which are separated by `|`.
fn in_x86(step: Step, id: StepId) -> String {
    match step {
        Step::Set(register, value) => format!("MOV {register},${value}"),
        Step::Store(location, value) => format!("MOV [{location}],${value}"),
        Step::StoreRegister(location, register) => format!("MOV [{location}],{register}"),
        Step::Load(register, location) => format!("MOV {register},[{location}]"),
        Step::Fence => "MFENCE".into(),
        Step::Exchange(location, register) => format!("XCHG [{location}],{register}"),
        Step::FetchAdd(location, register) => format!("LOCK XADD [{location}],{register}"),
        Step::CompareExchange(location, register) => {
            format!("LOCK; CMPXCHG [{location}],{register}")
        }
        Step::IncrementLoad(location) => format!("INC [{location}]"),
        Step::IncrementStore(_) => String::new(),
        Step::JumpIf(register, value, target) => {
            format!("CMP {register},${value}|JE {}", label(id.thread, target))
        }
        Step::JumpUnless(register, value, target) => {
            format!("CMP {register},${value}|JNE {}", label(id.thread, target))
        }
        Step::WeakCompareExchange(..) => panic!("x86 lacks {step:?}"),
    }
}

fn riscv_register(register: Register) -> String {
    format!("x{}", register.0 + 5)
}

/// x10 holds what is needed for one step.
fn in_riscv(step: Step, id: StepId) -> String {
    let name = riscv_register;
    let at = |location: Location| format!("0(x{})", location.0 + 20);
    let start = label(id.thread, id.step);
    let eax = name(Register::EAX);
    let ecx = name(Register::ECX);
    let compare = |location| {
        format!(
            "mv x10,{eax}|lr.w {eax},{}|bne {eax},x10,{start}end",
            at(location)
        )
    };
    match step {
        Step::Set(register, value) => format!("li {},{value}", name(register)),
        Step::Store(location, value) => format!("li x10,{value}|sw x10,{}", at(location)),
        Step::StoreRegister(location, register) => {
            format!("sw {},{}", name(register), at(location))
        }
        Step::Load(register, location) => format!("lw {},{}", name(register), at(location)),
        Step::Fence => "fence rw,rw".into(),
        Step::Exchange(location, register) => {
            format!("amoswap.w {0},{0},{1}", name(register), at(location))
        }
        Step::FetchAdd(location, register) => {
            format!("amoadd.w {0},{0},{1}", name(register), at(location))
        }
        Step::CompareExchange(location, register) => format!(
            "{}|sc.w x10,{},{}|bnez x10,{start}|{start}end:",
            compare(location),
            name(register),
            at(location)
        ),
        Step::WeakCompareExchange(location, register) => format!(
            "li {ecx},0|{}|sc.w x10,{},{}|seqz {ecx},x10|{start}end:",
            compare(location),
            name(register),
            at(location)
        ),
        Step::JumpIf(register, value, target) => {
            format!(
                "li x10,{value}|beq {},x10,{}",
                name(register),
                label(id.thread, target)
            )
        }
        Step::JumpUnless(register, value, target) => {
            format!(
                "li x10,{value}|bne {},x10,{}",
                name(register),
                label(id.thread, target)
            )
        }
        Step::IncrementLoad(_) | Step::IncrementStore(_) => panic!("RISC-V lacks {step:?}"),
    }
}

fn in_c(step: Step, id: StepId) -> String {
    match step {
        Step::Set(register, value) => format!("{register} = {value};"),
        Step::Store(location, value) => format!("atomic_store({location}, {value});"),
        Step::StoreRegister(location, register) => format!("atomic_store({location}, {register});"),
        Step::Load(register, location) => format!("{register} = atomic_load({location});"),
        Step::Fence => "atomic_thread_fence(memory_order_seq_cst);".into(),
        Step::Exchange(location, register) => {
            format!("{register} = atomic_exchange({location}, {register});")
        }
        Step::FetchAdd(location, register) => {
            format!("{register} = atomic_fetch_add({location}, {register});")
        }
        Step::CompareExchange(location, register) => {
            format!("atomic_compare_exchange_strong({location}, &EAX, {register});")
        }
        Step::WeakCompareExchange(location, register) => {
            format!("ECX = atomic_compare_exchange_weak({location}, &EAX, {register});")
        }
        Step::JumpIf(register, value, target) => {
            format!(
                "if ({register} == {value}) goto {};",
                label(id.thread, target)
            )
        }
        Step::JumpUnless(register, value, target) => {
            format!(
                "if ({register} != {value}) goto {};",
                label(id.thread, target)
            )
        }
        Step::IncrementLoad(_) | Step::IncrementStore(_) => panic!("C lacks {step:?}"),
    }
}

//! Writes a random program as a litmus test, in each language.

use super::programs::{Condition, FIRST, Location, Program, REGISTERS, Register, Statement, Value};
use crate::simulating::table;
use Language::{AArch64, C11, Kernel, Power, RiscV};
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    AArch64,
    Power,
    RiscV,
    Kernel,
    C11,
}

impl Language {
    pub fn write(self, program: &Program) -> String {
        let mut threads = Vec::new();
        for code in &program.threads {
            let mut writer = Writer {
                language: self,
                lines: Vec::new(),
                labels: 0,
            };
            writer.block(code);
            threads.push(writer.lines);
        }
        let mut observed = String::new();
        for (thread, register) in Program::OBSERVED {
            observed += &format!("{thread}:{}; ", self.shown(register));
        }
        let first = self.shown(FIRST);
        let tail = format!("locations [{observed}z;]\nexists (0:{first}=1)");
        match self {
            Self::AArch64 => assembly("AArch64", "X", &threads, &tail),
            Self::Power => assembly("PPC", "r", &threads, &tail),
            Self::RiscV => assembly("RISCV", "x", &threads, &tail),
            Self::Kernel => functions("int", &threads, &tail),
            Self::C11 => functions("atomic_int", &threads, &tail),
        }
    }

    /// The name of a register in code. Two more follow the program's own, for this file to use.
    fn register(self, register: Register) -> String {
        match self {
            Self::AArch64 => format!("W{register}"),
            Self::Power => format!("r{}", register + 3),
            Self::RiscV => format!("x{}", register + 5),
            Self::Kernel | Self::C11 => format!("r{register}"),
        }
    }

    /// The name of a register in a final state.
    fn shown(self, register: Register) -> String {
        self.register(register).replace('W', "X")
    }

    /// The register that holds a location's address, or in C its name.
    fn base(self, location: Location) -> String {
        let number = FIRST_BASE + location as usize;
        match self {
            Self::AArch64 => format!("X{number}"),
            Self::Power => format!("r{number}"),
            Self::RiscV => format!("x{number}"),
            Self::Kernel | Self::C11 => location.name().into(),
        }
    }
}

/// The register with the address of the first location. The others follow it.
const FIRST_BASE: usize = 20;
/// Holds a value to store or to compare with.
const SCRATCH: Register = REGISTERS;
/// Holds the part of an address that carries a dependency.
const OFFSET: Register = REGISTERS + 1;

/// A test in assembly, where the names of registers start with `prefix`.
fn assembly(architecture: &str, prefix: &str, threads: &[Vec<String>], tail: &str) -> String {
    let mut initial = String::new();
    for (thread, location) in (0..threads.len()).cartesian_product(Location::ALL) {
        let base = FIRST_BASE + location as usize;
        initial += &format!("{thread}:{prefix}{base}={}; ", location.name());
    }
    let head = format!("{architecture} random\n{{ {initial}}}");
    table(&head, threads, tail)
}

/// A test in C, whose locations have the type `element`.
fn functions(element: &str, threads: &[Vec<String>], tail: &str) -> String {
    let parameters = Location::ALL
        .map(|location| format!("{element} *{}", location.name()))
        .join(", ");
    let variables = (0..=OFFSET)
        .map(|register| format!("int r{register} = 0;"))
        .join(" ");
    let mut text = String::from("C random\n{}\n");
    for (thread, lines) in threads.iter().enumerate() {
        text += &format!(
            "P{thread}({parameters}) {{\n  {variables}\n  {}\n}}\n",
            lines.join("\n  ")
        );
    }
    text + tail + "\n"
}

const RELAXED: &str = "memory_order_relaxed";

/// Writes one thread.
struct Writer {
    language: Language,
    lines: Vec<String>,
    /// How many labels have been made.
    labels: usize,
}

impl Writer {
    /// Adds lines, which are separated by `|`.
    fn emit(&mut self, lines: &str) {
        self.lines.extend(lines.split('|').map(String::from));
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn is_c(&self) -> bool {
        matches!(self.language, Kernel | C11)
    }

    fn block(&mut self, code: &[Statement]) {
        for statement in code {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Set { to, value } => self.set(to, value),
            Statement::Load { to, from, after } => self.load(to, from, after),
            Statement::Acquire { to, from } => self.acquire(to, from),
            Statement::Store { to, value, after } => self.store(to, value, after),
            Statement::Swap { to, at } => self.swap(to, at),
            Statement::SwapOne { to, at } => self.swap_one(to, at),
            Statement::TryAdd {
                to,
                failed,
                at,
                amount,
            } => self.try_add(to, failed, at, amount),
            Statement::Fence => self.fence(),
            Statement::EnterSection => self.emit("rcu_read_lock();"),
            Statement::LeaveSection => self.emit("rcu_read_unlock();"),
            Statement::Synchronize => self.emit("synchronize_rcu();"),
            Statement::If {
                condition,
                ref body,
            } => self.conditional(condition, body),
            Statement::While {
                ref test,
                condition,
                ref body,
            } => self.repeat(test, condition, body),
        }
    }

    fn conditional(&mut self, condition: Condition, body: &[Statement]) {
        if self.is_c() {
            self.emit(&format!("if ({}) {{", self.in_c(condition)));
            self.block(body);
            self.emit("}");
        } else {
            let end = self.label();
            self.jump_unless(condition, &end);
            self.block(body);
            self.emit(&format!("{end}:"));
        }
    }

    fn repeat(&mut self, test: &[Statement], condition: Condition, body: &[Statement]) {
        if self.is_c() {
            self.emit("while (1) {");
            self.block(test);
            self.emit(&format!("if (!({})) break;", self.in_c(condition)));
            self.block(body);
            self.emit("}");
        } else {
            let head = self.label();
            let end = self.label();
            self.emit(&format!("{head}:"));
            self.block(test);
            self.jump_unless(condition, &end);
            self.block(body);
            self.jump(&head);
            self.emit(&format!("{end}:"));
        }
    }

    fn in_c(&self, condition: Condition) -> String {
        let register = self.language.register(condition.register);
        let operator = if condition.is_equal { "==" } else { "!=" };
        format!("{register} {operator} {}", condition.number)
    }

    fn jump(&mut self, label: &str) {
        let line = match self.language {
            AArch64 => format!("B {label}"),
            Power => format!("b {label}"),
            RiscV => format!("j {label}"),
            Kernel | C11 => unreachable!("C is written without jumps"),
        };
        self.emit(&line);
    }

    fn jump_unless(&mut self, condition: Condition, label: &str) {
        let register = self.language.register(condition.register);
        let scratch = self.language.register(SCRATCH);
        let number = condition.number;
        let when = if condition.is_equal { "ne" } else { "eq" };
        let lines = match self.language {
            AArch64 => format!("CMP {register},#{number}|B.{when} {label}"),
            Power => format!("cmpwi {register},{number}|b{when} {label}"),
            RiscV => format!("li {scratch},{number}|b{when} {register},{scratch},{label}"),
            Kernel | C11 => unreachable!("C is written without jumps"),
        };
        self.emit(&lines);
    }

    fn fence(&mut self) {
        let line = match self.language {
            AArch64 => "DMB SY",
            Power => "sync",
            RiscV => "fence rw,rw",
            Kernel => "smp_mb();",
            C11 => "atomic_thread_fence(memory_order_seq_cst);",
        };
        self.emit(line);
    }

    fn set(&mut self, to: Register, value: Value) {
        let to = self.language.register(to);
        let lines = match value {
            Value::Number(number) => match self.language {
                AArch64 => format!("MOV {to},#{number}"),
                Power | RiscV => format!("li {to},{number}"),
                Kernel | C11 => format!("{to} = {number};"),
            },
            Value::In(from) => {
                let from = self.language.register(from);
                match self.language {
                    AArch64 => format!("MOV {to},{from}"),
                    Power => format!("mr {to},{from}"),
                    RiscV => format!("mv {to},{from}"),
                    Kernel | C11 => format!("{to} = {from};"),
                }
            }
            Value::OneAfter(from) => {
                let from = self.language.register(from);
                match self.language {
                    AArch64 => format!("EOR {to},{from},{from}|ADD {to},{to},#1"),
                    Power | RiscV => format!("xor {to},{from},{from}|addi {to},{to},1"),
                    Kernel | C11 => format!("{to} = ({from} ^ {from}) + 1;"),
                }
            }
        };
        self.emit(&lines);
    }

    /// The text of a location's address. If it must depend on the register `after`, this also adds
    /// the lines that make it so.
    fn address(&mut self, location: Location, after: Option<Register>) -> String {
        let base = self.language.base(location);
        let Some(after) = after else {
            return match self.language {
                AArch64 => format!("[{base}]"),
                Power | RiscV => format!("0({base})"),
                Kernel | C11 => base,
            };
        };
        let after = self.language.register(after);
        let offset = self.language.register(OFFSET);
        match self.language {
            AArch64 => {
                self.emit(&format!("EOR {offset},{after},{after}"));
                format!("[{base},{offset},SXTW]")
            }
            Power | RiscV => {
                self.emit(&format!("xor {offset},{after},{after}"));
                self.emit(&format!("add {offset},{offset},{base}"));
                format!("0({offset})")
            }
            Kernel | C11 => format!("({base} + ({after} ^ {after}))"),
        }
    }

    fn load(&mut self, to: Register, from: Location, after: Option<Register>) {
        let to = self.language.register(to);
        let address = self.address(from, after);
        let line = match self.language {
            AArch64 => format!("LDR {to},{address}"),
            Power => format!("lwz {to},{address}"),
            RiscV => format!("lw {to},{address}"),
            Kernel => format!("{to} = READ_ONCE(*{address});"),
            C11 => format!("{to} = atomic_load_explicit({address}, {RELAXED});"),
        };
        self.emit(&line);
    }

    fn acquire(&mut self, to: Register, from: Location) {
        let to = self.language.register(to);
        let base = self.language.base(from);
        let lines = match self.language {
            AArch64 => format!("LDAR {to},[{base}]"),
            Power => format!("lwz {to},0({base})|lwsync"),
            RiscV => format!("lw {to},0({base})|fence r,rw"),
            Kernel => format!("{to} = smp_load_acquire({base});"),
            C11 => format!("{to} = atomic_load_explicit({base}, memory_order_acquire);"),
        };
        self.emit(&lines);
    }

    fn store(&mut self, to: Location, value: Value, after: Option<Register>) {
        self.set(SCRATCH, value);
        let value = self.language.register(SCRATCH);
        let address = self.address(to, after);
        let line = match self.language {
            AArch64 => format!("STR {value},{address}"),
            Power => format!("stw {value},{address}"),
            RiscV => format!("sw {value},{address}"),
            Kernel => format!("WRITE_ONCE(*{address}, {value});"),
            C11 => format!("atomic_store_explicit({address}, {value}, {RELAXED});"),
        };
        self.emit(&line);
    }

    fn swap(&mut self, to: Register, at: Location) {
        self.set(SCRATCH, Value::Number(1));
        let one = self.language.register(SCRATCH);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let again = self.label();
        let lines = match self.language {
            AArch64 => format!("SWP {one},{to},[{base}]"),
            Power => format!("{again}:|lwarx {to},0,{base}|stwcx. {one},0,{base}|bne {again}"),
            RiscV => format!("amoswap.w {to},{one},({base})"),
            Kernel => format!("{to} = xchg_relaxed({base}, 1);"),
            C11 => format!("{to} = atomic_exchange_explicit({base}, 1, {RELAXED});"),
        };
        self.emit(&lines);
    }

    fn swap_one(&mut self, to: Register, at: Location) {
        self.set(SCRATCH, Value::Number(1));
        let one = self.language.register(SCRATCH);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let end = self.label();
        let lines = match self.language {
            AArch64 => format!("MOV {to},#1|CAS {to},{one},[{base}]"),
            Power => {
                format!("lwarx {to},0,{base}|cmpwi {to},1|bne {end}|stwcx. {one},0,{base}|{end}:")
            }
            RiscV => {
                format!("lr.w {to},({base})|bne {to},{one},{end}|sc.w x0,{one},({base})|{end}:")
            }
            Kernel => format!("{to} = cmpxchg_relaxed({base}, 1, 1);"),
            C11 => format!(
                "{to} = 1; \
                 atomic_compare_exchange_strong_explicit({base}, &{to}, 1, {RELAXED}, {RELAXED});"
            ),
        };
        self.emit(&lines);
    }

    fn try_add(&mut self, to: Register, failed: Register, at: Location, amount: u8) {
        let to = self.language.register(to);
        let failed = self.language.register(failed);
        let sum = self.language.register(SCRATCH);
        let base = self.language.base(at);
        let end = self.label();
        let lines = match self.language {
            AArch64 => {
                format!("LDXR {to},[{base}]|ADD {sum},{to},#{amount}|STXR {failed},{sum},[{base}]")
            }
            Power => format!(
                "lwarx {to},0,{base}|addi {sum},{to},{amount}|li {failed},0|stwcx. {sum},0,{base}|\
                 beq {end}|li {failed},1|{end}:"
            ),
            RiscV => {
                format!("lr.w {to},({base})|addi {sum},{to},{amount}|sc.w {failed},{sum},({base})")
            }
            Kernel => format!(
                "{to} = READ_ONCE(*{base});|\
                 {failed} = cmpxchg_relaxed({base}, {to}, {to} + {amount}) != {to};"
            ),
            C11 => format!(
                "{to} = atomic_load_explicit({base}, {RELAXED});|\
                 {failed} = !atomic_compare_exchange_weak_explicit(\
                 {base}, &{to}, {to} + {amount}, {RELAXED}, {RELAXED});"
            ),
        };
        self.emit(&lines);
    }
}

//! Writes a random program as a litmus test, in each language.

use super::programs::{Condition, Location, Program, REGISTERS, Register, Statement, Value};
use crate::simulating::table;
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
        let threads = program.threads.iter().map(|code| {
            let mut writer = Writer {
                language: self,
                lines: Vec::new(),
                labels: 0,
            };
            writer.block(code);
            writer.lines
        });
        let threads = threads.collect_vec();
        let observed = Program::OBSERVED
            .map(|(thread, register)| format!("{thread}:{};", self.shown(register)));
        let tail = format!(
            "locations [{} z;]\nexists (0:{}=1)",
            observed.join(" "),
            self.shown(1)
        );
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

const FIRST_BASE: usize = 20;
const SCRATCH: Register = REGISTERS;
const OFFSET: Register = REGISTERS + 1;

fn assembly(architecture: &str, prefix: &str, threads: &[Vec<String>], tail: &str) -> String {
    let mut initial = String::new();
    for (thread, location) in (0..threads.len()).cartesian_product(Location::ALL) {
        initial += &format!(
            "{thread}:{prefix}{}={}; ",
            FIRST_BASE + location as usize,
            location.name()
        );
    }
    table(
        &format!("{architecture} random\n{{ {initial}}}"),
        threads,
        tail,
    )
}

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

struct Writer {
    language: Language,
    lines: Vec<String>,
    labels: usize,
}

impl Writer {
    /// Adds the text for the language at hand, in the order of [`Language`]. `|` separates lines.
    fn emit(&mut self, texts: [String; 5]) {
        self.lines.extend(
            texts[self.language as usize]
                .split('|')
                .filter(|line| !line.is_empty())
                .map(Into::into),
        );
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn is_c(&self) -> bool {
        matches!(self.language, Language::Kernel | Language::C11)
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
            Statement::Fence => self.emit(
                [
                    "DMB SY",
                    "sync",
                    "fence rw,rw",
                    "smp_mb();",
                    "atomic_thread_fence(memory_order_seq_cst);",
                ]
                .map(Into::into),
            ),
            Statement::EnterSection => self.lines.push("rcu_read_lock();".into()),
            Statement::LeaveSection => self.lines.push("rcu_read_unlock();".into()),
            Statement::Synchronize => self.lines.push("synchronize_rcu();".into()),
            Statement::If {
                condition,
                ref body,
            } if self.is_c() => {
                self.lines.push(format!("if ({}) {{", self.in_c(condition)));
                self.block(body);
                self.lines.push("}".into());
            }
            Statement::If {
                condition,
                ref body,
            } => {
                let end = self.label();
                self.jump_unless(condition, &end);
                self.block(body);
                self.lines.push(format!("{end}:"));
            }
            Statement::While {
                ref test,
                condition,
                ref body,
            } if self.is_c() => {
                self.lines.push("while (1) {".into());
                self.block(test);
                self.lines
                    .push(format!("if (!({})) break;", self.in_c(condition)));
                self.block(body);
                self.lines.push("}".into());
            }
            Statement::While {
                ref test,
                condition,
                ref body,
            } => {
                let head = self.label();
                let end = self.label();
                self.lines.push(format!("{head}:"));
                self.block(test);
                self.jump_unless(condition, &end);
                self.block(body);
                self.emit([
                    format!("B {head}"),
                    format!("b {head}"),
                    format!("j {head}"),
                    "".into(),
                    "".into(),
                ]);
                self.lines.push(format!("{end}:"));
            }
        }
    }

    fn in_c(&self, condition: Condition) -> String {
        let operator = if condition.is_equal { "==" } else { "!=" };
        format!(
            "{} {operator} {}",
            self.language.register(condition.register),
            condition.number
        )
    }

    fn jump_unless(&mut self, condition: Condition, label: &str) {
        let register = self.language.register(condition.register);
        let scratch = self.language.register(SCRATCH);
        let number = condition.number;
        let when = if condition.is_equal { "ne" } else { "eq" };
        self.emit([
            format!("CMP {register},#{number}|B.{when} {label}"),
            format!("cmpwi {register},{number}|b{when} {label}"),
            format!("li {scratch},{number}|b{when} {register},{scratch},{label}"),
            String::new(),
            String::new(),
        ]);
    }

    fn set(&mut self, to: Register, value: Value) {
        let to = self.language.register(to);
        match value {
            Value::Number(number) => {
                let immediate = format!("li {to},{number}");
                let in_c = format!("{to} = {number};");
                self.emit([
                    format!("MOV {to},#{number}"),
                    immediate.clone(),
                    immediate,
                    in_c.clone(),
                    in_c,
                ]);
            }
            Value::In(from) => {
                let from = self.language.register(from);
                let in_c = format!("{to} = {from};");
                self.emit([
                    format!("MOV {to},{from}"),
                    format!("mr {to},{from}"),
                    format!("mv {to},{from}"),
                    in_c.clone(),
                    in_c,
                ]);
            }
            Value::OneAfter(from) => {
                let from = self.language.register(from);
                let risc = format!("xor {to},{from},{from}|addi {to},{to},1");
                let in_c = format!("{to} = ({from} ^ {from}) + 1;");
                self.emit([
                    format!("EOR {to},{from},{from}|ADD {to},{to},#1"),
                    risc.clone(),
                    risc,
                    in_c.clone(),
                    in_c,
                ]);
            }
        }
    }

    /// The text of a location's address, made to depend on the register `after`.
    fn address(&mut self, location: Location, after: Option<Register>) -> String {
        let base = self.language.base(location);
        let offset = self.language.register(OFFSET);
        let Some(after) = after.map(|after| self.language.register(after)) else {
            return match self.language {
                Language::AArch64 => format!("[{base}]"),
                Language::Power | Language::RiscV => format!("0({base})"),
                Language::Kernel | Language::C11 => base,
            };
        };
        let risc = format!("xor {offset},{after},{after}|add {offset},{offset},{base}");
        self.emit([
            format!("EOR {offset},{after},{after}"),
            risc.clone(),
            risc,
            String::new(),
            String::new(),
        ]);
        match self.language {
            Language::AArch64 => format!("[{base},{offset},SXTW]"),
            Language::Power | Language::RiscV => format!("0({offset})"),
            Language::Kernel | Language::C11 => format!("({base} + ({after} ^ {after}))"),
        }
    }

    fn load(&mut self, to: Register, from: Location, after: Option<Register>) {
        let to = self.language.register(to);
        let address = self.address(from, after);
        self.emit([
            format!("LDR {to},{address}"),
            format!("lwz {to},{address}"),
            format!("lw {to},{address}"),
            format!("{to} = READ_ONCE(*{address});"),
            format!("{to} = atomic_load_explicit({address}, memory_order_relaxed);"),
        ]);
    }

    fn acquire(&mut self, to: Register, from: Location) {
        let to = self.language.register(to);
        let base = self.language.base(from);
        self.emit([
            format!("LDAR {to},[{base}]"),
            format!("lwz {to},0({base})|lwsync"),
            format!("lw {to},0({base})|fence r,rw"),
            format!("{to} = smp_load_acquire({base});"),
            format!("{to} = atomic_load_explicit({base}, memory_order_acquire);"),
        ]);
    }

    fn store(&mut self, to: Location, value: Value, after: Option<Register>) {
        self.set(SCRATCH, value);
        let value = self.language.register(SCRATCH);
        let address = self.address(to, after);
        self.emit([
            format!("STR {value},{address}"),
            format!("stw {value},{address}"),
            format!("sw {value},{address}"),
            format!("WRITE_ONCE(*{address}, {value});"),
            format!("atomic_store_explicit({address}, {value}, memory_order_relaxed);"),
        ]);
    }

    fn swap(&mut self, to: Register, at: Location) {
        self.set(SCRATCH, Value::Number(1));
        let one = self.language.register(SCRATCH);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let again = self.label();
        self.emit([
            format!("SWP {one},{to},[{base}]"),
            format!("{again}:|lwarx {to},0,{base}|stwcx. {one},0,{base}|bne {again}"),
            format!("amoswap.w {to},{one},({base})"),
            format!("{to} = xchg_relaxed({base}, 1);"),
            format!("{to} = atomic_exchange_explicit({base}, 1, memory_order_relaxed);"),
        ]);
    }

    fn swap_one(&mut self, to: Register, at: Location) {
        self.set(SCRATCH, Value::Number(1));
        let one = self.language.register(SCRATCH);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let end = self.label();
        let orders = "memory_order_relaxed, memory_order_relaxed";
        self.emit([
            format!("MOV {to},#1|CAS {to},{one},[{base}]"),
            format!("lwarx {to},0,{base}|cmpwi {to},1|bne {end}|stwcx. {one},0,{base}|{end}:"),
            format!("lr.w {to},({base})|bne {to},{one},{end}|sc.w x0,{one},({base})|{end}:"),
            format!("{to} = cmpxchg_relaxed({base}, 1, 1);"),
            format!(
                "{to} = 1; atomic_compare_exchange_strong_explicit({base}, &{to}, 1, {orders});"
            ),
        ]);
    }

    fn try_add(&mut self, to: Register, failed: Register, at: Location, amount: u8) {
        let to = self.language.register(to);
        let failed = self.language.register(failed);
        let sum = self.language.register(SCRATCH);
        let base = self.language.base(at);
        let end = self.label();
        let relaxed = "memory_order_relaxed";
        self.emit([
            format!("LDXR {to},[{base}]|ADD {sum},{to},#{amount}|STXR {failed},{sum},[{base}]"),
            format!(
                "lwarx {to},0,{base}|addi {sum},{to},{amount}|li {failed},0|stwcx. {sum},0,{base}|\
                 beq {end}|li {failed},1|{end}:"
            ),
            format!("lr.w {to},({base})|addi {sum},{to},{amount}|sc.w {failed},{sum},({base})"),
            format!("{to} = READ_ONCE(*{base});|{failed} = cmpxchg_relaxed({base}, {to}, {to} + {amount}) != {to};"),
            format!(
                "{to} = atomic_load_explicit({base}, {relaxed});|{failed} = \
                 !atomic_compare_exchange_weak_explicit({base}, &{to}, {to} + {amount}, {relaxed}, {relaxed});"
            ),
        ]);
    }
}

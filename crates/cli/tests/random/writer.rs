//! Writes the statements of one thread, in each language.

use super::languages::Language::{self, AArch64, C11, Kernel, Power, RiscV, X86};
use super::languages::{OFFSET, SCRATCH};
use super::{Condition, Location, Register, Statement, Value};

const RELAXED: &str = "memory_order_relaxed";

pub fn lines_of(code: &[Statement], language: Language) -> Vec<String> {
    let mut writer = Writer {
        language,
        lines: Vec::new(),
        labels: 0,
    };
    writer.block(code);
    writer.lines
}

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
            Statement::Load { to, from, after } => {
                let address = self.address(from, after);
                self.load(to, &address);
            }
            Statement::Acquire { to, from } => self.acquire(to, from),
            Statement::Store { to, value, after } => {
                let address = self.address(to, after);
                self.store(&address, value);
            }
            Statement::Release { to, value } => self.release(to, value),
            Statement::PlainStore { to, value } => self.plain_store(to, value),
            Statement::LoadElement { to, index } => {
                let address = self.element(index);
                self.load(to, &address);
            }
            Statement::StoreElement { index, value } => {
                let address = self.element(index);
                self.store(&address, value);
            }
            Statement::Swap { to, at, number } => self.swap(to, at, number),
            Statement::FetchAdd { to, at } => self.fetch_add(to, at),
            Statement::CompareSwap {
                to,
                at,
                expected,
                number,
            } => self.compare_swap(to, at, expected, number),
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
            X86 => format!("jmp {label}"),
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
            X86 if condition.is_equal => format!("cmpl ${number},{register}|jne {label}"),
            X86 => format!("cmpl ${number},{register}|je {label}"),
            Kernel | C11 => unreachable!("C is written without jumps"),
        };
        self.emit(&lines);
    }

    fn fence(&mut self) {
        let line = match self.language {
            AArch64 => "DMB SY",
            Power => "sync",
            RiscV => "fence rw,rw",
            X86 => "mfence",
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
                X86 => format!("movl ${number},{to}"),
                Kernel | C11 => format!("{to} = {number};"),
            },
            Value::In(from) => {
                let from = self.language.register(from);
                match self.language {
                    AArch64 => format!("MOV {to},{from}"),
                    Power => format!("mr {to},{from}"),
                    RiscV => format!("mv {to},{from}"),
                    X86 => format!("movl {from},{to}"),
                    Kernel | C11 => format!("{to} = {from};"),
                }
            }
            Value::OneAfter(from) => {
                let from = self.language.register(from);
                match self.language {
                    AArch64 => format!("EOR {to},{from},{from}|ADD {to},{to},#1"),
                    Power | RiscV => format!("xor {to},{from},{from}|addi {to},{to},1"),
                    X86 => format!("movl {from},{to}|xorl {to},{to}|addl $1,{to}"),
                    Kernel | C11 => format!("{to} = ({from} ^ {from}) + 1;"),
                }
            }
            Value::Flipped(from) => {
                let from = self.language.register(from);
                match self.language {
                    AArch64 => format!("EOR {to},{from},#1"),
                    Power | RiscV => format!("xori {to},{from},1"),
                    X86 => format!("movl {from},{to}|xorl $1,{to}"),
                    Kernel | C11 => format!("{to} = {from} ^ 1;"),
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
                X86 => format!("({base})"),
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
            X86 => {
                self.emit(&format!(
                    "movl {after},%ebx|xorl %ebx,%ebx|leaq ({base},%rbx),%rbx"
                ));
                "(%rbx)".into()
            }
            Kernel | C11 => format!("({base} + ({after} ^ {after}))"),
        }
    }

    /// Adds the lines that compute the address of an element, and gives its text.
    fn element(&mut self, index: Value) -> String {
        self.set(OFFSET, index);
        let offset = self.language.register(OFFSET);
        let base = self.language.array();
        let finish = format!("{offset},{offset},2|add {offset},{offset},{base}");
        match self.language {
            AArch64 => self.emit(&format!("AND {offset},{offset},#1")),
            Power => self.emit(&format!("andi. {offset},{offset},1|sldi {finish}")),
            RiscV => self.emit(&format!("andi {offset},{offset},1|slli {finish}")),
            X86 => self.emit("andl $1,%ebx"),
            Kernel | C11 => {}
        }
        match self.language {
            AArch64 => format!("[{base},{offset},SXTW #2]"),
            Power | RiscV => format!("0({offset})"),
            X86 => format!("({base},%rbx,4)"),
            Kernel | C11 => format!("({base} + ({offset} & 1))"),
        }
    }

    fn load(&mut self, to: Register, address: &str) {
        let to = self.language.register(to);
        let line = match self.language {
            AArch64 => format!("LDR {to},{address}"),
            Power => format!("lwz {to},{address}"),
            RiscV => format!("lw {to},{address}"),
            X86 => format!("movl {address},{to}"),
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
            X86 => format!("movl ({base}),{to}"),
            Kernel => format!("{to} = smp_load_acquire({base});"),
            C11 => format!("{to} = atomic_load_explicit({base}, memory_order_acquire);"),
        };
        self.emit(&lines);
    }

    fn store(&mut self, address: &str, value: Value) {
        self.set(SCRATCH, value);
        let value = self.language.register(SCRATCH);
        let line = match self.language {
            AArch64 => format!("STR {value},{address}"),
            Power => format!("stw {value},{address}"),
            RiscV => format!("sw {value},{address}"),
            X86 => format!("movl {value},{address}"),
            Kernel => format!("WRITE_ONCE(*{address}, {value});"),
            C11 => format!("atomic_store_explicit({address}, {value}, {RELAXED});"),
        };
        self.emit(&line);
    }

    fn release(&mut self, to: Location, value: Value) {
        self.set(SCRATCH, value);
        let value = self.language.register(SCRATCH);
        let base = self.language.base(to);
        let lines = match self.language {
            AArch64 => format!("STLR {value},[{base}]"),
            Power => format!("lwsync|stw {value},0({base})"),
            RiscV => format!("fence rw,w|sw {value},0({base})"),
            X86 => format!("movl {value},({base})"),
            Kernel => format!("smp_store_release({base}, {value});"),
            C11 => format!("atomic_store_explicit({base}, {value}, memory_order_release);"),
        };
        self.emit(&lines);
    }

    fn plain_store(&mut self, to: Location, value: Value) {
        let address = self.address(to, None);
        if self.is_c() {
            self.set(SCRATCH, value);
            let value = self.language.register(SCRATCH);
            self.emit(&format!("*{address} = {value};"));
        } else {
            self.store(&address, value);
        }
    }

    fn swap(&mut self, to: Register, at: Location, number: u8) {
        self.set(SCRATCH, Value::Number(number));
        let new = self.language.register(SCRATCH);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let again = self.label();
        let lines = match self.language {
            AArch64 => format!("SWP {new},{to},[{base}]"),
            Power => format!("{again}:|lwarx {to},0,{base}|stwcx. {new},0,{base}|bne {again}"),
            RiscV => format!("amoswap.w {to},{new},({base})"),
            X86 => format!("movl {new},{to}|xchgl {to},({base})"),
            Kernel => format!("{to} = xchg_relaxed({base}, {number});"),
            C11 => format!("{to} = atomic_exchange_explicit({base}, {number}, {RELAXED});"),
        };
        self.emit(&lines);
    }

    fn fetch_add(&mut self, to: Register, at: Location) {
        self.set(SCRATCH, Value::Number(1));
        let scratch = self.language.register(SCRATCH);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let again = self.label();
        let lines = match self.language {
            AArch64 => format!("LDADD {scratch},{to},[{base}]"),
            Power => format!(
                "{again}:|lwarx {to},0,{base}|addi {scratch},{to},1|stwcx. {scratch},0,{base}|\
                 bne {again}"
            ),
            RiscV => format!("amoadd.w {to},{scratch},({base})"),
            X86 => format!("movl {scratch},{to}|lock xaddl {to},({base})"),
            Kernel => format!("{to} = atomic_fetch_add_relaxed(1, {base});"),
            C11 => format!("{to} = atomic_fetch_add_explicit({base}, 1, {RELAXED});"),
        };
        self.emit(&lines);
    }

    fn compare_swap(&mut self, to: Register, at: Location, expected: u8, number: u8) {
        self.set(SCRATCH, Value::Number(number));
        let new = self.language.register(SCRATCH);
        let spare = self.language.register(OFFSET);
        let to = self.language.register(to);
        let base = self.language.base(at);
        let end = self.label();
        let lines = match self.language {
            AArch64 => format!("MOV {to},#{expected}|CAS {to},{new},[{base}]"),
            Power => format!(
                "lwarx {to},0,{base}|cmpwi {to},{expected}|bne {end}|stwcx. {new},0,{base}|{end}:"
            ),
            RiscV => format!(
                "li {spare},{expected}|lr.w {to},({base})|bne {to},{spare},{end}|\
                 sc.w x0,{new},({base})|{end}:"
            ),
            X86 => format!("movl ${expected},%eax|lock cmpxchgl {new},({base})|movl %eax,{to}"),
            Kernel => format!("{to} = cmpxchg_relaxed({base}, {expected}, {number});"),
            C11 => format!(
                "{to} = {expected}; atomic_compare_exchange_strong_explicit(\
                 {base}, &{to}, {number}, {RELAXED}, {RELAXED});"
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
            X86 => format!(
                "movl ({base}),%eax|movl %eax,{sum}|addl ${amount},{sum}|movl $0,{failed}|\
                 lock cmpxchgl {sum},({base})|movl %eax,{to}|je {end}|movl $1,{failed}|{end}:"
            ),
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

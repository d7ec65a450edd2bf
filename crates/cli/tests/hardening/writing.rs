//! Writes a random program as a litmus test, with or without repairs.
//!
//! Register 5 holds a value to store, and 6 and 7 make an address that depends on a read. Each step
//! reads into a register of its own, and writes a value of its own.

use super::programs::{Arch, Fix, LOCATIONS, Location, PlacedFix, Program, Step};
use crate::simulating::table;

const DEPENDENT_BASE: usize = 7;

/// The register that the step with this index reads into.
fn result_register(index: usize) -> usize {
    8 + index
}

/// The register that holds a location's address, except on x86.
fn base_register(location: Location) -> usize {
    20 + location
}

/// The test, which observes every location and every value read.
pub fn text(program: &Program, fixes: &[PlacedFix]) -> String {
    let arch = program.arch;
    let name = match arch {
        Arch::X86_64 => "X86_64",
        Arch::Power => "PPC",
        Arch::AArch64 => "AArch64",
        Arch::RiscV => "RISCV",
    };
    let prefix = match arch {
        Arch::X86_64 | Arch::Power => "r",
        Arch::AArch64 => "X",
        Arch::RiscV => "x",
    };
    let mut addresses = Vec::new();
    let mut observed = Vec::new();
    let mut columns = Vec::new();
    for (thread, steps) in program.threads.iter().enumerate() {
        if arch != Arch::X86_64 {
            for (location, name) in LOCATIONS.iter().enumerate() {
                let base = base_register(location);
                addresses.push(format!("{thread}:{prefix}{base}={name};"));
            }
        }
        let mut writer = ThreadWriter {
            arch,
            thread,
            steps,
            lines: Vec::new(),
        };
        for (index, step) in steps.iter().enumerate() {
            let own_fixes = fixes
                .iter()
                .filter(|placed| placed.thread == thread && placed.index == index);
            let own_fixes = Vec::from_iter(own_fixes.map(|placed| placed.fix));
            writer.step(index, &own_fixes);
            if step.keeps_a_value() {
                observed.push(format!("{thread}:{prefix}{};", result_register(index)));
            }
        }
        columns.push(writer.lines);
    }
    let head = format!("{name} T\n{{ {} }}", addresses.join(" "));
    let tail = format!("locations [x; y; z; {}]", observed.join(" "));
    table(&head, &columns, &tail)
}

struct ThreadWriter<'a> {
    arch: Arch,
    thread: usize,
    steps: &'a [Step],
    lines: Vec<String>,
}

impl ThreadWriter<'_> {
    /// Adds lines, which are separated by `;`.
    fn emit(&mut self, lines: &str) {
        self.lines.extend(lines.split(';').map(String::from));
    }

    fn step(&mut self, index: usize, fixes: &[Fix]) {
        match self.steps[index] {
            Step::Read(location)
            | Step::Write(location)
            | Step::Increment(location)
            | Step::Swap(location) => self.repaired_access(index, location, fixes),
            Step::Fence(fence) => self.emit(fence),
            Step::Skip => self.compare(index),
        }
        // A `Skip` branches after the next step, if there is a step to skip, and lands after that.
        if index >= 2 && self.steps[index - 2] == Step::Skip {
            self.emit(&format!("{}:", self.skip_label(index - 2)));
        }
        let is_last = index + 1 == self.steps.len();
        if index >= 1 && self.steps[index - 1] == Step::Skip && !is_last {
            self.branch(index - 1);
        }
    }

    fn repaired_access(&mut self, index: usize, location: Location, fixes: &[Fix]) {
        let mut base = base_register(location);
        for &fix in fixes {
            match fix {
                Fix::FenceBefore(fence) => self.emit(fence),
                Fix::AddressFrom(read) => {
                    self.make_dependent_base(base, result_register(read));
                    base = DEPENDENT_BASE;
                }
                Fix::BranchAfter | Fix::Upgrade => {}
            }
        }
        let access = Operands {
            name: LOCATIONS[location],
            base,
            result: result_register(index),
            value: 1 + 4 * self.thread + index,
            is_upgraded: fixes.contains(&Fix::Upgrade),
        };
        let lines = match self.steps[index] {
            Step::Read(_) => access.read(self.arch),
            Step::Write(_) => access.write(self.arch),
            Step::Increment(_) => access.increment(self.arch),
            Step::Swap(_) => access.swap(self.arch, &format!("S{}{index}", self.thread)),
            Step::Fence(_) | Step::Skip => unreachable!("this is no access"),
        };
        self.emit(&lines);
        if fixes.contains(&Fix::BranchAfter) {
            self.branch_to_next_line(index);
        }
    }

    /// Copies `base` to [`DEPENDENT_BASE`], with a false dependency on `source`.
    fn make_dependent_base(&mut self, base: usize, source: usize) {
        let lines = match self.arch {
            Arch::X86_64 => unreachable!("x86 gets no dependencies"),
            Arch::Power => format!("xor r6,r{source},r{source};add r7,r{base},r6"),
            Arch::AArch64 => format!("EOR X6,X{source},X{source};ADD X7,X{base},X6"),
            Arch::RiscV => format!("xor x6,x{source},x{source};add x7,x{base},x6"),
        };
        self.emit(&lines);
    }

    /// Makes a control dependency on what the step at `index` read.
    fn branch_to_next_line(&mut self, index: usize) {
        let result = result_register(index);
        let label = format!("C{}{index}", self.thread);
        let lines = match self.arch {
            Arch::X86_64 => unreachable!("x86 gets no dependencies"),
            Arch::Power => format!("cmpw r{result},r{result};beq {label};{label}:"),
            Arch::AArch64 => format!("CBZ W{result},{label};{label}:"),
            Arch::RiscV => format!("beqz x{result},{label};{label}:"),
        };
        self.emit(&lines);
    }

    /// The register that the `Skip` at this index tests. If nothing was read, it is still 0.
    fn tested_register(&self, skip: usize) -> usize {
        let earlier = &self.steps[..skip];
        let last_read = earlier.iter().rposition(|step| step.keeps_a_value());
        result_register(last_read.unwrap_or(0))
    }

    fn skip_label(&self, skip: usize) -> String {
        format!("K{}{skip}", self.thread)
    }

    fn compare(&mut self, skip: usize) {
        let tested = self.tested_register(skip);
        match self.arch {
            Arch::X86_64 => self.emit(&format!("cmpl $0,%r{tested}d")),
            Arch::Power => self.emit(&format!("cmpwi r{tested},0")),
            Arch::AArch64 => self.emit(&format!("CMP W{tested},#0")),
            // It has no flags: the branch itself compares.
            Arch::RiscV => {}
        }
    }

    fn branch(&mut self, skip: usize) {
        let label = self.skip_label(skip);
        let line = match self.arch {
            Arch::X86_64 => format!("je {label}"),
            Arch::Power => format!("beq {label}"),
            Arch::AArch64 => format!("B.EQ {label}"),
            Arch::RiscV => format!("beqz x{},{label}", self.tested_register(skip)),
        };
        self.emit(&line);
    }
}

/// What the instructions of one access are made from.
#[derive(Clone, Copy)]
struct Operands {
    /// The location, as x86 names it.
    name: &'static str,
    /// The register with its address, on the other architectures.
    base: usize,
    /// The register to read into.
    result: usize,
    /// The value to write.
    value: usize,
    is_upgraded: bool,
}

impl Operands {
    fn read(self, arch: Arch) -> String {
        let Self {
            name, base, result, ..
        } = self;
        match arch {
            Arch::X86_64 => format!("movl ({name}),%r{result}d"),
            Arch::Power => format!("lwz r{result},0(r{base})"),
            Arch::AArch64 if self.is_upgraded => format!("LDAR W{result},[X{base}]"),
            Arch::AArch64 => format!("LDR W{result},[X{base}]"),
            Arch::RiscV => format!("lw x{result},0(x{base})"),
        }
    }

    fn write(self, arch: Arch) -> String {
        let Self {
            name, base, value, ..
        } = self;
        match arch {
            Arch::X86_64 => format!("movl ${value},({name})"),
            Arch::Power => format!("li r5,{value};stw r5,0(r{base})"),
            Arch::AArch64 if self.is_upgraded => format!("MOV W5,#{value};STLR W5,[X{base}]"),
            Arch::AArch64 => format!("MOV W5,#{value};STR W5,[X{base}]"),
            Arch::RiscV => format!("li x5,{value};sw x5,0(x{base})"),
        }
    }

    fn increment(self, arch: Arch) -> String {
        let Self { name, base, .. } = self;
        match arch {
            Arch::X86_64 => format!("incl ({name})"),
            Arch::Power => format!("lwz r5,0(r{base});addi r5,r5,1;stw r5,0(r{base})"),
            Arch::AArch64 => format!("LDR W5,[X{base}];ADD W5,W5,#1;STR W5,[X{base}]"),
            Arch::RiscV => format!("lw x5,0(x{base});addi x5,x5,1;sw x5,0(x{base})"),
        }
    }

    /// `retry` is a label for Power's loop.
    fn swap(self, arch: Arch, retry: &str) -> String {
        let Self {
            name,
            base,
            result,
            value,
            ..
        } = self;
        match arch {
            Arch::X86_64 => format!("movl ${value},%r{result}d;xchgl ({name}),%r{result}d"),
            Arch::Power => format!(
                "li r5,{value};{retry}:;lwarx r{result},r0,r{base};stwcx. r5,r0,r{base};bne {retry}"
            ),
            Arch::AArch64 => format!("MOV W5,#{value};SWP W5,W{result},[X{base}]"),
            Arch::RiscV => format!("li x5,{value};amoswap.w x{result},x5,(x{base})"),
        }
    }
}

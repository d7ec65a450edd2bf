//! Lists every small program of a language as text. It shares nothing with the generator or the search.

use itertools::{Itertools, iproduct};

/// In these texts, `{r}` is the register of an operation's result, `{s}` that of its status,
/// `{n}` its operand and `{x}` its location. Register 5 has its address and register 6 its operand, where those are needed.
pub struct Operation {
    text: &'static str,
    accesses: usize,
}

const fn single(text: &'static str) -> Operation {
    Operation { text, accesses: 1 }
}

const fn double(text: &'static str) -> Operation {
    Operation { text, accesses: 2 }
}

/// A way to branch, to get an address or to get an operand. `{from}` is the result that it depends on, `{base}`
/// the register that points to the location, and `{label}` a new label. The first of each list has no `{from}`.
type Ways = &'static [&'static str];

pub struct Language {
    pub arch: &'static str,
    operations: &'static [Operation],
    fences: &'static [&'static str],
    branches: Ways,
    addresses: Ways,
    operands: Ways,
    /// The name of the register with some number, which is below 20.
    register: fn(usize) -> String,
    /// The same where it holds an address, or is observed.
    whole_register: fn(usize) -> String,
}

pub const X86: Language = Language {
    arch: "X86_64",
    operations: &[
        single("movq ({x}),%{r}"),
        single("movq ${n},({x})"),
        double("movq ${n},%{r}; xchgq %{r},({x})"),
        double("lock addq ${n},({x})"),
    ],
    fences: &["mfence", "sfence", "lfence"],
    branches: &[""],
    addresses: &[""],
    operands: &[""],
    register: |number| format!("r{}", 8 + number % 8),
    whole_register: |number| format!("r{}", 8 + number % 8),
};

pub const RISCV: Language = Language {
    arch: "RISCV",
    operations: &[
        single("lw {r},0(x5)"),
        single("lw.aq {r},0(x5)"),
        single("sw x6,0(x5)"),
        single("sw.rl x6,0(x5)"),
        single("amoswap.w {r},x6,(x5)"),
        single("amoswap.w.aq {r},x6,(x5)"),
        single("amoswap.w.rl {r},x6,(x5)"),
        double("lr.w {r},0(x5); sc.w {s},x6,0(x5)"),
        double("lr.w.aq {r},0(x5); sc.w.rl {s},x6,0(x5)"),
    ],
    fences: &["fence rw,rw", "fence w,r"],
    branches: &["", "bne {from},x0,{label}; {label}:"],
    addresses: &["mv x5,{base}", "xor x5,{from},{from}; add x5,x5,{base}"],
    operands: &["li x6,{n}", "xor x6,{from},{from}; ori x6,x6,{n}"],
    register: |number| format!("x{}", 10 + number),
    whole_register: |number| format!("x{}", 10 + number),
};

pub const POWER: Language = Language {
    arch: "PPC",
    operations: &[
        single("lwz {r},0(r5)"),
        single("lwarx {r},r0,r5"),
        single("stw r6,0(r5)"),
        double("li {s},1; lwarx {r},r0,r5; stwcx. r6,r0,r5; bne {label}s; li {s},0; {label}s:"),
    ],
    fences: &["sync", "lwsync", "isync", "eieio"],
    branches: &["", "cmpw {from},{from}; beq {label}; {label}:"],
    addresses: &["mr r5,{base}", "xor r5,{from},{from}; add r5,r5,{base}"],
    operands: &["li r6,{n}", "xor r6,{from},{from}; addi r6,r6,{n}"],
    register: |number| format!("r{}", 10 + number),
    whole_register: |number| format!("r{}", 10 + number),
};

pub const AARCH64: Language = Language {
    arch: "AArch64",
    operations: &[
        single("LDR {r},[X5]"),
        single("LDAR {r},[X5]"),
        single("STR W6,[X5]"),
        single("STLR W6,[X5]"),
        double("SWP W6,{r},[X5]"),
        double("LDADDAL W6,{r},[X5]"),
        double("STADD W6,[X5]"),
        double("LDXR {r},[X5]; STXR {s},W6,[X5]"),
    ],
    fences: &["DMB SY", "DMB LD", "ISB"],
    branches: &["", "CBNZ {from},{label}; {label}:"],
    addresses: &[
        "MOV X5,{base}",
        "EOR W5,{from},{from}; ADD X5,{base},W5,SXTW",
        "CMP {from},#0; CSEL W5,WZR,WZR,EQ; ADD X5,{base},W5,SXTW",
    ],
    operands: &["MOV W6,#{n}", "EOR W6,{from},{from}; ADD W6,W6,#{n}"],
    register: |number| format!("W{}", 10 + number),
    whole_register: |number| format!("X{}", 10 + number),
};

pub const C: Language = Language {
    arch: "C",
    operations: &[
        single("int {r} = atomic_load_explicit({x}, memory_order_relaxed)"),
        single("int {r} = atomic_load_explicit({x}, memory_order_acquire)"),
        single("int {r} = atomic_load_explicit({x}, memory_order_seq_cst)"),
        single("atomic_store_explicit({x}, {n}, memory_order_relaxed)"),
        single("atomic_store_explicit({x}, {n}, memory_order_release)"),
        single("atomic_store_explicit({x}, {n}, memory_order_seq_cst)"),
        single("int {r} = atomic_exchange_explicit({x}, {n}, memory_order_relaxed)"),
        single("int {r} = atomic_exchange_explicit({x}, {n}, memory_order_acq_rel)"),
        single("int {r} = atomic_exchange_explicit({x}, {n}, memory_order_seq_cst)"),
    ],
    fences: &[
        "atomic_thread_fence(memory_order_acquire)",
        "atomic_thread_fence(memory_order_seq_cst)",
    ],
    branches: &[""],
    addresses: &[""],
    operands: &[""],
    register: |number| format!("r{number}"),
    whole_register: |number| format!("r{number}"),
};

const LOCATIONS: [&str; 5] = ["x", "y", "z", "a", "b"];
/// The numbers of the first registers for statuses, and for the addresses of locations. Results come before.
const STATUSES: usize = 5;
const BASES: usize = 10;

/// The start of a program.
#[derive(Clone, Default)]
struct Draft {
    threads: Vec<Vec<String>>,
    observed: Vec<String>,
    /// The numbers of the last thread's registers that hold results.
    results: Vec<usize>,
    operations: usize,
    accesses: usize,
    locations: usize,
    /// How many fences and dependencies it has.
    extras: usize,
}

/// Some code, and whether it is a fence or a dependency.
#[derive(Clone)]
struct Piece {
    text: String,
    is_extra: bool,
}

impl Language {
    /// Gives `visit` the text of each program with exactly so many accesses, and with at most so many
    /// fences and dependencies.
    pub fn each_program(&self, accesses: usize, most_extras: usize, visit: &mut dyn FnMut(&str)) {
        self.complete(&Draft::default(), accesses, most_extras, visit);
    }

    fn complete(
        &self,
        draft: &Draft,
        size: usize,
        most_extras: usize,
        visit: &mut dyn FnMut(&str),
    ) {
        if draft.accesses == size {
            return visit(&self.text(draft));
        }
        let mut with_new_thread = draft.clone();
        with_new_thread.threads.push(Vec::new());
        with_new_thread.results.clear();
        let starts = [draft, &with_new_thread]
            .into_iter()
            .filter(|own| !own.threads.is_empty());
        for (start, operation, location) in iproduct!(starts, self.operations, 0..=draft.locations)
        {
            if draft.accesses + operation.accesses > size {
                continue;
            }
            for pieces in self.preludes(start, operation) {
                let next = self.with_operation(start, &pieces, operation, location);
                if next.extras <= most_extras {
                    self.complete(&next, size, most_extras, visit);
                }
            }
        }
    }

    /// Each branch, fence, address and operand that an operation can have at the end of a draft.
    fn preludes(&self, draft: &Draft, operation: &Operation) -> Vec<Vec<Piece>> {
        let piece = |text: &str, is_extra| Piece {
            text: text.into(),
            is_extra,
        };
        let written_out = |ways: Ways| {
            let mut pieces = vec![piece(ways[0], false)];
            for (way, &result) in iproduct!(&ways[1..], &draft.results) {
                pieces.push(piece(
                    &way.replace("{from}", &(self.register)(result)),
                    true,
                ));
            }
            pieces
        };
        let mut fences = vec![piece("", false)];
        if draft.threads.last().is_some_and(|own| !own.is_empty()) {
            fences.extend(self.fences.iter().map(|fence| piece(fence, true)));
        }
        let mut operands = written_out(self.operands);
        if !operation.text.contains("6,") {
            operands.truncate(1);
        }
        let choices = [
            written_out(self.branches),
            fences,
            written_out(self.addresses),
            operands,
        ];
        choices.into_iter().multi_cartesian_product().collect()
    }

    fn with_operation(
        &self,
        draft: &Draft,
        pieces: &[Piece],
        operation: &Operation,
        location: usize,
    ) -> Draft {
        let number = draft.operations;
        let thread = draft.threads.len() - 1;
        let texts = pieces.iter().map(|piece| piece.text.as_str());
        // Each operand is a bit of its own, so that every sum tells which additions it is of.
        let code = texts
            .chain([operation.text])
            .join(";")
            .replace("{r}", &(self.register)(number))
            .replace("{s}", &(self.register)(STATUSES + number))
            .replace("{base}", &(self.whole_register)(BASES + location))
            .replace("{label}", &format!("L{number}"))
            .replace("{n}", &(1 << number).to_string())
            .replace("{x}", LOCATIONS[location]);
        let mut next = draft.clone();
        let statements = code.split(';').map(str::trim).filter(|own| !own.is_empty());
        next.threads[thread].extend(statements.map_into());
        for (placeholder, register) in [("{r}", number), ("{s}", STATUSES + number)] {
            if operation.text.contains(placeholder) {
                next.observed
                    .push(format!("{thread}:{}", (self.whole_register)(register)));
            }
        }
        if operation.text.contains("{r}") {
            next.results.push(number);
        }
        next.operations += 1;
        next.accesses += operation.accesses;
        next.locations = next.locations.max(location + 1);
        next.extras += pieces.iter().filter(|piece| piece.is_extra).count();
        next
    }

    fn text(&self, draft: &Draft) -> String {
        let locations = &LOCATIONS[..draft.locations];
        let threads = 0..draft.threads.len();
        let mut text = format!("{} Listed\n{{", self.arch);
        if self.addresses.len() > 1 {
            for (thread, (index, name)) in iproduct!(threads.clone(), locations.iter().enumerate())
            {
                text += &format!("{thread}:{}={name};", (self.whole_register)(BASES + index));
            }
        } else if self.arch != "C" {
            text.extend(locations.iter().map(|name| format!("uint64_t {name};")));
        }
        text += "}\n";
        if self.arch == "C" {
            let parameters = locations
                .iter()
                .map(|name| format!("atomic_int *{name}"))
                .join(", ");
            for (thread, statements) in draft.threads.iter().enumerate() {
                text += &format!("P{thread}({parameters}) {{ {}; }}\n", statements.join("; "));
            }
        } else {
            text += &(threads.map(|thread| format!("P{thread}")).join("|") + ";\n");
            for row in 0..draft.threads.iter().map(Vec::len).max().unwrap() {
                let mut cells = draft
                    .threads
                    .iter()
                    .map(|own| own.get(row).map_or("", String::as_str));
                text += &(cells.join("|") + ";\n");
            }
        }
        let mut places = draft
            .observed
            .iter()
            .map(String::as_str)
            .chain(locations.iter().copied());
        text + &format!("locations [{}]\n", places.join(";"))
    }
}

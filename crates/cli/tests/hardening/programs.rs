//! Small random programs, written for any architecture, with or without repairs.

use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

pub const ARCHITECTURES: [&str; 4] = ["X86_64", "PPC", "AArch64", "RISCV"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Read(usize),
    Write(usize),
    /// Adds 1, not atomically.
    Increment(usize),
    Swap(usize),
    /// One of the architecture's [`fences`].
    Fence(usize),
    /// Compares the last value read with 0, and runs one more step before it skips the step after
    /// that.
    Skip,
}

/// A repair of the step at an index, which is an access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fix {
    FenceBefore(usize),
    AddressFrom(usize),
    BranchAfter,
    Upgrade,
}

/// The full fence comes first.
pub fn fences(arch: &str) -> &'static [&'static str] {
    match arch {
        "X86_64" => &["mfence"],
        "PPC" => &["sync", "lwsync", "eieio"],
        "AArch64" => &["DMB SY", "DMB LD", "DMB ST"],
        _ => &[
            "fence rw,rw",
            "fence.tso",
            "fence w,rw",
            "fence rw,r",
            "fence r,r",
            "fence w,w",
        ],
    }
}

/// Threads of loads and stores only, or of every kind of step.
pub fn random(seed: u64, arch: &str, plain: bool) -> Vec<Vec<Step>> {
    let mut rng = Pcg32::seed_from_u64(seed);
    let (threads, most) = if plain {
        (2, 3)
    } else {
        (rng.random_range(2..=3), 4)
    };
    let thread = |thread: usize| {
        let step = |index: usize, rng: &mut Pcg32| {
            // Mostly in turn through the locations, so that most programs have a critical cycle.
            let location = if rng.random_ratio(1, 5) {
                rng.random_range(0..3)
            } else {
                (thread + index) % threads
            };
            match rng.random_range(0..if plain { 8 } else { 12 }) {
                0..4 => Step::Read(location),
                4..8 => Step::Write(location),
                8 if index == 0 => Step::Increment(location),
                9 => Step::Swap(location),
                10 => Step::Fence(rng.random_range(0..fences(arch).len())),
                11 if index > 0 => Step::Skip,
                _ => Step::Write(location),
            }
        };
        (0..rng.random_range(2..=most))
            .map(|index| step(index, &mut rng))
            .collect()
    };
    (0..threads).map(thread).collect()
}

/// One thread's lines. Step `i` reads into its own register, and writes a value of its own.
fn code(arch: &str, thread: usize, steps: &[Step], fixes: &[(usize, usize, Fix)]) -> Vec<String> {
    let column = ARCHITECTURES
        .iter()
        .position(|known| *known == arch)
        .unwrap();
    let (mut lines, mut last_read, mut branches) = (Vec::new(), 0, Vec::new());
    for (index, step) in steps.iter().enumerate() {
        let own = fixes
            .iter()
            .filter(|fix| (fix.0, fix.1) == (thread, index))
            .map(|fix| fix.2)
            .collect_vec();
        let location = match *step {
            Step::Read(at) | Step::Write(at) | Step::Increment(at) | Step::Swap(at) => at,
            _ => 0,
        };
        let (x, r, v, mut a, l) = (
            ["x", "y", "z"][location],
            8 + index,
            1 + 4 * thread + index,
            20 + location,
            format!("{thread}{index}"),
        );
        let mut add = |texts: [String; 4]| {
            lines.extend(
                texts[column]
                    .split(';')
                    .filter(|line| !line.is_empty())
                    .map(String::from),
            )
        };
        for fix in &own {
            match fix {
                Fix::FenceBefore(fence) => add([0; 4].map(|_| fences(arch)[*fence].into())),
                Fix::AddressFrom(source) => {
                    let s = 8 + source;
                    add([
                        String::new(),
                        format!("xor r6,r{s},r{s};add r7,r{a},r6"),
                        format!("EOR X6,X{s},X{s};ADD X7,X{a},X6"),
                        format!("xor x6,x{s},x{s};add x7,x{a},x6"),
                    ]);
                    a = 7;
                }
                _ => {}
            }
        }
        let [acquire, release] = if own.contains(&Fix::Upgrade) {
            ["A", "L"]
        } else {
            ["", ""]
        };
        add(match *step {
            Step::Read(_) => [
                format!("movl ({x}),%r{r}d"),
                format!("lwz r{r},0(r{a})"),
                format!("LD{acquire}R W{r},[X{a}]"),
                format!("lw x{r},0(x{a})"),
            ],
            Step::Write(_) => [
                format!("movl ${v},({x})"),
                format!("li r5,{v};stw r5,0(r{a})"),
                format!("MOV W5,#{v};ST{release}R W5,[X{a}]"),
                format!("li x5,{v};sw x5,0(x{a})"),
            ],
            Step::Increment(_) => [
                format!("incl ({x})"),
                format!("lwz r5,0(r{a});addi r5,r5,1;stw r5,0(r{a})"),
                format!("LDR W5,[X{a}];ADD W5,W5,#1;STR W5,[X{a}]"),
                format!("lw x5,0(x{a});addi x5,x5,1;sw x5,0(x{a})"),
            ],
            Step::Swap(_) => [
                format!("movl ${v},%r{r}d;xchgl ({x}),%r{r}d"),
                format!("li r5,{v};S{l}:;lwarx r{r},r0,r{a};stwcx. r5,r0,r{a};bne S{l}"),
                format!("MOV W5,#{v};SWP W5,W{r},[X{a}]"),
                format!("li x5,{v};amoswap.w x{r},x5,(x{a})"),
            ],
            Step::Fence(fence) => [0; 4].map(|_| fences(arch)[fence].into()),
            Step::Skip => {
                let s = 8 + last_read;
                branches.push((index, s));
                [
                    format!("cmpl $0,%r{s}d"),
                    format!("cmpwi r{s},0"),
                    format!("CMP W{s},#0"),
                    String::new(),
                ]
            }
        });
        if own.contains(&Fix::BranchAfter) {
            add([
                String::new(),
                format!("cmpw r{r},r{r};beq C{l};C{l}:"),
                format!("CBZ W{r},C{l};C{l}:"),
                format!("beqz x{r},C{l};C{l}:"),
            ]);
        }
        for &(start, s) in &branches {
            let label = format!("K{thread}{start}");
            if index == start + 1 && index + 1 < steps.len() {
                add([
                    format!("je {label}"),
                    format!("beq {label}"),
                    format!("B.EQ {label}"),
                    format!("beqz x{s},{label}"),
                ]);
            } else if index == start + 2 {
                add([0; 4].map(|_| format!("{label}:")));
            }
        }
        last_read = if matches!(step, Step::Read(_) | Step::Swap(_)) {
            index
        } else {
            last_read
        };
    }
    lines
}

/// The test, which observes every location and every value read.
pub fn text(arch: &str, threads: &[Vec<Step>], fixes: &[(usize, usize, Fix)]) -> String {
    let prefix = match arch {
        "AArch64" => "X",
        "RISCV" => "x",
        _ => "r",
    };
    let addresses = (0..threads.len())
        .cartesian_product(["x", "y", "z"].iter().zip(20..))
        .filter(|_| arch != "X86_64");
    let init = addresses
        .map(|(thread, (name, reg))| format!("{thread}:{prefix}{reg}={name};"))
        .join(" ");
    let columns = threads
        .iter()
        .enumerate()
        .map(|(thread, steps)| {
            [vec![format!("P{thread}")], code(arch, thread, steps, fixes)].concat()
        })
        .collect_vec();
    let rows = (0..columns.iter().map(Vec::len).max().unwrap()).map(|row| {
        columns
            .iter()
            .map(|column| column.get(row).map_or("", String::as_str))
            .join(" | ")
    });
    let reads = threads.iter().enumerate().flat_map(|(thread, steps)| {
        steps
            .iter()
            .positions(|step| matches!(step, Step::Read(_) | Step::Swap(_)))
            .map(move |index| format!("{thread}:{prefix}{};", 8 + index))
    });
    format!(
        "{arch} T\n{{ {init} }}\n{} ;\nlocations [x; y; z; {}]\n",
        rows.format(" ;\n"),
        reads.format(" ")
    )
}

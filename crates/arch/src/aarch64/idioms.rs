//! The idioms of AArch64.

use super::{
    AArch64, Address, AtomicOp, Barrier, BarrierOption, BinaryOp, Cond, Extend, FLAGS, Gpr,
    Instruction, Offset, Operand, Register, SelectOp, Shift, ZERO,
};
use crate::Instruction as Any;
use crate::idioms::{
    Code, Hardening, Idioms, Mapping, Protection, Refusal, Technique, Update, Written,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::Ordering::{self, Acquire, AcquirePc, Plain, Release};
use crate::vocabulary::{
    AccessForm, Annotation, Combine, Dependency, DependencyKind, Dir, FenceId, Rmw, RmwKind,
    Vocabulary,
};
use litmuskit_format::Name;

const DMB_LD: FenceId = FenceId(10);
const DMB_ST: FenceId = FenceId(11);
const DMB_SY: FenceId = FenceId(12);

const fn exclusive(name: &'static str, read: Ordering, write: Ordering) -> Annotation {
    Annotation {
        name,
        form: AccessForm::Atomic { read, write },
        only: None,
    }
}

const fn selected(name: &'static str, kind: DependencyKind) -> Dependency {
    Dependency {
        name,
        kind,
        select: true,
    }
}

#[rustfmt::skip]
static VOCABULARY: Vocabulary = Vocabulary {
    fences: &[
        "ISB",
        "DMB.NSHLD", "DMB.NSHST", "DMB.NSH", "DMB.ISHLD", "DMB.ISHST", "DMB.ISH",
        "DMB.OSHLD", "DMB.OSHST", "DMB.OSH", "DMB.LD", "DMB.ST", "DMB.SY",
        "DSB.NSHLD", "DSB.NSHST", "DSB.NSH", "DSB.ISHLD", "DSB.ISHST", "DSB.ISH",
        "DSB.OSHLD", "DSB.OSHST", "DSB.OSH", "DSB.LD", "DSB.ST", "DSB.SY",
    ],
    full_fence: DMB_SY,
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
        Dependency::direct("CtrlIsb", DependencyKind::CtrlFence),
        selected("AddrCsel", DependencyKind::Addr),
        selected("DataCsel", DependencyKind::Data),
        selected("CtrlCsel", DependencyKind::Ctrl),
        selected("CtrlIsbCsel", DependencyKind::CtrlFence),
    ],
    plain: "P",
    annotations: &[
        Annotation { name: "A", form: AccessForm::Single(Acquire), only: Some(Dir::R) },
        Annotation { name: "Q", form: AccessForm::Single(AcquirePc), only: Some(Dir::R) },
        Annotation { name: "L", form: AccessForm::Single(Release), only: Some(Dir::W) },
        exclusive("X", Plain, Plain), exclusive("XA", Acquire, Plain),
        exclusive("XL", Plain, Release), exclusive("XAL", Acquire, Release),
    ],
    rmws: &[
        Rmw { name: "LxSx", tag: "rmw", kind: RmwKind::Exclusive },
        Rmw { name: "Amo.Swp", tag: "amo.swp", kind: RmwKind::Swap },
        Rmw { name: "Amo.Cas", tag: "amo.cas", kind: RmwKind::CompareSwap },
        Rmw { name: "Amo.LdAdd", tag: "amo.ldadd", kind: RmwKind::Fetch(Combine::Add) },
        Rmw { name: "Amo.LdEor", tag: "amo.ldeor", kind: RmwKind::Fetch(Combine::Xor) },
        Rmw { name: "Amo.LdSet", tag: "amo.ldset", kind: RmwKind::Fetch(Combine::Set) },
        Rmw { name: "Amo.LdClr", tag: "amo.ldclr", kind: RmwKind::Fetch(Combine::Clear) },
        Rmw { name: "Amo.StAdd", tag: "amo.stadd", kind: RmwKind::Blind(Combine::Add) },
        Rmw { name: "Amo.StEor", tag: "amo.steor", kind: RmwKind::Blind(Combine::Xor) },
        Rmw { name: "Amo.StSet", tag: "amo.stset", kind: RmwKind::Blind(Combine::Set) },
        Rmw { name: "Amo.StClr", tag: "amo.stclr", kind: RmwKind::Blind(Combine::Clear) },
    ],
};

/// Its atomic accesses are `LDAR` and `STLR`, which is what compilers make of sequentially
/// consistent ones.
static HARDENING: Hardening = Hardening {
    keeps_order: |first, second| {
        first.has(&["A", "Q"]) || second.has(&["L"]) || (first.has(&["L"]) && second.has(&["A"]))
    },
    separates: |tags, first, second| {
        tags.iter()
            .filter(|tag| tag.starts_with("DMB") || tag.starts_with("DSB"))
            .any(|tag| match &tag[tag.len() - 2..] {
                "LD" => first == Dir::R,
                "ST" => (first, second) == (Dir::W, Dir::W),
                _ => true,
            })
    },
    dependencies_suffice: true,
    branch_fence: Some("ISB"),
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: |first, second| match (first, second) {
                (Dir::R, _) => Protection::fence(DMB_LD),
                (Dir::W, Dir::W) => Protection::fence(DMB_ST),
                (Dir::W, Dir::R) => Protection::fence(DMB_SY),
            },
        },
        Mapping {
            technique: Technique::Atom,
            protect: |first, second| match (first, second) {
                (Dir::R, _) => Protection::first(AccessForm::Single(Acquire)),
                (Dir::W, Dir::W) => Protection::second(AccessForm::Single(Release)),
                (Dir::W, Dir::R) => Protection {
                    first: Some(AccessForm::Single(Release)),
                    ..Protection::second(AccessForm::Single(Acquire))
                },
            },
        },
    ],
    repair_fences: &[DMB_LD, DMB_ST, DMB_SY],
    can_upgrade: |tags| !tags.contains(&"NoRet"),
};

fn own(instruction: &Any) -> &Instruction {
    let Any::AArch64(own) = instruction else {
        unreachable!("idioms are given their own architecture's instructions")
    };
    own
}

/// The register that holds an access of this width.
fn holding(gpr: impl Into<Gpr>, width: Width) -> Register {
    Register {
        gpr: gpr.into(),
        width: width.max(Width::Word),
    }
}

fn w(gpr: impl Into<Gpr>) -> Register {
    holding(gpr, Width::Word)
}

fn x(gpr: impl Into<Gpr>) -> Register {
    holding(gpr, Width::Double)
}

fn plain(register: Register) -> Operand {
    Operand::Shifted(register, Shift::Lsl, 0)
}

fn binary(op: BinaryOp, to: Register, left: Register, right: Operand) -> Instruction {
    Instruction::Binary {
        op,
        flags: false,
        to,
        left,
        right,
    }
}

fn at(base: impl Into<Gpr>) -> Address {
    Address {
        base: base.into(),
        offset: Offset::Immediate(0),
    }
}

fn add_constant(to: Gpr, from: Gpr, value: i32) -> Instruction {
    binary(
        if value < 0 {
            BinaryOp::Sub
        } else {
            BinaryOp::Add
        },
        x(to),
        x(from),
        Operand::Immediate(value.abs().into(), 0),
    )
}

/// The address in one register, as ordered and atomic accesses need it. Any change to the base is
/// made here.
fn base_only(code: &mut Code, Address { base, offset }: Address) -> Written<Gpr> {
    if offset == Offset::Immediate(0) {
        return Ok(base);
    }
    let sum = Gpr::from(code.scratch()?);
    code.push(match offset.clone() {
        Offset::Immediate(by) | Offset::PreIndex(by) => add_constant(sum.clone(), base.clone(), by),
        Offset::PostIndex(_) => Instruction::Move {
            to: x(sum.clone()),
            from: plain(x(base.clone())),
        },
        Offset::Register(index, None, count) => binary(
            BinaryOp::Add,
            x(sum.clone()),
            x(base.clone()),
            Operand::Shifted(index, Shift::Lsl, count),
        ),
        Offset::Register(index, Some(extend), count) => {
            let index = Operand::Extended(
                holding(index.gpr, extend.width()),
                extend,
                (count != 0).then_some(count),
            );
            binary(BinaryOp::Add, x(sum.clone()), x(base.clone()), index)
        }
    });
    if let Offset::PreIndex(by) | Offset::PostIndex(by) = offset {
        code.push(add_constant(base.clone(), base, by));
    }
    Ok(sum)
}

/// Loads `old` and stores `new` until the two are atomic.
fn exchange(
    code: &mut Code,
    width: Width,
    [read, write]: [Ordering; 2],
    old: Register,
    new: Register,
    base: Gpr,
) -> Written {
    let (status, label) = (w(code.scratch()?), code.start_loop());
    code.push(Instruction::LoadExclusive {
        acquire: read.acquires(),
        width,
        to: old,
        base: base.clone(),
    });
    code.push(Instruction::StoreExclusive {
        release: write.releases(),
        width,
        status: status.clone(),
        from: new,
        base,
    });
    code.push(Instruction::BranchOnZero {
        negated: true,
        register: status,
        bit: None,
        label,
    });
    Ok(())
}

/// Writes an access with more ordering, of which it takes the part that applies to it.
fn ordered(code: &mut Code, mut access: Instruction, more: Ordering) -> Written {
    match &mut access {
        Instruction::Load {
            ordering,
            width,
            signed,
            to,
            address,
            ..
        } if more.acquires() => {
            *ordering = if *ordering == Acquire || more != AcquirePc {
                Acquire
            } else {
                AcquirePc
            };
            *address = at(base_only(code, address.clone())?);
            if std::mem::take(signed) {
                let extend =
                    [Extend::Sxtb, Extend::Sxth, Extend::Sxtw][width.bytes().ilog2() as usize];
                let extension = Instruction::Extend {
                    extend,
                    to: to.clone(),
                    from: w(to.gpr.clone()),
                };
                to.width = Width::Word;
                code.push(access);
                code.push(extension);
                return Ok(());
            }
        }
        Instruction::Store {
            ordering, address, ..
        } if more.releases() => {
            (*ordering, *address) = (Release, at(base_only(code, address.clone())?));
        }
        Instruction::LoadExclusive { acquire, .. }
        | Instruction::LoadExclusivePair { acquire, .. } => *acquire |= more.acquires(),
        Instruction::StoreExclusive { release, .. }
        | Instruction::StoreExclusivePair { release, .. } => *release |= more.releases(),
        Instruction::Atomic { to: None, .. } if more.acquires() => {
            return Err(Refusal::Missing("acquire form of this access"));
        }
        Instruction::CompareSwap { ordering, .. }
        | Instruction::CompareSwapPair { ordering, .. }
        | Instruction::Atomic { ordering, .. } => *ordering = ordering.with(more),
        _ if more == Plain => {}
        _ => return Err(Refusal::Missing("such form of this access")),
    }
    code.push(access);
    Ok(())
}

impl Idioms for AArch64 {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        (0..29).map(Reg).collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        smol_str::format_smolstr!("{}", x(reg))
    }

    fn load(&self, code: &mut Code, to: Reg, location: &str, width: Width) -> Written<Any> {
        let address = at(code.address(location)?);
        Ok(Instruction::Load {
            ordering: Plain,
            width,
            signed: false,
            to: holding(to, width),
            address,
            is_ldur: false,
        }
        .into())
    }

    fn store(
        &self,
        code: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<Any> {
        let (from, value) = (
            holding(zero.map_or_else(|| code.scratch(), Ok)?, width),
            Operand::Immediate(value, 0),
        );
        code.push(match zero {
            Some(_) => binary(BinaryOp::Add, from.clone(), from.clone(), value),
            None => Instruction::Move {
                to: from.clone(),
                from: value,
            },
        });
        Ok(Instruction::Store {
            ordering: Plain,
            width,
            from,
            address: at(code.address(location)?),
        }
        .into())
    }

    fn fence(&self, fence: FenceId) -> Any {
        let name = VOCABULARY.fences[usize::from(fence.0)].to_ascii_lowercase();
        Any::from(Instruction::Barrier(
            match name
                .split_once('.')
                .map(|(kind, option)| (kind, BarrierOption::named(option)))
            {
                Some(("dmb", Some(option))) => Barrier::Memory(option),
                Some((_, Some(option))) => Barrier::Synchronization(option),
                _ => Barrier::Instruction,
            },
        ))
    }

    fn loaded(&self, instruction: &Any) -> Option<Reg> {
        match own(instruction) {
            Instruction::Load { to, .. }
            | Instruction::LoadExclusive { to, .. }
            | Instruction::LoadExclusivePair { to: [to, _], .. }
            | Instruction::CompareSwapPair {
                expected: [to, _], ..
            }
            | Instruction::CompareSwap { expected: to, .. }
            | Instruction::Atomic { to: Some(to), .. } => to.gpr.fixed().filter(|_| to.gpr != ZERO),
            _ => None,
        }
    }

    fn zero(&self, code: &mut Code, to: Reg, from: Reg, select: bool) -> Written {
        if !select {
            code.push(binary(BinaryOp::Eor, w(to), w(from), plain(w(from))));
        } else if FLAGS.into_iter().any(|flag| code.is_in_use(flag)) {
            return Err(Refusal::FlagsLive);
        } else {
            code.push(Instruction::Binary {
                op: BinaryOp::Sub,
                flags: true,
                to: w(ZERO),
                left: w(from),
                right: plain(w(from)),
            });
            code.push(Instruction::Select {
                is_alias: false,
                op: SelectOp::Keep,
                to: w(to),
                then: w(ZERO),
                otherwise: w(ZERO),
                cond: Cond::Eq,
            });
        }
        Ok(())
    }

    fn offset(&self, code: &mut Code, access: &Any, zero: Reg) -> Written<Any> {
        let mut access = own(access).clone();
        let base = match &mut access {
            Instruction::Load {
                ordering, address, ..
            }
            | Instruction::Store {
                ordering, address, ..
            } => {
                if *ordering == Plain && address.offset == Offset::Immediate(0) {
                    address.offset = Offset::Register(w(zero), Some(Extend::Sxtw), 0);
                    return Ok(access.into());
                }
                *address = at(base_only(code, address.clone())?);
                &mut address.base
            }
            Instruction::LoadExclusive { base, .. }
            | Instruction::StoreExclusive { base, .. }
            | Instruction::CompareSwap { base, .. }
            | Instruction::LoadExclusivePair { base, .. }
            | Instruction::StoreExclusivePair { base, .. }
            | Instruction::CompareSwapPair { base, .. }
            | Instruction::Atomic { base, .. } => base,
            _ => return Err(Refusal::Missing("dependent form of this access")),
        };
        let sum = code.scratch()?;
        let index = Operand::Extended(w(zero), Extend::Sxtw, None);
        code.push(binary(
            BinaryOp::Add,
            x(sum),
            x(std::mem::replace(base, sum.into())),
            index,
        ));
        Ok(access.into())
    }

    fn branch_on(&self, code: &mut Code, from: Reg, fence: bool) -> Written {
        let label = code.label("LC");
        code.push(Instruction::BranchOnZero {
            negated: true,
            register: w(from),
            bit: None,
            label: label.clone(),
        });
        code.place(label);
        if fence {
            code.push(Instruction::Barrier(Barrier::Instruction));
        }
        Ok(())
    }

    fn perform(&self, code: &mut Code, access: &Any, form: AccessForm) -> Written {
        match (form, own(access).clone()) {
            (AccessForm::Single(ordering), access) => ordered(code, access, ordering),
            (
                AccessForm::Atomic { read, write },
                Instruction::Load {
                    width,
                    signed: false,
                    to,
                    address,
                    ..
                },
            ) if to.gpr != address.base => {
                let base = base_only(code, address)?;
                exchange(code, width, [read, write], to.clone(), to, base)
            }
            (
                AccessForm::Atomic { read, write },
                Instruction::Store {
                    width,
                    from,
                    address,
                    ..
                },
            ) => {
                let (base, old) = (base_only(code, address)?, holding(code.scratch()?, width));
                exchange(code, width, [read, write], old, from, base)
            }
            _ => Err(Refusal::Missing("such form of this access")),
        }
    }

    fn update(&self, code: &mut Code, store: &Any, update: Update) -> Written {
        let Instruction::Store {
            width,
            from,
            address,
            ..
        } = own(store).clone()
        else {
            return Err(Refusal::Missing("atomic form of this instruction"));
        };
        if update.read == AcquirePc {
            return Err(Refusal::Missing("atomic operation with an acquire-PC read"));
        }
        let (base, old, ordering) = (
            base_only(code, address)?,
            holding(update.old, width),
            update.read.with(update.write),
        );
        let combined = |combine| match combine {
            Combine::Add => AtomicOp::Add,
            Combine::Xor => AtomicOp::Eor,
            Combine::Set => AtomicOp::Set,
            Combine::Clear => AtomicOp::Clear,
        };
        let (op, to) = match update.kind {
            RmwKind::Exclusive => {
                return exchange(code, width, [update.read, update.write], old, from, base);
            }
            RmwKind::CompareSwap => {
                code.push(Instruction::Move {
                    to: old.clone(),
                    from: Operand::Immediate(update.expected, 0),
                });
                code.push(Instruction::CompareSwap {
                    ordering,
                    width,
                    expected: old,
                    new: from,
                    base,
                });
                return Ok(());
            }
            RmwKind::Swap => (AtomicOp::Swap, Some(old)),
            RmwKind::Fetch(combine) => (combined(combine), Some(old)),
            RmwKind::Blind(combine) => (combined(combine), None),
        };
        code.push(Instruction::Atomic {
            op,
            ordering,
            width,
            from,
            to,
            base,
        });
        Ok(())
    }

    fn locked(&self, code: &mut Code, access: &Any, lock: &str) -> Written {
        let (base, value, status) = (
            Gpr::from(code.address(lock)?),
            w(code.scratch()?),
            w(code.scratch()?),
        );
        let (width, label) = (Width::Word, code.start_loop());
        let retry = |register| Instruction::BranchOnZero {
            negated: true,
            register,
            bit: None,
            label: label.clone(),
        };
        code.push(Instruction::LoadExclusive {
            acquire: true,
            width,
            to: value.clone(),
            base: base.clone(),
        });
        code.push(retry(value.clone()));
        code.push(Instruction::Move {
            to: value.clone(),
            from: Operand::Immediate(1, 0),
        });
        code.push(Instruction::StoreExclusive {
            release: false,
            width,
            status: status.clone(),
            from: value,
            base: base.clone(),
        });
        code.push(retry(status));
        code.push(access.clone());
        code.push(Instruction::Store {
            ordering: Release,
            width,
            from: w(ZERO),
            address: at(base),
        });
        Ok(())
    }

    fn split(&self, code: &mut Code, instruction: &Any) -> Written {
        let (registers, address, signed) = match own(instruction).clone() {
            Instruction::LoadPair {
                signed,
                to,
                address,
                ..
            } => (to, address, Some(signed)),
            Instruction::StorePair { from, address, .. } => (from, address, None),
            _ => return self.expand(code, instruction),
        };
        let mut base = base_only(code, address)?;
        if signed.is_some() && base == registers[0].gpr {
            let copy = Gpr::from(code.scratch()?);
            code.push(Instruction::Move {
                to: x(copy.clone()),
                from: plain(x(std::mem::replace(&mut base, copy))),
            });
        }
        let width = if signed == Some(true) {
            Width::Word
        } else {
            registers[0].width
        };
        for (register, offset) in registers.into_iter().zip([0, width.bytes() as i32]) {
            let address = Address {
                base: base.clone(),
                offset: Offset::Immediate(offset),
            };
            code.push(match signed {
                Some(signed) => Instruction::Load {
                    ordering: Plain,
                    width,
                    signed,
                    to: register,
                    address,
                    is_ldur: false,
                },
                None => Instruction::Store {
                    ordering: Plain,
                    width,
                    from: register,
                    address,
                },
            });
        }
        Ok(())
    }

    fn expand(&self, code: &mut Code, instruction: &Any) -> Written {
        code.push(instruction.clone());
        Ok(())
    }
}

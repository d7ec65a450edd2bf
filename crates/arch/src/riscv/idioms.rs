//! The idioms of RISC-V.

use super::{AmoOp, BinaryOp, Cond, FenceSet, Gpr, Instruction, Operand, RiscV, ZERO};
use crate::Instruction as Any;
use crate::idioms::{
    Code, Hardening, Idioms, Mapping, Marks, Protection, Refusal, Technique, Update, Written,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::Ordering::{self, Acquire, AcquireRelease, Plain, Release};
use crate::vocabulary::{
    AccessForm, Annotation, Combine, Dependency, DependencyKind, Dir, FenceId, Rmw, RmwKind,
    Vocabulary,
};
use litmuskit_format::Name;

const TSO: FenceId = FenceId(1);
const R_RW: FenceId = FenceId(4);
const W_W: FenceId = FenceId(6);
const W_RW: FenceId = FenceId(7);
const RW_R: FenceId = FenceId(8);
const RW_W: FenceId = FenceId(9);
const RW_RW: FenceId = FenceId(10);

const fn single(name: &'static str, ordering: Ordering) -> Annotation {
    Annotation {
        name,
        form: AccessForm::Single(ordering),
        only: None,
    }
}

const fn exclusive(name: &'static str, read: Ordering, write: Ordering) -> Annotation {
    Annotation {
        name,
        form: AccessForm::Atomic { read, write },
        only: None,
    }
}

#[rustfmt::skip]
static VOCABULARY: Vocabulary = Vocabulary {
    fences: &[
        "Fence.i", "Fence.tso", "Fence.r.r", "Fence.r.w", "Fence.r.rw", "Fence.w.r", "Fence.w.w", "Fence.w.rw",
        "Fence.rw.r", "Fence.rw.w", "Fence.rw.rw", "Fence.iorw.iorw",
    ],
    full_fence: RW_RW,
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
        Dependency::direct("CtrlFenceI", DependencyKind::CtrlFence),
    ],
    plain: "P",
    annotations: &[
        single("Aq", Acquire), single("Rl", Release), single("AR", AcquireRelease),
        exclusive("X", Plain, Plain), exclusive("XPAq", Plain, Acquire),
        exclusive("XPRl", Plain, Release), exclusive("XPAR", Plain, AcquireRelease),
        exclusive("XAqP", Acquire, Plain), exclusive("XAqAq", Acquire, Acquire),
        exclusive("XAqRl", Acquire, Release), exclusive("XAqAR", Acquire, AcquireRelease),
        exclusive("XRlP", Release, Plain), exclusive("XRlAq", Release, Acquire),
        exclusive("XRlRl", Release, Release), exclusive("XRlAR", Release, AcquireRelease),
        exclusive("XARP", AcquireRelease, Plain), exclusive("XARAq", AcquireRelease, Acquire),
        exclusive("XARRl", AcquireRelease, Release), exclusive("XARAR", AcquireRelease, AcquireRelease),
    ],
    rmws: &[
        Rmw { name: "Exch", tag: "rmw", kind: RmwKind::Swap },
        Rmw { name: "LxSx", tag: "lxsx", kind: RmwKind::Exclusive },
        Rmw { name: "Amo.Add", tag: "amo.add", kind: RmwKind::Fetch(Combine::Add) },
        Rmw { name: "Amo.Xor", tag: "amo.xor", kind: RmwKind::Fetch(Combine::Xor) },
        Rmw { name: "Amo.Or", tag: "amo.or", kind: RmwKind::Fetch(Combine::Set) },
    ],
};

static HARDENING: Hardening = Hardening {
    keeps_order: |first, second| {
        let is_rcsc =
            |access: Marks| access.has(&["X", "EX"]) && access.has(&["Acq", "Rel", "AcqRel"]);
        first.has(&["Acq", "AcqRel"])
            || second.has(&["Rel", "AcqRel"])
            || (is_rcsc(first) && is_rcsc(second))
    },
    separates: |tags, first, second| {
        let covers = |side: &str, dir: Dir| side.contains(dir.letter().to_ascii_lowercase());
        tags.iter()
            .filter_map(|tag| tag.strip_prefix("Fence."))
            .any(|sides| match sides.split_once('.') {
                Some((before, after)) => covers(before, first) && covers(after, second),
                None => sides == "tso" && (first, second) != (Dir::W, Dir::R),
            })
    },
    dependencies_suffice: true,
    branch_fence: None,
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: |first, second| match (first, second) {
                (Dir::R, _) => Protection::fence(R_RW),
                (Dir::W, Dir::W) => Protection::fence(W_W),
                (Dir::W, Dir::R) => Protection::fence(RW_RW),
            },
        },
        Mapping {
            technique: Technique::Atom,
            protect: |first, second| match (first, second) {
                (Dir::W, Dir::W) => Protection::second(AccessForm::Amo(Release)),
                _ => Protection::first(AccessForm::Amo(Acquire)),
            },
        },
    ],
    repair_fences: &[R_RW, RW_W, W_RW, RW_R, TSO, RW_RW],
    can_upgrade: |tags| tags.contains(&"X") || tags.contains(&"EX"),
};

fn own(instruction: &Any) -> &Instruction {
    let Any::RiscV(own) = instruction else {
        unreachable!("idioms are given their own architecture's instructions")
    };
    own
}

fn binary(op: BinaryOp, to: Gpr, left: Gpr, right: Operand) -> Instruction {
    Instruction::Binary {
        op,
        word: false,
        to,
        left,
        right,
    }
}

/// An access's base, and its ordering.
fn parts(access: &mut Instruction) -> Written<(&mut Gpr, &mut Ordering)> {
    match access {
        Instruction::Load { base, ordering, .. }
        | Instruction::Store { base, ordering, .. }
        | Instruction::LoadReserve { base, ordering, .. }
        | Instruction::StoreConditional { base, ordering, .. }
        | Instruction::Amo { base, ordering, .. } => Ok((base, ordering)),
        _ => Err(Refusal::Missing("such form of this instruction")),
    }
}

/// The address in one register, as atomic instructions need it.
fn atomic_base(code: &mut Code, width: Width, offset: i16, base: &Gpr) -> Written<Gpr> {
    if width < Width::Word {
        return Err(Refusal::Missing("atomic access to a byte or a half word"));
    }
    if offset == 0 {
        return Ok(base.clone());
    }
    let sum = Gpr::from(code.scratch()?);
    code.push(binary(
        BinaryOp::Add,
        sum.clone(),
        base.clone(),
        Operand::Immediate(offset),
    ));
    Ok(sum)
}

/// Loads `old` and stores `new` until the two are atomic.
fn exchange(
    code: &mut Code,
    width: Width,
    [read, write]: [Ordering; 2],
    old: Gpr,
    new: Gpr,
    base: Gpr,
) -> Written {
    let (status, label) = (Gpr::from(code.scratch()?), code.start_loop());
    code.push(Instruction::LoadReserve {
        width,
        ordering: read,
        to: old,
        base: base.clone(),
    });
    code.push(Instruction::StoreConditional {
        width,
        ordering: write,
        status: status.clone(),
        from: new,
        base,
    });
    code.push(Instruction::Branch {
        cond: Cond::Ne,
        left: status,
        right: ZERO,
        label,
    });
    Ok(())
}

impl Idioms for RiscV {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        (5..32).map(Reg).collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        smol_str::format_smolstr!("x{}", reg.0)
    }

    fn load(&self, code: &mut Code, to: Reg, location: &str, width: Width) -> Written<Any> {
        let base = code.address(location)?.into();
        Ok(Instruction::Load {
            width,
            signed: true,
            ordering: Plain,
            to: to.into(),
            offset: 0,
            base,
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
        let from = Gpr::from(zero.map_or_else(|| code.scratch(), Ok)?);
        code.push(binary(
            BinaryOp::Or,
            from.clone(),
            zero.map_or(ZERO, Gpr::from),
            Operand::Immediate(value as i16),
        ));
        Ok(Instruction::Store {
            width,
            ordering: Plain,
            from,
            offset: 0,
            base: code.address(location)?.into(),
        }
        .into())
    }

    fn fence(&self, fence: FenceId) -> Any {
        let side = |index: u8| FenceSet([2, 1, 3][usize::from(index)]);
        Any::from(match fence.0 {
            0 => Instruction::FenceI,
            1 => Instruction::FenceTso,
            number @ 2..=10 => Instruction::Fence {
                before: side((number - 2) / 3),
                after: side((number - 2) % 3),
            },
            _ => Instruction::Fence {
                before: FenceSet(15),
                after: FenceSet(15),
            },
        })
    }

    fn loaded(&self, instruction: &Any) -> Option<Reg> {
        match own(instruction) {
            Instruction::Load { to, .. }
            | Instruction::LoadReserve { to, .. }
            | Instruction::Amo { to, .. } => to.fixed().filter(|_| *to != ZERO),
            _ => None,
        }
    }

    fn zero(&self, code: &mut Code, to: Reg, from: Reg, _: bool) -> Written {
        code.push(binary(
            BinaryOp::Xor,
            to.into(),
            from.into(),
            Operand::Register(from.into()),
        ));
        Ok(())
    }

    fn offset(&self, code: &mut Code, access: &Any, zero: Reg) -> Written<Any> {
        let (mut access, sum) = (own(access).clone(), Gpr::from(code.scratch()?));
        let base = std::mem::replace(parts(&mut access)?.0, sum.clone());
        code.push(binary(
            BinaryOp::Add,
            sum,
            base,
            Operand::Register(zero.into()),
        ));
        Ok(access.into())
    }

    fn branch_on(&self, code: &mut Code, from: Reg, fence: bool) -> Written {
        let label = code.label("LC");
        code.push(Instruction::Branch {
            cond: Cond::Ne,
            left: from.into(),
            right: ZERO,
            label: label.clone(),
        });
        code.place(label);
        if fence {
            code.push(Instruction::FenceI);
        }
        Ok(())
    }

    fn perform(&self, code: &mut Code, access: &Any, form: AccessForm) -> Written {
        let mut access = own(access).clone();
        if let AccessForm::Single(more) | AccessForm::Amo(more) = form {
            let ordering = parts(&mut access)?.1;
            *ordering = ordering.with(more);
        }
        match (form, access) {
            (
                AccessForm::Amo(_),
                Instruction::Load {
                    width,
                    signed,
                    ordering,
                    to,
                    offset,
                    base,
                },
            ) => {
                let base = atomic_base(code, width, offset, &base)?;
                code.push(Instruction::Amo {
                    op: AmoOp::Or,
                    width,
                    ordering,
                    to: to.clone(),
                    from: ZERO,
                    base,
                });
                if !signed {
                    code.push(binary(
                        BinaryOp::Sll,
                        to.clone(),
                        to.clone(),
                        Operand::Immediate(32),
                    ));
                    code.push(binary(
                        BinaryOp::Srl,
                        to.clone(),
                        to,
                        Operand::Immediate(32),
                    ));
                }
            }
            (
                AccessForm::Amo(_),
                Instruction::Store {
                    width,
                    ordering,
                    from,
                    offset,
                    base,
                },
            ) => {
                let base = atomic_base(code, width, offset, &base)?;
                code.push(Instruction::Amo {
                    op: AmoOp::Swap,
                    width,
                    ordering,
                    to: ZERO,
                    from,
                    base,
                });
            }
            (
                AccessForm::Atomic { read, write },
                Instruction::Load {
                    width,
                    signed: true,
                    to,
                    offset,
                    base,
                    ..
                },
            ) if to != base => {
                let base = atomic_base(code, width, offset, &base)?;
                exchange(code, width, [read, write], to.clone(), to, base)?;
            }
            (
                AccessForm::Atomic { read, write },
                Instruction::Store {
                    width,
                    from,
                    offset,
                    base,
                    ..
                },
            ) => {
                let (base, old) = (
                    atomic_base(code, width, offset, &base)?,
                    code.scratch()?.into(),
                );
                exchange(code, width, [read, write], old, from, base)?;
            }
            (AccessForm::Single(_) | AccessForm::Amo(_), access) => code.push(access),
            _ => return Err(Refusal::Missing("such form of this access")),
        }
        Ok(())
    }

    fn update(&self, code: &mut Code, store: &Any, update: Update) -> Written {
        let missing = Err(Refusal::Missing("such atomic operation"));
        let Instruction::Store {
            width,
            from,
            offset,
            base,
            ..
        } = own(store).clone()
        else {
            return missing;
        };
        let (base, to) = (atomic_base(code, width, offset, &base)?, update.old.into());
        let op = match update.kind {
            RmwKind::Exclusive => {
                return exchange(code, width, [update.read, update.write], to, from, base);
            }
            RmwKind::Swap => AmoOp::Swap,
            RmwKind::Fetch(Combine::Add) => AmoOp::Add,
            RmwKind::Fetch(Combine::Xor) => AmoOp::Xor,
            RmwKind::Fetch(Combine::Set) => AmoOp::Or,
            _ => return missing,
        };
        code.push(Instruction::Amo {
            op,
            width,
            ordering: update.read.with(update.write),
            to,
            from,
            base,
        });
        Ok(())
    }

    fn locked(&self, code: &mut Code, access: &Any, lock: &str) -> Written {
        let (base, value, label) = (
            Gpr::from(code.address(lock)?),
            Gpr::from(code.scratch()?),
            code.start_loop(),
        );
        let swap = |ordering, register: Gpr| Instruction::Amo {
            op: AmoOp::Swap,
            width: Width::Word,
            ordering,
            to: register.clone(),
            from: register,
            base: base.clone(),
        };
        code.push(Instruction::LoadImmediate {
            to: value.clone(),
            value: 1,
        });
        code.push(swap(Acquire, value.clone()));
        code.push(Instruction::Branch {
            cond: Cond::Ne,
            left: value,
            right: ZERO,
            label,
        });
        code.push(access.clone());
        code.push(swap(Release, ZERO));
        Ok(())
    }

    fn split(&self, code: &mut Code, instruction: &Any) -> Written {
        code.push(instruction.clone());
        Ok(())
    }

    fn expand(&self, code: &mut Code, instruction: &Any) -> Written {
        self.split(code, instruction)
    }
}

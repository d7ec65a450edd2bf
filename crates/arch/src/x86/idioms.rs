//! The idioms of x86.

use super::{
    BinaryOp, CARRY, Cc, Fence, Flavour, Gpr, Instruction, Kind, OVERFLOW, Operand, SIGN, Size,
    UnaryOp, ZERO,
};
use crate::idioms::{
    Code, Hardening, Idioms, Mapping, Protection, Refusal, Technique, Update, Written,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::{AccessForm, Annotation, Dir, FenceId, Rmw, RmwKind, Vocabulary};
use crate::{Architecture, Instruction as Any};
use litmuskit_format::Name;

const MFENCE: FenceId = FenceId(0);
const NO_DEPENDENCIES: Refusal = Refusal::Missing("dependency idioms");

static VOCABULARY: Vocabulary = Vocabulary {
    fences: &["MFence", "SFence", "LFence"],
    full_fence: MFENCE,
    dependencies: &[],
    plain: "Na",
    annotations: &[Annotation {
        name: "A",
        form: AccessForm::ATOMIC,
        only: Some(Dir::W),
    }],
    rmws: &[Rmw {
        name: "Exch",
        tag: "rmw",
        kind: RmwKind::Swap,
    }],
};

/// Only a write and a later read can be reordered, and a locked instruction is a full fence.
static HARDENING: Hardening = Hardening {
    keeps_order: |first, second| {
        (first.dir, second.dir) != (Dir::W, Dir::R) || first.has(&["X"]) || second.has(&["X"])
    },
    separates: |tags, _, _| tags.contains(&"MFENCE") || tags.contains(&"X"),
    dependencies_suffice: true,
    branch_fence: None,
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: |_, _| Protection::fence(MFENCE),
        },
        Mapping {
            technique: Technique::Atom,
            protect: |_, _| Protection::first(AccessForm::ATOMIC),
        },
    ],
    repair_fences: &[MFENCE],
    can_upgrade: |_| false,
};

fn kind(instruction: &Any) -> &Kind {
    let Any::X86(own) = instruction else {
        unreachable!("idioms are given their own architecture's instructions")
    };
    &own.kind
}

impl Flavour {
    fn instruction(self, kind: Kind) -> Any {
        Instruction {
            flavour: self,
            kind,
        }
        .into()
    }

    fn size(self, width: Width) -> Size {
        Size {
            width,
            suffix: self == Self::Att || width != Width::Word,
        }
    }

    fn binary(self, op: BinaryOp, width: Width, to: Operand, from: Operand) -> Any {
        self.instruction(Kind::Binary {
            op,
            lock: false,
            size: self.size(width),
            to,
            from,
        })
    }

    fn part(self, reg: Reg, width: Width) -> Written<Operand> {
        let gpr = Gpr::new(reg.0 as u8, width);
        let missing = if width == Width::Double {
            Refusal::Missing("64-bit registers")
        } else {
            Refusal::NoRegister
        };
        Gpr::named(gpr.name(), self)
            .map(Operand::Register)
            .ok_or(missing)
    }

    /// Exchanges the value of a plain store with memory, through `through`.
    fn exchange(self, code: &mut Code, store: &Any, through: Reg) -> Written {
        let Kind::Binary {
            op: BinaryOp::Mov,
            size,
            to: to @ Operand::Memory(_),
            from,
            ..
        } = kind(store)
        else {
            return Err(Refusal::Missing("atomic form of this instruction"));
        };
        let register = self.part(through, size.width)?;
        code.push(self.binary(BinaryOp::Mov, size.width, register.clone(), from.clone()));
        code.push(self.binary(BinaryOp::Xchg, size.width, to.clone(), register));
        Ok(())
    }
}

impl Idioms for Flavour {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        let more = if *self == Self::Att { 8..16 } else { 0..0 };
        [0, 3, 1, 2, 6, 7]
            .into_iter()
            .chain(more)
            .map(Reg)
            .collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        self.register(Gpr::new(reg.0 as u8, Width::Word).name())
            .expect("a general register has a name")
            .canonical
    }

    fn load(&self, _: &mut Code, to: Reg, location: &str, width: Width) -> Written<Any> {
        Ok(self.binary(
            BinaryOp::Mov,
            width,
            self.part(to, width)?,
            Operand::location(location),
        ))
    }

    fn store(
        &self,
        _: &mut Code,
        value: i64,
        zero: Option<Reg>,
        location: &str,
        width: Width,
    ) -> Written<Any> {
        self.part(Reg(0), width)?;
        match zero {
            None => Ok(self.binary(
                BinaryOp::Mov,
                width,
                Operand::location(location),
                Operand::Immediate(value),
            )),
            Some(_) => Err(NO_DEPENDENCIES),
        }
    }

    fn fence(&self, fence: FenceId) -> Any {
        self.instruction(Kind::Fence(
            [Fence::Full, Fence::Store, Fence::Load][usize::from(fence.0)],
        ))
    }

    fn loaded(&self, _: &Any) -> Option<Reg> {
        None
    }

    fn zero(&self, _: &mut Code, _: Reg, _: Reg, _: bool) -> Written {
        Err(NO_DEPENDENCIES)
    }

    fn offset(&self, _: &mut Code, _: &Any, _: Reg) -> Written<Any> {
        Err(NO_DEPENDENCIES)
    }

    fn branch_on(&self, _: &mut Code, _: Reg, _: bool) -> Written {
        Err(NO_DEPENDENCIES)
    }

    fn perform(&self, code: &mut Code, access: &Any, form: AccessForm) -> Written {
        let is_atomic = matches!(
            kind(access),
            Kind::Binary { lock: true, .. }
                | Kind::Unary { lock: true, .. }
                | Kind::Binary {
                    op: BinaryOp::Xchg,
                    ..
                }
        );
        if form == AccessForm::PLAIN || is_atomic {
            code.push(access.clone());
            return Ok(());
        }
        let through = code.scratch()?;
        self.exchange(code, access, through)
    }

    fn update(&self, code: &mut Code, store: &Any, update: Update) -> Written {
        self.exchange(code, store, update.old)
    }

    /// The spin changes the flags. The zero flag alone, which is what most branches need, can be
    /// set aside.
    fn locked(&self, code: &mut Code, access: &Any, lock: &str) -> Written {
        if [SIGN, CARRY, OVERFLOW]
            .into_iter()
            .any(|flag| code.is_live_before(flag))
        {
            return Err(Refusal::FlagsLive);
        }
        let saved = code
            .is_live_before(ZERO)
            .then(|| self.part(code.scratch()?, Width::Byte))
            .transpose()?;
        if let Some(saved) = saved.clone() {
            let (op, size) = (
                UnaryOp::Set(Cc::NotEqual),
                Size {
                    width: Width::Byte,
                    suffix: false,
                },
            );
            code.push(self.instruction(Kind::Unary {
                op,
                lock: false,
                size,
                operand: saved,
            }));
        }
        let (through, retry) = (code.scratch()?, code.start_loop());
        let take = self.store(code, 1, None, lock, Width::Word)?;
        self.exchange(code, &take, through)?;
        code.push(self.binary(
            BinaryOp::Cmp,
            Width::Word,
            self.part(through, Width::Word)?,
            Operand::Immediate(0),
        ));
        code.push(self.instruction(Kind::Jump(Some(Cc::NotEqual), retry)));
        if let Some(saved) = saved {
            code.push(self.binary(BinaryOp::Cmp, Width::Byte, saved, Operand::Immediate(0)));
        }
        code.push(access.clone());
        let release = self.store(code, 0, None, lock, Width::Word)?;
        code.push(release);
        Ok(())
    }

    /// `setcc` is split too, though it only writes, so that every store that is left is a `mov`.
    fn split(&self, code: &mut Code, instruction: &Any) -> Written {
        let mut middle = kind(instruction).clone();
        let (reads, width, target) = match &mut middle {
            Kind::Binary {
                op: BinaryOp::Mov | BinaryOp::Xchg | BinaryOp::Cmp | BinaryOp::Test,
                ..
            } => (false, Width::Word, None),
            Kind::Binary {
                lock: false,
                size,
                to,
                ..
            } => (true, size.width, Some(to)),
            Kind::Unary {
                op,
                lock: false,
                size,
                operand,
            } => (!matches!(op, UnaryOp::Set(_)), size.width, Some(operand)),
            _ => (false, Width::Word, None),
        };
        let Some(target) = target.filter(|target| target.is_memory()) else {
            code.push(instruction.clone());
            return Ok(());
        };
        let register = self.part(code.scratch()?, width)?;
        let memory = std::mem::replace(target, register.clone());
        // `xadd` and `cmpxchg` set a register, which must not be one that the store's address
        // needs.
        if let (
            Operand::Memory(at),
            Kind::Binary {
                op: op @ (BinaryOp::Xadd | BinaryOp::Cmpxchg),
                from,
                ..
            },
        ) = (&memory, &middle)
        {
            let changed = if let (BinaryOp::Xadd, Operand::Register(gpr)) = (op, from) {
                gpr.number
            } else {
                0
            };
            if at
                .base
                .iter()
                .chain(at.index.iter().map(|(gpr, _)| gpr))
                .any(|gpr| gpr.number == changed)
            {
                return Err(Refusal::Missing(
                    "way to split an instruction that changes its own address",
                ));
            }
        }
        if reads {
            code.push(self.binary(BinaryOp::Mov, width, register.clone(), memory.clone()));
        }
        code.push(self.instruction(middle));
        code.push(self.binary(BinaryOp::Mov, width, memory, register));
        Ok(())
    }

    fn expand(&self, code: &mut Code, instruction: &Any) -> Written {
        code.push(instruction.clone());
        Ok(())
    }
}

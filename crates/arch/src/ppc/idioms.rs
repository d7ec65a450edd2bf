//! The idioms of Power.

use super::{
    Address, BinaryOp, Cond, Fence, Gpr, ImmediateOp, Instruction, Macro, Operand, Ppc, UnaryOp,
    condition_field,
};
use crate::Instruction as Any;
use crate::idioms::{
    Code, Hardening, Idioms, Mapping, Protection, Refusal, Technique, Update, Written,
};
use crate::ir::{Reg, Width};
use crate::vocabulary::{
    AccessForm, Annotation, Dependency, DependencyKind, Dir, FenceId, Rmw, RmwKind, Vocabulary,
};
use litmuskit_format::Name;

const SYNC: FenceId = FenceId(0);
const LWSYNC: FenceId = FenceId(1);
const EIEIO: FenceId = FenceId(3);
const R0: Gpr = Gpr::Number(0);
const ATOMIC: Option<AccessForm> = Some(AccessForm::ATOMIC);

static VOCABULARY: Vocabulary = Vocabulary {
    fences: &["Sync", "LwSync", "ISync", "Eieio"],
    full_fence: SYNC,
    dependencies: &[
        Dependency::direct("Addr", DependencyKind::Addr),
        Dependency::direct("Data", DependencyKind::Data),
        Dependency::direct("Ctrl", DependencyKind::Ctrl),
        Dependency::direct("CtrlIsync", DependencyKind::CtrlFence),
    ],
    plain: "Na",
    annotations: &[
        Annotation {
            name: "A",
            form: AccessForm::ATOMIC,
            only: None,
        },
        Annotation {
            name: "R",
            form: AccessForm::Reserved,
            only: Some(Dir::R),
        },
    ],
    rmws: &[Rmw {
        name: "LxSx",
        tag: "rmw",
        kind: RmwKind::Exclusive,
    }],
};

/// A pair that ends in a read needs `sync`: `lwsync` lets a read pass a write, and between two
/// reads it allows IRIW.
fn fence_for(second: Dir) -> Protection {
    Protection::fence(if second == Dir::R { SYNC } else { LWSYNC })
}

static HARDENING: Hardening = Hardening {
    keeps_order: |first, second| first.has(&["X"]) && second.has(&["X"]),
    separates: |tags, _, second| {
        tags.contains(&"SYNC") || (tags.contains(&"LWSYNC") && second == Dir::W)
    },
    dependencies_suffice: false,
    branch_fence: None,
    mappings: &[
        Mapping {
            technique: Technique::Fence,
            protect: |_, second| fence_for(second),
        },
        Mapping {
            technique: Technique::Atom,
            protect: |_, _| Protection {
                first: ATOMIC,
                fence: None,
                second: ATOMIC,
            },
        },
        Mapping {
            technique: Technique::AtomAlt,
            protect: |first, second| Protection {
                first: ATOMIC.filter(|_| first == Dir::R),
                ..fence_for(second)
            },
        },
    ],
    repair_fences: &[LWSYNC, EIEIO, SYNC],
    can_upgrade: |_| false,
};

fn own(instruction: &Any) -> &Instruction {
    let Any::Ppc(own) = instruction else {
        unreachable!("idioms are given their own architecture's instructions")
    };
    own
}

fn binary(op: BinaryOp, to: Gpr, left: Gpr, right: Gpr) -> Instruction {
    Instruction::Binary {
        op,
        record: false,
        to,
        left,
        right,
    }
}

fn unary(op: UnaryOp, to: Gpr, from: Gpr) -> Instruction {
    Instruction::Unary {
        op,
        record: false,
        to,
        from,
    }
}

fn constant(code: &mut Code, value: i32) -> Written<Gpr> {
    let to = Gpr::from(code.scratch()?);
    code.push(Instruction::LoadImmediate {
        shifted: false,
        to: to.clone(),
        value,
    });
    Ok(to)
}

/// A condition field that holds nothing of use here.
fn free_field(code: &Code) -> Written<u8> {
    (0..8)
        .find(|field| {
            !condition_field(*field)
                .into_iter()
                .any(|bit| code.is_in_use(bit))
        })
        .ok_or(Refusal::FlagsLive)
}

/// Writes code that changes `cr0`, and keeps what it held in another field if that still matters.
fn keeping_cr0(code: &mut Code, write: impl FnOnce(&mut Code) -> Written) -> Written {
    if !condition_field(0)
        .into_iter()
        .any(|bit| code.is_live_before(bit))
    {
        return write(code);
    }
    let spare = free_field(code)?;
    code.push(Instruction::MoveField { to: spare, from: 0 });
    write(code)?;
    code.push(Instruction::MoveField { to: 0, from: spare });
    Ok(())
}

/// The same address as a base, which may be `r0` for none, and an index: all that reserved accesses
/// take.
fn indexed(code: &mut Code, address: &Address) -> Written<(Gpr, Gpr)> {
    Ok(match address {
        Address::Indexed(base, index) => (base.clone(), index.clone()),
        Address::Displaced(displacement, R0) => (R0, constant(code, (*displacement).into())?),
        Address::Displaced(0, base) => (R0, base.clone()),
        Address::Displaced(displacement, base) => {
            (constant(code, (*displacement).into())?, base.clone())
        }
    })
}

/// Loads `old` and stores `new` until the two are atomic.
fn exchange(code: &mut Code, width: Width, old: Gpr, new: Gpr, (base, index): (Gpr, Gpr)) {
    let label = code.start_loop();
    code.push(Instruction::LoadReserve {
        width,
        to: old,
        base: base.clone(),
        index: index.clone(),
    });
    code.push(Instruction::StoreConditional {
        width,
        from: new,
        base,
        index,
    });
    code.push(Instruction::Branch {
        condition: Some((Cond::Ne, 0)),
        label,
    });
}

/// `FNO`, written out. A retry needs the address again, so the value must not land on it before the
/// loop ends.
fn fetch_no_op(code: &mut Code, width: Width, to: &Gpr, at: (Gpr, Gpr)) -> Written {
    let through = if *to == at.1 || (*to == at.0 && *to != R0) {
        code.scratch()?.into()
    } else {
        to.clone()
    };
    exchange(code, width, through.clone(), through.clone(), at);
    if through != *to {
        code.push(unary(UnaryOp::Mr, to.clone(), through));
    }
    Ok(())
}

fn sign_extend(code: &mut Code, width: Width, register: &Gpr) {
    code.push(unary(
        if width == Width::Half {
            UnaryOp::Extsh
        } else {
            UnaryOp::Extsw
        },
        register.clone(),
        register.clone(),
    ));
}

/// Moves the base of an update form to the address, so that the access needs no offset.
fn apply_update(code: &mut Code, address: &Address) -> Address {
    let base = address.base().clone();
    code.push(match address {
        Address::Indexed(_, index) => {
            binary(BinaryOp::Add, base.clone(), base.clone(), index.clone())
        }
        Address::Displaced(value, _) => Instruction::Immediate {
            op: ImmediateOp::Addi,
            record: false,
            to: base.clone(),
            from: base.clone(),
            value: (*value).into(),
        },
    });
    Address::Displaced(0, base)
}

/// Words use the macros. Other widths have none, and are written out.
fn atomic(code: &mut Code, access: &Instruction) -> Written {
    let index = |base: Gpr| (base != R0).then_some(base);
    match access {
        Instruction::Load {
            width,
            signed,
            update,
            to,
            address,
        } => {
            let address = if *update {
                apply_update(code, address)
            } else {
                address.clone()
            };
            match (width, indexed(code, &address)?) {
                (Width::Word, (base, address)) => {
                    code.push(Instruction::Macro(Macro::FetchNoOp {
                        to: to.clone(),
                        index: index(base),
                        address,
                    }));
                }
                (_, at) => fetch_no_op(code, *width, to, at)?,
            }
            if *signed {
                sign_extend(code, *width, to);
            }
        }
        Instruction::Store {
            width,
            update,
            from,
            address,
        } => {
            match (width, indexed(code, address)?) {
                (Width::Word, (base, address)) => {
                    code.push(Instruction::Macro(Macro::StoreAtomic {
                        from: from.clone(),
                        index: index(base),
                        address,
                    }));
                }
                (_, at) => {
                    let old = code.scratch()?.into();
                    exchange(code, *width, old, from.clone(), at);
                }
            }
            if *update {
                apply_update(code, address);
            }
        }
        _ => unreachable!("the caller passes only plain accesses"),
    }
    Ok(())
}

impl Idioms for Ppc {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn hardening(&self) -> &'static Hardening {
        &HARDENING
    }

    fn registers(&self) -> Vec<Reg> {
        (1..32).map(Reg).collect()
    }

    fn register_name(&self, reg: Reg) -> Name {
        smol_str::format_smolstr!("r{}", reg.0)
    }

    fn load(&self, code: &mut Code, to: Reg, location: &str, width: Width) -> Written<Any> {
        let address = Address::Displaced(0, code.address(location)?.into());
        Ok(Instruction::Load {
            width,
            signed: false,
            update: false,
            to: to.into(),
            address,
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
        let value = value as i32;
        let from = match zero.map(Gpr::from) {
            Some(zero) => {
                code.push(Instruction::Immediate {
                    op: ImmediateOp::Addi,
                    record: false,
                    to: zero.clone(),
                    from: zero.clone(),
                    value,
                });
                zero
            }
            None => constant(code, value)?,
        };
        Ok(Instruction::Store {
            width,
            update: false,
            from,
            address: Address::Displaced(0, code.address(location)?.into()),
        }
        .into())
    }

    fn fence(&self, fence: FenceId) -> Any {
        Instruction::Fence(
            [Fence::Sync, Fence::LwSync, Fence::ISync, Fence::Eieio][usize::from(fence.0)],
        )
        .into()
    }

    fn loaded(&self, instruction: &Any) -> Option<Reg> {
        match own(instruction) {
            Instruction::Load { to, .. } | Instruction::LoadReserve { to, .. } => to.fixed(),
            Instruction::Macro(Macro::FetchNoOp { to, .. }) => to.fixed(),
            _ => None,
        }
    }

    fn zero(&self, code: &mut Code, to: Reg, from: Reg, _: bool) -> Written {
        code.push(binary(BinaryOp::Xor, to.into(), from.into(), from.into()));
        Ok(())
    }

    fn offset(&self, code: &mut Code, access: &Any, zero: Reg) -> Written<Any> {
        let mut access = own(access).clone();
        let base = match &mut access {
            Instruction::Load {
                update: false,
                address,
                ..
            }
            | Instruction::Store {
                update: false,
                address,
                ..
            } => match address {
                Address::Displaced(_, R0) => {
                    return Err(Refusal::Missing("dependent form of an absolute address"));
                }
                Address::Displaced(0, base) => {
                    *address = Address::Indexed(zero.into(), base.clone());
                    return Ok(access.into());
                }
                Address::Displaced(_, register) | Address::Indexed(_, register) => register,
            },
            Instruction::LoadReserve { index, .. }
            | Instruction::StoreConditional { index, .. } => index,
            Instruction::Macro(
                Macro::FetchNoOp { address, .. } | Macro::StoreAtomic { address, .. },
            ) => address,
            _ => return Err(Refusal::Missing("dependent form of this access")),
        };
        let sum = Gpr::from(code.scratch()?);
        code.push(binary(
            BinaryOp::Add,
            sum.clone(),
            std::mem::replace(base, sum),
            zero.into(),
        ));
        Ok(access.into())
    }

    fn branch_on(&self, code: &mut Code, from: Reg, fence: bool) -> Written {
        let (field, label, right) = (
            free_field(code)?,
            code.label("LC"),
            Operand::Register(from.into()),
        );
        code.push(Instruction::Compare {
            signed: true,
            width: Width::Word,
            field,
            left: from.into(),
            right,
        });
        code.push(Instruction::Branch {
            condition: Some((Cond::Eq, field)),
            label: label.clone(),
        });
        code.place(label);
        if fence {
            code.push(Instruction::Fence(Fence::ISync));
        }
        Ok(())
    }

    fn perform(&self, code: &mut Code, access: &Any, form: AccessForm) -> Written {
        match (form, own(access)) {
            (
                AccessForm::Atomic { .. },
                plain @ (Instruction::Load { .. } | Instruction::Store { .. }),
            ) => {
                return keeping_cr0(code, |code| atomic(code, plain));
            }
            (
                AccessForm::Reserved,
                Instruction::Load {
                    width,
                    signed: false,
                    update: false,
                    to,
                    address,
                },
            ) => {
                let (base, index) = indexed(code, address)?;
                code.push(Instruction::LoadReserve {
                    width: *width,
                    to: to.clone(),
                    base,
                    index,
                });
            }
            (AccessForm::PLAIN | AccessForm::Atomic { .. }, _) => code.push(access.clone()),
            _ => return Err(Refusal::Missing("such form of this access")),
        }
        Ok(())
    }

    fn update(&self, code: &mut Code, store: &Any, update: Update) -> Written {
        let (
            Instruction::Store {
                width,
                from,
                address,
                ..
            },
            RmwKind::Exclusive,
        ) = (own(store), update.kind)
        else {
            return Err(Refusal::Missing("such atomic operation"));
        };
        let at = indexed(code, address)?;
        exchange(code, *width, update.old.into(), from.clone(), at);
        Ok(())
    }

    fn locked(&self, code: &mut Code, access: &Any, lock: &str) -> Written {
        let lock = Gpr::from(code.address(lock)?);
        keeping_cr0(code, |code| {
            code.push(Instruction::Macro(Macro::Lock(lock.clone())));
            Ok(())
        })?;
        code.push(access.clone());
        code.push(Instruction::Macro(Macro::Unlock(lock)));
        Ok(())
    }

    fn split(&self, code: &mut Code, instruction: &Any) -> Written {
        code.push(instruction.clone());
        Ok(())
    }

    fn expand(&self, code: &mut Code, instruction: &Any) -> Written {
        let width = Width::Word;
        let Instruction::Macro(call) = own(instruction).clone() else {
            return self.split(code, instruction);
        };
        match call {
            Macro::FetchNoOp { to, index, address } => {
                fetch_no_op(code, width, &to, (index.unwrap_or(R0), address))?
            }
            Macro::StoreAtomic {
                from,
                index,
                address,
            } => {
                let old = code.scratch()?.into();
                exchange(code, width, old, from, (index.unwrap_or(R0), address));
            }
            Macro::Lock(index) => {
                let (value, label) = (Gpr::from(code.scratch()?), code.start_loop());
                let retry = Instruction::Branch {
                    condition: Some((Cond::Ne, 0)),
                    label,
                };
                code.push(Instruction::LoadReserve {
                    width,
                    to: value.clone(),
                    base: R0,
                    index: index.clone(),
                });
                code.push(Instruction::Compare {
                    signed: true,
                    width,
                    field: 0,
                    left: value.clone(),
                    right: Operand::Immediate(0),
                });
                code.push(retry.clone());
                code.push(Instruction::LoadImmediate {
                    shifted: false,
                    to: value.clone(),
                    value: 1,
                });
                code.push(Instruction::StoreConditional {
                    width,
                    from: value,
                    base: R0,
                    index,
                });
                code.push(retry);
                code.push(Instruction::Fence(Fence::ISync));
            }
            Macro::Unlock(lock) => {
                code.push(Instruction::Fence(Fence::LwSync));
                let address = if lock == R0 {
                    Address::Indexed(R0, lock)
                } else {
                    Address::Displaced(0, lock)
                };
                let from = constant(code, 0)?;
                code.push(Instruction::Store {
                    width,
                    update: false,
                    from,
                    address,
                });
            }
        }
        Ok(())
    }
}

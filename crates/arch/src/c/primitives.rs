//! The calls that C tests may make without a macro: C11's atomics, and the primitives that macro
//! files build on.

use super::expression::{Place, resolve, wrong_count};
use super::statement::{Context, Lowering, Result};
use super::syntax::{Expr, Form, Infix};
use super::types::{CType, Typed};
use crate::ir::{BinOp, LoadKind, MarkKind, Operand, StoreKind};
use litmuskit_format::Syntax;

const ADD: Infix = Infix::Arithmetic(BinOp::Add);

fn exactly<'e, const N: usize>(name: &str, arguments: &'e [Expr]) -> Result<&'e [Expr; N]> {
    arguments
        .try_into()
        .map_err(|_| wrong_count(name, N, arguments))
}

/// The tag of a C11 memory order.
fn order(expr: &Expr, context: Context) -> Result<&'static str> {
    let name = if let Form::Name(name) = &resolve(expr, context).0.form {
        name.as_str()
    } else {
        ""
    };
    Ok(match name {
        "memory_order_relaxed" => "RLX",
        "memory_order_consume" => "CON",
        "memory_order_acquire" => "ACQ",
        "memory_order_release" => "REL",
        "memory_order_acq_rel" => "ACQ_REL",
        "memory_order_seq_cst" => "SC",
        _ => {
            return Err(Syntax::invalid(
                "expected a memory order, such as memory_order_acquire",
            ));
        }
    })
}

/// How a read-modify-write is made into events.
struct Update<'t> {
    read: Vec<&'t str>,
    write: Vec<&'t str>,
    /// The tags of its read when it does not write.
    failed: Vec<&'t str>,
    /// The tag of the fences around it when it does.
    fence: Option<&'t str>,
    kind: StoreKind,
}

impl<'t> Update<'t> {
    fn c11(success: &'t str, failure: &'t str) -> Self {
        let tags = vec![success, "A", "RMW"];
        Self {
            read: tags.clone(),
            write: tags,
            failed: vec![failure, "A"],
            fence: None,
            kind: StoreKind::Fused,
        }
    }

    /// That of a primitive with the given tags. `default` is its ordering if it has none.
    fn tagged(tags: &[&'t str], default: &'t str, literal: bool) -> Self {
        let (read, write, fence) = match tags.first().copied().unwrap_or(default) {
            "mb" => ("once", "once", Some("mb")),
            own @ ("acquire" | "noreturn") => (own, "once", None),
            own @ "release" => ("once", own, None),
            own => (own, own, None),
        };
        let of = |own: &'t str| {
            [
                if literal {
                    tags
                } else {
                    std::slice::from_ref(&own)
                },
                &["RMW"],
            ]
            .concat()
        };
        Self {
            read: of(read),
            write: of(write),
            failed: of("once"),
            fence: fence.filter(|_| !literal),
            kind: StoreKind::Atomic {
                own_read_in_data: true,
            },
        }
    }
}

/// A place in memory.
#[derive(Clone, Copy)]
struct Object(Operand, CType);

impl Lowering<'_, '_> {
    fn object(&mut self, pointer: &Expr, context: Context) -> Result<Object> {
        match self.target(pointer, context)? {
            Place::Memory(address, ty) => Ok(Object(address, ty)),
            Place::Variable(..) => Err(Syntax::invalid(
                "this needs a pointer to shared memory, not to a variable",
            )),
        }
    }

    fn read_atomically(&mut self, Object(address, ty): Object, tags: &[&str]) -> Typed {
        self.load(address, ty, tags, LoadKind::Atomic)
    }

    /// Reads, and writes what `new` makes of that. Gives the old value and the new one.
    fn update(
        &mut self,
        object: Object,
        how: &Update,
        new: impl FnOnce(&mut Self, Typed) -> Typed,
    ) -> [Typed; 2] {
        how.fence.iter().for_each(|&tag| self.ir.fence(&[tag]));
        let old = self.read_atomically(object, &how.read);
        let new = new(self, old).convert(self.ir, object.1);
        self.store(object.0, new, &how.write, how.kind);
        how.fence.iter().for_each(|&tag| self.ir.fence(&[tag]));
        [old, new]
    }

    /// An update that writes only if `old op other` holds, or if it is `weak`, perhaps not even
    /// then. Its events differ from the first, so both cases are tried, and each is kept where the
    /// value read bears it out. `failed` is told of a failure. Gives the old value, and whether it
    /// wrote.
    fn update_if(
        &mut self,
        (object, how): (Object, &Update),
        (op, other, weak): (BinOp, Typed, bool),
        new: impl FnOnce(&mut Self, Typed) -> Typed,
        failed: impl FnOnce(&mut Self, Typed),
    ) -> [Typed; 2] {
        let other = other.convert(self.ir, object.1).operand;
        let ([old, wrote], [success, end]) = (
            [(); 2].map(|()| self.ir.temporary()),
            [(); 2].map(|()| self.ir.fresh_label()),
        );
        let compare = |this: &mut Self, read: Typed, succeeds: bool| {
            let holds = this.ir.binary(op, read.operand, other);
            let as_tried = this.ir.binary(BinOp::Eq, holds, i64::from(succeeds));
            if succeeds || !weak {
                this.ir.assume(as_tried);
            }
            let result = this.ir.binary(BinOp::And, holds, 0);
            let result = this.ir.binary(BinOp::Or, result, i64::from(succeeds));
            this.ir.assign(wrote, result);
            this.ir.assign(old, read.operand);
        };
        let succeeds = self.ir.choose();
        self.ir.local_branch(succeeds, success, None);
        let read = self.read_atomically(object, &how.failed);
        compare(self, read, false);
        failed(self, read);
        self.ir.jump(end);
        self.ir.bind(success);
        self.update(object, how, |this, read| {
            compare(this, read, true);
            new(this, read)
        });
        self.ir.bind(end);
        [
            Typed {
                operand: old.into(),
                ty: object.1,
            },
            Typed::int(wrote),
        ]
    }

    /// Lowers a call of anything but a macro.
    pub(super) fn primitive(
        &mut self,
        name: &str,
        tags: &[&str],
        arguments: &[Expr],
        context: Context,
    ) -> Result<Typed> {
        let literal = self.macros.literal_tags;
        Ok(match name {
            "__load" => self
                .place(&exactly::<1>(name, arguments)?[0], context)
                .map(|place| self.read(place, tags))?,
            "__store" => {
                let [place, value] = exactly(name, arguments)?;
                let (value, place) = self.unsequenced(
                    |this| this.value(value, context),
                    |this| this.place(place, context),
                )?;
                self.write(place, value, tags)
            }
            "__fence" => {
                self.ir.fence(tags);
                Typed::int(0)
            }
            "__xchg" => {
                let [object, value] = exactly(name, arguments)?;
                let (object, value) = (self.object(object, context)?, self.value(value, context)?);
                self.update(object, &Update::tagged(tags, "once", literal), |_, _| value)[0]
            }
            "__cmpxchg" | "__atomic_add_unless" | "atomic_add_unless" => {
                let [object, first, second] = exactly(name, arguments)?;
                let (object, first, second) = (
                    self.object(object, context)?,
                    self.value(first, context)?,
                    self.value(second, context)?,
                );
                let target = (object, &Update::tagged(tags, "mb", literal));
                if name == "__cmpxchg" {
                    self.update_if(target, (BinOp::Eq, first, false), |_, _| second, |_, _| {})[0]
                } else {
                    self.update_if(
                        target,
                        (BinOp::Ne, second, false),
                        |this, old| this.infix(ADD, old, first),
                        |_, _| {},
                    )[1]
                }
            }
            "__atomic_op" | "__atomic_op_return" | "__atomic_fetch_op" => {
                let [object, op, value] = exactly(name, arguments)?;
                let Form::Operator(op) = resolve(op, context).0.form else {
                    return Err(Syntax::invalid(format!(
                        "the second argument of `{name}` must be an operator"
                    )));
                };
                let (object, value) = (self.object(object, context)?, self.value(value, context)?);
                let how = Update::tagged(
                    tags,
                    if name == "__atomic_op" {
                        "noreturn"
                    } else {
                        "once"
                    },
                    literal,
                );
                self.update(object, &how, |this, old| this.infix(op, old, value))
                    [usize::from(name == "__atomic_op_return")]
            }
            "__lock" | "__unlock" | "__trylock" | "__islocked" | "__srcu" => {
                let Object(address, _) =
                    self.object(&exactly::<1>(name, arguments)?[0], context)?;
                self.mark(name, tags, address)
            }
            _ => return self.c11(name, arguments, context),
        })
    }

    /// The events of locks, whose meaning is left to the model.
    fn mark(&mut self, name: &str, tags: &[&str], address: Operand) -> Typed {
        let result = self.ir.temporary();
        let event = |ir: &mut crate::ir::Builder, tags: &[&str], value: i64| {
            let kind = match tags {
                ["LF" | "RL" | "RU"] => MarkKind::Looks,
                ["LKR"] if name == "__lock" => MarkKind::Waits,
                _ => MarkKind::Changes,
            };
            let value = ir.mark(address, tags, value, kind);
            ir.assign(result, value);
        };
        let lock = |ir: &mut crate::ir::Builder| {
            event(ir, &["LKR"], 1);
            ir.mark(address, &["LKW"], 1, MarkKind::Changes);
        };
        match name {
            "__lock" => lock(self.ir),
            "__unlock" => event(self.ir, &["UL"], 0),
            "__srcu" => event(self.ir, tags, 0),
            _ => {
                let succeeds = self.ir.choose();
                if name == "__trylock" {
                    self.ir.when(succeeds, lock, |ir| event(ir, &["LF"], 0));
                } else {
                    self.ir.when(
                        succeeds,
                        |ir| event(ir, &["RL"], 1),
                        |ir| event(ir, &["RU"], 0),
                    );
                }
            }
        }
        Typed::int(result)
    }

    fn c11(&mut self, name: &str, arguments: &[Expr], context: Context) -> Result<Typed> {
        let stem = name
            .strip_suffix("_explicit")
            .unwrap_or(name)
            .strip_prefix("atomic_")
            .unwrap_or_default();
        let (values, orders) = match stem {
            "thread_fence" => (0, 1),
            "load" | "flag_test_and_set" | "flag_clear" => (1, 1),
            "init" | "store" | "exchange" | "fetch_add" | "fetch_sub" | "fetch_and"
            | "fetch_or" | "fetch_xor" => (2, 1),
            "compare_exchange_strong" | "compare_exchange_weak" => (3, 2),
            _ => return Err(Syntax::UnknownMacro(name.into())),
        };
        let wanted = values
            + if name.ends_with("_explicit") || values == 0 {
                orders
            } else {
                0
            };
        if arguments.len() != wanted {
            return Err(wrong_count(name, wanted, arguments));
        }
        let [first, second] = [values, values + 1].map(|index| {
            arguments
                .get(index)
                .map_or(Ok("SC"), |expr| order(expr, context))
        });
        let (first, second) = (first?, second?);
        let is_allowed = match stem {
            "load" => !matches!(first, "REL" | "ACQ_REL"),
            "store" | "flag_clear" => matches!(first, "RLX" | "REL" | "SC"),
            _ => true,
        };
        if !is_allowed {
            return Err(Syntax::invalid(format!(
                "C does not allow this memory order for `{name}`"
            )));
        }
        if values == 0 {
            self.ir.fence(&[first]);
            return Ok(Typed::int(0));
        }
        let object = self.object(&arguments[0], context)?;
        let expected = (values == 3)
            .then(|| self.target(&arguments[1], context))
            .transpose()?;
        let value = if values > 1 {
            self.value(&arguments[values - 1], context)?
        } else {
            Typed::int(i64::from(stem != "flag_clear"))
        };
        let (place, how) = (
            Place::Memory(object.0, object.1),
            &Update::c11(first, second),
        );
        let op = match (stem, expected) {
            (_, Some(expected)) => {
                let test = (
                    BinOp::Eq,
                    self.read(expected, &["NA"]),
                    stem.ends_with("weak"),
                );
                return Ok(self.update_if(
                    (object, how),
                    test,
                    |_, _| value,
                    |this, old| _ = this.write(expected, old, &["NA"]),
                )[1]);
            }
            ("load", _) => return Ok(self.read(place, &[first, "A"])),
            ("init", _) => return Ok(self.write(place, value, &["NA"])),
            ("store" | "flag_clear", _) => return Ok(self.write(place, value, &[first, "A"])),
            ("fetch_add", _) => BinOp::Add,
            ("fetch_sub", _) => BinOp::Sub,
            ("fetch_and", _) => BinOp::And,
            ("fetch_or", _) => BinOp::Or,
            ("fetch_xor", _) => BinOp::Xor,
            _ => return Ok(self.update(object, how, |_, _| value)[0]),
        };
        Ok(self.update(object, how, |this, old| {
            this.infix(Infix::Arithmetic(op), old, value)
        })[0])
    }
}

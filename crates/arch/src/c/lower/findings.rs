//! What the lowering of a test finds out about its text, and a compiler would need to be told.

use super::{LoweredThread, ThreadLowering, library};
use crate::c::predefined::{self, PredefinedType};
use crate::c::types::{CType, Shape};
use crate::ir::{Loc, Operand, Word};
use crate::{Instruction, Test, Type};
use litmuskit_c::syntax::{Expr, Form, NodeId, Unit};
use litmuskit_format::{LineItem, Located, Name, ThreadId};
use std::collections::BTreeSet;

/// An expression whose value is a pointer.
#[derive(Clone, Copy, Debug)]
pub struct PointerExpr {
    /// Which it is.
    pub node: NodeId,
    /// The size that a compiler gives to what it points to, unless that has none.
    pub target_bytes: Option<u32>,
}

/// A variable that is `static` inside a function.
#[derive(Clone, Copy, Debug)]
pub struct StaticLocal {
    /// Its declarator.
    pub declarator: NodeId,
    /// The thread whose copy this is, if it is `_Thread_local`.
    pub thread: Option<ThreadId>,
    /// Where it is.
    pub location: Loc,
}

/// A use of a `const` number that is static. It is a constant here, and need not be one in C.
#[derive(Clone, Copy, Debug)]
pub struct ConstantUse {
    /// The name that is used.
    pub node: NodeId,
    /// The bits of its value.
    pub value: i64,
    /// Its type.
    pub ty: Type,
}

/// A variable that has an integer type in one of a test's threads.
#[derive(Clone, Debug)]
pub struct TypedVariable {
    /// The thread.
    pub thread: ThreadId,
    /// Its name.
    pub name: Name,
    /// The type of its last declaration.
    pub ty: Type,
}

/// Where the text of a test means something else than it would to a compiler.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// Whether sizes and offsets are true. If so, the next two are empty.
    pub has_objects: bool,
    /// The pointers, whose arithmetic is in steps of 8 bytes. One may come several times.
    pub pointers: Vec<PointerExpr>,
    /// The expressions that are followed as pointers, though they are numbers.
    pub followed_numbers: Vec<NodeId>,
    /// The static locals that some thread can come to.
    pub static_locals: Vec<StaticLocal>,
    /// The uses of constants. One may come several times.
    pub constants: Vec<ConstantUse>,
    /// The first call of a primitive of macro files, which no compiler knows.
    pub primitive: Option<Located<Name>>,
    /// The locations that hold string literals.
    pub strings: Vec<Loc>,
    /// The positions, among the unit's functions, of those whose addresses are taken.
    pub function_values: BTreeSet<usize>,
    /// The names that some thread uses as variables where no declaration of them is in scope.
    pub undeclared: BTreeSet<Name>,
    /// The types of the variables that conditions can name.
    pub variables: Vec<TypedVariable>,
}

/// What a type that needs no declaration is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownType {
    /// `_Bool`.
    Bool,
    /// Any other integer type.
    Integer(Type),
    /// A structure of this many bytes, which starts with an `int`. A mutex is one.
    Opaque(u32),
}

impl Findings {
    /// Notes the types of a thread's variables.
    pub(super) fn note_variables(&mut self, thread: ThreadId, lowered: &LoweredThread) {
        for variable in &lowered.code.variables {
            let holder = Operand::Reg(variable.reg);
            if let Some(declared) = lowered.types.iter().find(|own| own.holder == holder) {
                self.variables.push(TypedVariable {
                    thread,
                    name: variable.name.clone(),
                    ty: declared.ty,
                });
            }
        }
    }

    /// The type of that name, if it needs no declaration.
    pub fn known_type(&self, name: &str) -> Option<KnownType> {
        if !predefined::is_type(name) {
            return None;
        }
        if name == "atomic_flag" && self.has_objects {
            return Some(KnownType::Bool);
        }
        match predefined::type_named(name)? {
            PredefinedType::Scalar(ty) if ty.shape == Shape::Bool => Some(KnownType::Bool),
            PredefinedType::Scalar(ty) => ty.number().map(KnownType::Integer),
            PredefinedType::Mutex => Some(KnownType::Opaque(super::resolve::MUTEX_ROOM.size)),
            PredefinedType::Opaque(size) => Some(KnownType::Opaque(size)),
        }
    }
}

/// Whether a function of the library does nothing but evaluate its arguments and return 0.
pub fn is_without_effect(function: &str) -> bool {
    library::WITHOUT_EFFECT.contains(&function)
}

/// The code of a test, if it is in C.
pub fn unit_of(test: &Test) -> Option<&Unit> {
    match &test.threads.iter().flatten().next()?.item {
        LineItem::Instruction(Instruction::C(function)) => Some(&function.unit),
        _ => None,
    }
}

impl ThreadLowering<'_, '_> {
    /// Notes an expression if it is a pointer.
    pub fn note_pointer(&mut self, expr: &Expr, ty: &CType) {
        if self.has_objects() {
            return;
        }
        let Shape::Pointer(target) = &ty.shape else {
            return;
        };
        let room = self.unit.records.room(target).ok();
        self.unit.findings.pointers.push(PointerExpr {
            node: expr.id,
            target_bytes: room.map(|room| room.size),
        });
    }

    /// Notes that an expression has the value of a `const`, if it is only that one's name.
    pub fn note_constant(&mut self, expr: &Expr, word: Word, ty: &CType) {
        if let (Form::Name(_), Word::Int(value), Some(ty)) = (&expr.form, word, ty.number()) {
            let node = expr.id;
            let constant = ConstantUse { node, value, ty };
            self.unit.findings.constants.push(constant);
        }
    }

    /// Notes an expression that is followed, if it is no pointer.
    pub fn note_followed(&mut self, expr: &Expr, ty: &CType) {
        if !self.has_objects() && !ty.is_pointer() {
            self.unit.findings.followed_numbers.push(expr.id);
        }
    }
}

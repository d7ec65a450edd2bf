//! The types and constants of the standard headers and of the kernel, which need no declaration.

use super::tags::MemoryOrder;
use super::types::{CType, Shape};
use crate::Type;
use crate::ir::Width;

/// What a predefined name of a type stands for.
pub(super) enum PredefinedType {
    Scalar(CType),
    Mutex,
    /// A structure of this size, whose members only the library uses.
    Opaque(u32),
}

/// The type of that name, if there is one.
pub(super) fn type_named(name: &str) -> Option<PredefinedType> {
    let atomic_of = name.strip_prefix("atomic_");
    let shape = match atomic_of.unwrap_or(name) {
        "pthread_mutex_t" => return Some(PredefinedType::Mutex),
        "pthread_mutexattr_t" | "pthread_condattr_t" | "pthread_once_t" => {
            return Some(PredefinedType::Opaque(4));
        }
        "pthread_barrier_t" | "sem_t" => return Some(PredefinedType::Opaque(32)),
        "pthread_cond_t" => return Some(PredefinedType::Opaque(48)),
        "pthread_attr_t" | "pthread_rwlock_t" | "FILE" => return Some(PredefinedType::Opaque(56)),
        // These also name functions and variables, or mean a type only after `atomic_`.
        "flag" | "uint" | "ulong" | "llong" | "ullong" | "uchar" | "schar" | "ushort"
        | "long_t"
            if atomic_of.is_none() =>
        {
            return None;
        }
        "bool" => Shape::Bool,
        "memory_order" => CType::integer(Width::Word, false).shape,
        "ssize_t" | "ptrdiff_t" | "intmax_t" | "int_fast16_t" | "int_fast32_t" | "int_fast64_t" => {
            CType::LONG.shape
        }
        "pthread_t" | "uintmax_t" | "uint_fast16_t" | "uint_fast32_t" | "uint_fast64_t" => {
            CType::SIZE.shape
        }
        "int_fast8_t" => CType::integer(Width::Byte, true).shape,
        "uint_fast8_t" => CType::BYTE.shape,
        _ if name.contains("_least") => Shape::Integer(Type::named(&name.replace("_least", ""))?),
        _ => Shape::Integer(Type::named(name)?),
    };
    let mut ty = CType::of(shape);
    // The kernel's `atomic_t` and `atomic_long_t` are no C11 atomics.
    ty.qualifiers.is_atomic = atomic_of.is_some_and(|rest| rest != "t" && rest != "long_t");
    Some(PredefinedType::Scalar(ty))
}

/// Whether a name is a type's without being declared.
pub(super) fn is_type(name: &str) -> bool {
    // Most names are those of variables, and this saves looking them up.
    let may_be_type = name.ends_with("_t")
        || name.starts_with("atomic_")
        || name.ends_with(['8', '6', '2', '4'])
        || matches!(name, "bool" | "memory_order" | "FILE");
    may_be_type && type_named(name).is_some()
}

/// The value of the constant of that name, if there is one.
pub(super) fn constant_named(name: &str) -> Option<i64> {
    match name {
        "NULL" | "false" => Some(0),
        "true" => Some(1),
        _ => Some(MemoryOrder::named(name)? as i64),
    }
}

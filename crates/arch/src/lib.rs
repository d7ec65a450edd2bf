//! Instruction sets: their syntax, meaning, idioms and encoding.

//! The cat model language, compiled to a graph of relation operations.

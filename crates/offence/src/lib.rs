//! Makes litmus tests sequentially consistent.

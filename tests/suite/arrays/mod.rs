//! Making, viewing and writing arrays, and element-wise expressions.

mod elementwise;
mod plain;
mod property;

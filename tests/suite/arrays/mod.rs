//! Making, viewing and writing arrays, and element-wise expressions.

mod auto;
mod elementwise;
mod fusion;
mod making;
mod plain;
mod property;
mod views;
mod writing;

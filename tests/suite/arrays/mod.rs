//! Making, viewing and writing arrays, and element-wise expressions.

mod auto;
mod elementwise;
mod fusion;
mod generic;
mod making;
mod plain;
mod printing;
mod property;
mod reinterpreting;
mod views;
mod writing;

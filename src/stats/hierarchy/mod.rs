//! Statistics of a tree of merges.

pub mod agglomeration;
mod columns;
pub mod cophenetic;
pub mod merges;
pub mod peaks;
mod ward;

//! Statistics of a tree of merges.

pub mod cophenetic;
pub mod merges;

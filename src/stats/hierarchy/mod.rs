//! Statistics of a tree of merges.

pub mod agglomeration;
pub mod cophenetic;
pub mod merges;

//! Statistics of two labelings.

pub mod contingency;
pub mod counting;
pub mod matching;

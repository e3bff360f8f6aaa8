//! Statistics of all the pairs.

pub mod concordance;
pub mod extremes;
pub mod fold;
mod margins;
pub mod pass;
pub mod profile;
pub mod records;
mod selection;
mod slab;
mod values;

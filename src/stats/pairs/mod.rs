//! Statistics of all the pairs.

pub mod concordance;
pub mod extremes;
pub mod fold;
mod margins;
pub mod pass;
pub mod profile;
mod selection;
mod slab;
mod values;

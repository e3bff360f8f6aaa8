//! Statistics of all the pairs.

mod bands;
mod cells;
pub mod concordance;
pub mod extremes;
pub mod fold;
mod grid;
mod levels;
mod margins;
pub mod pass;
pub mod profile;
mod records;
mod refinement;
mod selection;
pub mod sharing;
mod slab;
mod values;

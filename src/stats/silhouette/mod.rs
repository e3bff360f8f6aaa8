//! The ways to a silhouette.

pub mod estimate;
pub mod groups;
pub mod lanes;
pub mod rivals;
mod sketch;
mod tails;
pub mod widths;

//! Statistics of neighbours and density, for clusters of any shape.

pub mod averages;
pub mod cores;
mod lists;
mod nearest;
pub mod neighborhood;
pub mod reachability;
pub mod terrain;
mod valleys;

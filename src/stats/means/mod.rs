//! Statistics about the clusters' means.

mod assignment;
pub mod centers;
pub mod density;
pub mod frame;
pub mod gaussians;
pub mod kmeans;
pub mod mixture;
pub mod moments;
pub mod momentum;
mod nearest;
mod regrouping;
pub mod representatives;
pub mod scatter;
pub mod sparse;
mod stored;
mod sums;
mod totals;
mod transfers;

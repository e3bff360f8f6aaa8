//! Other packages' own conventions, where those differ from the published indices.

mod matrix_links;
mod prim;
mod regions;
mod row_order;
mod statistics;

pub use prim::{Ties, prim};
pub use regions::{Method, center_separation};
pub use statistics::Statistic;

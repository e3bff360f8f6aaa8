//! Proximity graphs, and VAT.

mod forest;
mod lunes;
mod mst;
mod proximity;
mod shadows;
mod ties;
mod triples;
mod vat;

pub use mst::{reachability_edges, spanning_edges, spanning_edges_by};
pub use proximity::{Graph, Proximity, longest_edge};
pub use vat::Vat;

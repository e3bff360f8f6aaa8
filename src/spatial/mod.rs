//! Exact searches that prune: nearest neighbours, closest pairs and farthest pairs.

mod bridges;
mod builder;
mod farthest;
mod links;
mod neighbors;
mod pools;
mod reachable;
mod scan_narrow;
mod scan_wide;
mod search;
mod shortlist;
mod shortlist_narrow;
mod shortlist_wide;
mod tree;
mod trial;
mod union_find;

pub use bridges::{EdgeOrder, Goal, bridges, closest_pairs};
pub use farthest::farthest_pair;
pub use links::{links, links_pay};
pub use neighbors::{Neighbors, nearest_rows};
pub use search::{Groups, Seeker};
pub use tree::{FEW_FEATURES, LEAF, Tree};
pub use union_find::UnionFind;

/// Two rows, or two positions in a [`Tree`], and how far apart they are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub a: u32,
    pub b: u32,
    pub weight: f64,
}

impl Edge {
    /// Heavier than any real edge.
    pub const NONE: Self = Self { a: u32::MAX, b: u32::MAX, weight: f64::INFINITY };

    /// The edge with its lower end first.
    pub fn sorted(a: u32, b: u32, weight: f64) -> Self {
        Self { a: a.min(b), b: a.max(b), weight }
    }

    pub fn exists(&self) -> bool {
        self.a != u32::MAX
    }
}

//! What indices share. All loops over rows and pairs are here or below, none in a formula.

mod clustering;
pub mod curves;
mod external;
mod fuzzy;
mod hierarchy;
pub mod matrices;
mod means;
mod options;
mod pairs;
mod shape;
mod silhouette;
pub mod spectrum;
mod summary;

pub use clustering::{Clustering, Needs, Shared};
pub use external::contingency::{Contingency, PairCounts, Table};
pub use fuzzy::{CMeans, Fuzzy};
pub use hierarchy::agglomeration::{Agglomerated, agglomerate};
pub use hierarchy::cophenetic::cophenetic_correlation;
pub use hierarchy::merges::{Merge, Merges};
pub use hierarchy::peaks::crowds_at_peaks;
pub use means::centers::Centers;
pub use means::density::Densities;
pub use means::frame::Frame;
pub use means::kmeans::KMeans;
pub use means::moments::Moments;
pub use means::representatives::Cdbw;
pub use means::scatter;
pub use options::{Diameter, Options, Owa, Radius, Separation};
pub use pairs::concordance::Concordance;
pub use pairs::fold::Fold;
pub use pairs::sharing::share_pairs;
pub use shape::averages::OrderedAverage;
pub use shape::neighborhood::{Counts, Neighborhood};
pub(crate) use shape::{cores, reachability};
pub use silhouette::widths::{Shortcut, width};
pub use summary::{SecondLook, Summary};

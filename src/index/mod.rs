//! The indices: each is a short formula over [`crate::stats`], and an entry in the catalogue.

mod catalog;
mod copies;
mod crisp;
mod describe;
mod external;
mod fuzzy;
mod hierarchy;
mod score;

pub use catalog::{Best, Cost, Entry, Formula, Kind, Request, Weighting, catalog, unknown};
pub use crisp::dbcv_scores;
pub use describe::{describe, silhouette_samples};
pub use external::{Mean, adjusted_mutual_info, normalized_mutual_info, v_measure};
pub use score::{Cell, Labelings, score_clustering, score_external, score_fuzzy, score_hierarchy};

use crate::error::{Result, undefined};

/// x/0 is infinite, and 0/0 is undefined because of `cause`.
fn ratio(numerator: f64, denominator: f64, cause: &str) -> Result<f64> {
    if numerator == 0.0 && denominator == 0.0 {
        undefined(cause)
    } else {
        Ok(numerator / denominator)
    }
}

/// The usual cause of 0/0.
const IDENTICAL: &str = "all rows are identical";

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn min(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::INFINITY, f64::min)
}

fn max(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::NEG_INFINITY, f64::max)
}

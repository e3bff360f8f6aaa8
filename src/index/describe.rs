//! Figures for each row, and for each cluster.

use super::Labelings;
use super::copies::Merged;
use crate::error::Result;
use crate::stats::{Clustering, Needs};

/// Among counts, a width is often 0 on paper. Rounding must not make that negative.
const ROUNDING: f64 = 1e-13;

pub struct Description {
    pub labels: Vec<i64>,
    /// The label of the cluster that holds the closest row outside each.
    pub nearest: Vec<i64>,
    pub columns: Vec<(&'static str, Vec<f64>)>,
}

/// Of the first labeling.
pub fn silhouette_samples(labelings: &Labelings) -> Result<Vec<f64>> {
    let merged = Merged::new(labelings, Needs::WIDTHS, false)?;
    let of_rows = |c: &Clustering| {
        let widths = checked_widths(c)?;
        Ok(match &merged {
            Some(merged) => merged.firsts.iter().map(|&first| widths[first as usize]).collect(),
            None => widths.to_vec(),
        })
    };
    let widths = labelings.weighted(merged.as_ref()).with_first(Needs::WIDTHS, of_rows);
    widths.map_err(|error| error.naming("silhouette"))
}

/// Of the first labeling.
pub fn describe(labelings: &Labelings) -> Result<Description> {
    let needs = Needs::WIDTHS | Needs::EXTREMES;
    let merged = Merged::new(labelings, needs, false)?;
    let table = labelings.weighted(merged.as_ref()).with_first(needs, describe_clusters);
    table.map_err(|error| error.naming("describe"))
}

fn checked_widths<'c>(c: &'c Clustering) -> Result<&'c [f64]> {
    c.require_counts()?;
    c.require_clusters(2)?;
    c.widths()
}

fn describe_clusters(c: &Clustering) -> Result<Description> {
    let (widths, names) = (checked_widths(c)?, &c.partition.names);
    let bridges = c.nearest_clusters()?;
    let mut columns = vec![
        ("size", c.partition.sizes.clone()),
        ("diameter", c.diameters()?),
        ("gap", bridges.iter().map(|edge| edge.weight).collect()),
        ("silhouette", c.cluster_means(|row| widths[row])),
        ("negative_share", c.cluster_means(|row| f64::from(widths[row] < -ROUNDING))),
    ];
    if c.data()?.is_euclidean() {
        columns.push(("scatter", c.spreads()?.to_vec()));
    }
    let nearest = bridges.iter().map(|edge| names[edge.b as usize]).collect();
    Ok(Description { labels: names.clone(), nearest, columns })
}

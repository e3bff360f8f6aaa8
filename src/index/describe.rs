//! A row of figures for each cluster.

use crate::error::Result;
use crate::stats::Clustering;

pub struct Description {
    pub labels: Vec<i64>,
    /// The label of the cluster that holds the closest row outside each.
    pub nearest: Vec<i64>,
    pub columns: Vec<(&'static str, Vec<f64>)>,
}

pub fn describe(c: &Clustering) -> Result<Description> {
    c.require_counts()?;
    c.require_clusters(2)?;
    let (widths, names) = (c.widths()?, &c.partition.names);
    let bridges = c.nearest_clusters()?;
    let mut columns = vec![
        ("size", c.partition.sizes.clone()),
        ("diameter", c.diameters()?),
        ("gap", bridges.iter().map(|edge| edge.weight).collect()),
        ("silhouette", c.cluster_means(|row| widths[row])),
        ("negative_share", c.cluster_means(|row| f64::from(widths[row] < 0.0))),
    ];
    if c.data()?.is_euclidean() {
        columns.push(("scatter", c.spreads()?.to_vec()));
    }
    let nearest = bridges.iter().map(|edge| names[edge.b as usize]).collect();
    Ok(Description { labels: names.clone(), nearest, columns })
}

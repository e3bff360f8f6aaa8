//! What permetrics' formulas are made of.

use strum::{EnumString, VariantNames};

use crate::error::Result;
use crate::index::Cost;
use crate::runtime::simd::smaller;
use crate::stats::{Centers, Clustering, Fold};

/// Each has a value for each cluster, unless it says not.
#[derive(Clone, Copy, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Statistic {
    Sizes,
    /// The sum of squares about its mean.
    Squares,
    /// The squared distance from its mean to that of all rows.
    Offsets,
    /// The distance from its mean to the nearest other.
    Gaps,
    /// The entries of W.
    Scatter,
    /// For each row, the squared distance to the nearest mean.
    Nearest,
    /// The same among the means of clusters before its own.
    NearestBefore,
    /// The sum of distances from its rows to one another.
    SumsWithin,
    /// The sum of distances from its rows to the rest.
    SumsBetween,
    /// Its score in permetrics' DBCV, or NaN for 0/0.
    Validity,
}

impl Statistic {
    pub fn cost(self) -> Cost {
        match self {
            Self::Sizes | Self::Squares | Self::Offsets | Self::Gaps => Cost::Linear,
            Self::Scatter | Self::Nearest | Self::NearestBefore => Cost::Covariance,
            Self::SumsWithin | Self::SumsBetween | Self::Validity => Cost::Quadratic,
        }
    }

    pub fn of(self, c: &Clustering) -> Result<Vec<f64>> {
        let (moments, clusters) = (c.moments()?, 0..c.k());
        let totals = |values: &[f64]| {
            (0..c.k()).map(|cluster| c.total(values, c.partition.members().span(cluster))).collect()
        };
        Ok(match self {
            Self::Sizes => moments.sizes.clone(),
            Self::Squares => clusters.map(|cluster| moments.cluster_ss(cluster)).collect(),
            Self::Offsets => moments.squared_offsets(),
            Self::Gaps => c.gaps()?.nearest.clone(),
            Self::Scatter => c.within_scatter()?.as_slice().to_vec(),
            Self::Nearest => {
                let least = |_, own, other| smaller(own, other);
                moments.map_own_and_nearest(c.job, c.points()?, &c.partition, &[], least)?
            }
            Self::NearestBefore => {
                let centers = Centers::new(&moments.means, moments.p);
                c.points()?.map(c.job, |rows, out, buffer| {
                    centers.each(
                        moments.frame.read(c.points()?, rows.clone(), buffer)?,
                        |at, all| {
                            let before = &all[..c.partition.codes[rows.start + at] as usize];
                            out[at] = before.iter().copied().fold(f64::INFINITY, smaller);
                        },
                    );
                    Ok(())
                })?
            }
            Self::SumsWithin => totals(&c.profile(Fold::Sum)?.own),
            Self::SumsBetween => totals(&c.profile(Fold::Sum)?.foreign),
            Self::Validity => (c.reachability_by_edge()?.iter())
                .map(|r| if r.separation + r.sparseness > 0.0 { r.score() } else { f64::NAN })
                .collect(),
        })
    }
}

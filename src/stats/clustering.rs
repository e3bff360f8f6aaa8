//! One labeling of a data set, with each statistic computed when a formula first asks for it.

use super::{Cdbw, Concordance, Counts, Densities, Moments, Neighborhood, Options};
use crate::data::{Adjacency, LEFT_OUT, Partition, Points, Row, places};
use crate::distance::Dataset;
use crate::error::{Error, Result, undefined};
use crate::require;
use crate::runtime::simd::sum;
use crate::runtime::{Job, Lazy, tally};
use crate::spatial::Edge;
use crate::stats::matrices::{Factor, Matrix};
use crate::stats::means::centers::Gaps;
use crate::stats::pairs::pass::Pairs;
use crate::stats::pairs::profile::Profile;
use crate::stats::shape::terrain::Terrain;
use crate::stats::silhouette::rivals::Rivals;

bitflags::bitflags! {
    /// What must be known ahead, so that one pass over the pairs serves all the indices of a call.
    #[derive(Clone, Copy, PartialEq)]
    pub struct Needs: u16 {
        const WIDTHS = 1;
        const SUMS = 1 << 1;
        const SQUARES = 1 << 2;
        const HUBERT = 1 << 3;
        /// Each row's farthest neighbour in each cluster.
        const FARTHEST = 1 << 4;
        /// The closest pair, which otherwise takes a search.
        const CLOSEST = 1 << 10;
        /// The largest diameter too.
        const EXTREMES = 1 << 5 | Self::CLOSEST.bits();
        /// There are enough labelings for a spanning tree to beat a search for each.
        const MANY = 1 << 6;
        /// Sums, or farthest neighbours, only within each cluster.
        const OWN_SUMS = 1 << 7;
        const OWN_FARTHEST = 1 << 8;
        /// How far each neighbour is, and so their order, which a user's graph need not give.
        const NEIGHBOR_DISTANCES = 1 << 9;
    }
}

/// What all labelings of one call have in common.
pub struct Shared<'a> {
    pub needs: Needs,
    /// The longest list of neighbours that any index wants.
    pub n_neighbors: usize,
    /// The user's own graph of neighbours.
    pub graph: Option<Adjacency<'a>>,
    ranks: Lazy<Vec<u32>>,
    of_all_rows: OfRows,
}

impl<'a> Shared<'a> {
    pub fn new(needs: Needs, n_neighbors: usize, graph: Option<Adjacency<'a>>) -> Self {
        Self { needs, n_neighbors, graph, ranks: Lazy::default(), of_all_rows: OfRows::default() }
    }

    /// What breaks ties: the order of the coordinates, or without those of the rows.
    pub fn ranks(&self, data: &Dataset) -> Result<&[u32]> {
        Ok(self.ranks.get(|| match data.points() {
            Ok(points) => points.magnitude(data.job).and_then(|_| points.ranks(data.job)),
            Err(_) => Ok(data.rows()),
        })?)
    }
}

/// What depends on which rows are in a cluster, but not on which cluster.
#[derive(Default)]
pub(super) struct OfRows {
    pub neighborhood: Lazy<Neighborhood>,
    pub spanning_tree: Lazy<Vec<Edge>>,
    pub terrain: Lazy<Terrain>,
    pub ridges: Lazy<Vec<f64>>,
}

#[derive(Default)]
pub struct Cache {
    pub moments: Lazy<Moments>,
    pub spreads: Lazy<Vec<f64>>,
    pub overall_spread: Lazy<f64>,
    pub densities: Lazy<Densities>,
    pub silhouette: Lazy<f64>,
    pub within_scatter: Lazy<Matrix>,
    pub cluster_log_dets: Lazy<Vec<Option<f64>>>,
    gaps: Lazy<Gaps>,
    radii: Lazy<Vec<f64>>,
    pub(super) within_factor: Lazy<Factor>,
    pub(super) widths: Lazy<Vec<f64>>,
    pub(super) rivals: Lazy<Option<Rivals>>,
    pub(super) pairs: Lazy<Pairs>,
    /// Set only by a pass that served many labelings.
    pub(super) shared_sums: Lazy<Profile>,
    pub(super) power_sums: Lazy<[f64; 2]>,
    of_kept_rows: OfRows,
    /// By position in the graph of neighbours.
    pub(super) placed_codes: Lazy<Vec<u32>>,
    pub(super) edge_ends: Lazy<Vec<Counts>>,
    pub(super) closest_pair: Lazy<f64>,
    pub(super) largest_diameter: Lazy<f64>,
    pub(super) longest_edges: [Lazy<Vec<f64>>; 3],
    pub(super) concordance: Lazy<Concordance>,
    pub(super) cdbw: Lazy<Cdbw>,
    pub(super) valley: Lazy<f64>,
}

pub struct Clustering<'a, 'd> {
    pub job: &'a Job,
    /// `None` where only a summary of the rows is at hand. What that knows is in the cache.
    pub(super) data: Option<&'a Dataset<'d>>,
    pub partition: Partition<'a>,
    pub options: &'a Options,
    pub shared: &'a Shared<'a>,
    pub cache: Cache,
}

impl<'a, 'd> Clustering<'a, 'd> {
    pub fn new(
        job: &'a Job,
        data: Option<&'a Dataset<'d>>,
        partition: Partition<'a>,
        options: &'a Options,
        shared: &'a Shared<'a>,
    ) -> Self {
        Self { job, data, partition, options, shared, cache: Cache::default() }
    }

    pub fn k(&self) -> usize {
        self.partition.k()
    }

    /// The total weight.
    pub fn n(&self) -> f64 {
        self.partition.size()
    }

    pub fn data(&self) -> Result<&'a Dataset<'d>> {
        self.data.ok_or_else(|| {
            Error::Unsupported("it needs more than a summary holds: covariance=True for the indices of determinants, score_batches for those of distances to the means, or else the rows themselves".into())
        })
    }

    pub(super) fn kept_rows(&self) -> Vec<Row> {
        (0..).zip(&self.partition.codes).filter(|row| *row.1 != LEFT_OUT).map(|row| row.0).collect()
    }

    /// Those rows in the order that breaks ties.
    pub(super) fn ranked_rows(&self) -> Result<Vec<Row>> {
        let ranks = self.shared.ranks(self.data()?)?;
        let mut rows = places(ranks, ranks.len());
        rows.retain(|&row| self.partition.codes[row as usize] != LEFT_OUT);
        Ok(rows)
    }

    /// Labelings that drop no noise share these.
    pub(super) fn of_kept_rows(&self) -> &OfRows {
        if self.partition.drops_noise { &self.cache.of_kept_rows } else { &self.shared.of_all_rows }
    }

    pub fn require_euclidean(&self) -> Result<()> {
        let euclidean = self.data.is_none_or(Dataset::is_euclidean);
        require!(euclidean, "it is only defined for the Euclidean metric, on coordinates");
        Ok(())
    }

    /// Where the least is 2, a cluster for every row is too many as well.
    pub fn require_clusters(&self, least: usize) -> Result<()> {
        let k = self.k();
        let too_many = least > 1 && self.partition.sizes.iter().all(|&size| size == 1.0);
        if k < least || too_many {
            // scikit-learn's words, which its users' code matches.
            return undefined(format!(
                "Number of labels is {k}. Valid values are {least} to n_samples - 1 (inclusive)"
            ));
        }
        Ok(())
    }

    /// For formulas with an n − k or nᵢ − 1 term.
    pub fn require_counts(&self) -> Result<()> {
        let least = self.partition.weights.least();
        require!(
            least >= 1.0,
            "it takes sample_weight as counts, but one is {least}; rescale the weights so that the smallest is 1"
        );
        Ok(())
    }

    pub fn points(&self) -> Result<&'a Points<'a>> {
        self.require_euclidean()?;
        self.data()?.points()
    }

    pub fn moments(&self) -> Result<&Moments> {
        self.cache.moments.get(|| Moments::new(self.job, self.points()?, &self.partition, None))
    }

    /// The distances between the means.
    pub fn gaps(&self) -> Result<&Gaps> {
        self.cache.gaps.get(|| self.moments()?.gaps(self.job))
    }

    /// Each row's distance to its cluster's mean.
    pub fn radii(&self) -> Result<&[f64]> {
        Ok(self
            .cache
            .radii
            .get(|| self.moments()?.radii(self.job, self.points()?, &self.partition))?)
    }

    /// Each cluster's mean distance to its mean.
    pub fn spreads(&self) -> Result<&[f64]> {
        let means = || self.moments()?.spreads(self.job, self.points()?, &self.partition);
        Ok(self.cache.spreads.get(means)?)
    }

    /// The same as the q-th root of the mean q-th power.
    pub fn power_spreads(&self, q: f64) -> Result<Vec<f64>> {
        if q == 1.0 {
            return Ok(self.spreads()?.to_vec());
        }
        if q == 2.0 {
            let moments = self.moments()?;
            return Ok((0..self.k()).map(|c| moments.deviation(c)).collect());
        }
        // Relative to the largest radius, so that no power overflows.
        let (radii, codes, mut largest) =
            (self.radii()?, &self.partition.codes, vec![f64::MIN_POSITIVE; self.k()]);
        for (row, &radius) in radii.iter().enumerate() {
            self.partition
                .of(row)
                .inspect(|&(cluster, _)| largest[cluster] = radius.max(largest[cluster]));
        }
        let means = self.cluster_means(|row| (radii[row] / largest[codes[row] as usize]).powf(q));
        Ok(means
            .into_iter()
            .zip(largest)
            .map(|(mean, largest)| largest * mean.powf(q.recip()))
            .collect())
    }

    /// The mean distance to the mean of all rows.
    pub fn overall_spread(&self) -> Result<f64> {
        let spread = || {
            let spreads =
                self.moments()?.collapsed().spreads(self.job, self.points()?, &self.partition)?;
            Ok(self.mean_over_clusters(&spreads))
        };
        self.cache.overall_spread.get(spread).copied()
    }

    /// `formula(cluster, a, b)` for each row: its distance to its own mean, and to the nearest other.
    pub fn map_mean_distances(
        &self,
        formula: impl Fn(usize, f64, f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let of_squares =
            |cluster, own: f64, nearest: f64| formula(cluster, own.sqrt(), nearest.sqrt());
        self.moments()?.map_own_and_nearest(
            self.job,
            self.points()?,
            &self.partition,
            &[],
            of_squares,
        )
    }

    pub fn densities(&self) -> Result<&Densities> {
        self.cache.densities.get(|| {
            Densities::new(
                self.job,
                self.points()?,
                &self.partition,
                self.moments()?,
                self.radii()?,
            )
        })
    }

    /// Each cluster's weighted mean of a value by row.
    pub fn cluster_means(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let term = |row| {
            self.partition
                .of(row)
                .map_or((0, 0.0), |(cluster, weight)| (cluster, weight * value(row)))
        };
        let sums = tally(self.k().max(1), self.partition.codes.len(), term);
        sums.into_iter().zip(&self.partition.sizes).map(|(sum, size)| sum / size).collect()
    }

    /// The mean over all rows of a value by cluster.
    pub fn mean_over_clusters(&self, values: &[f64]) -> f64 {
        values.iter().zip(&self.partition.sizes).map(|(value, size)| value * size).sum::<f64>()
            / self.n()
    }

    /// The weighted mean of a value by row.
    pub fn mean(&self, values: &[f64]) -> f64 {
        if self.partition.weights.0.is_none() && self.partition.is_whole() {
            return vectorized!(simd => sum(simd, values)) / self.n();
        }
        let term = |row| self.partition.of(row).map_or(0.0, |(_, weight)| weight * values[row]);
        (0..values.len()).map(term).sum::<f64>() / self.n()
    }
}

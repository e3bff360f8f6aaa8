//! The one pass over all pairs that a clustering's indices share.

use super::fold::Fold;
use super::profile::{Link, Profile, profiles};
use crate::data::Row;
use crate::distance::{Accuracy, STRIP, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Bound, forced};
use crate::stats::{Clustering, Needs};

const COVERED: &str = "the entry's needs cover its formula";

pub struct Pairs {
    folds: Vec<(Fold, Profile)>,
    /// For each cluster: the least, over rows outside it, of their largest distance to it.
    pub complete_links: Vec<f64>,
}

impl Pairs {
    fn of(&self, fold: Fold) -> Option<&Profile> {
        self.folds.iter().find(|planned| planned.0 == fold).map(|planned| &planned.1)
    }
}

/// A figure for the pairs within clusters, and for those between two.
#[derive(Clone, Copy)]
pub struct Split {
    pub within: f64,
    pub between: f64,
}

impl Split {
    pub fn total(self) -> f64 {
        self.within + self.between
    }
}

impl Clustering<'_, '_> {
    pub fn pair_counts(&self) -> Split {
        let (n, sizes) = (self.n(), self.partition.sizes.iter());
        Split {
            within: sizes.clone().map(|size| size * (size - 1.0) / 2.0).sum(),
            between: sizes.map(|size| size * (n - size) / 2.0).sum(),
        }
    }

    pub fn pair_sums(&self) -> Result<Split> {
        Ok(self.sums_of(self.profile(Fold::Sum)?))
    }

    fn sums_of(&self, Profile { own, foreign, .. }: &Profile) -> Split {
        Split {
            within: self.total(own, 0..own.len()) / 2.0,
            between: self.total(foreign, 0..own.len()) / 2.0,
        }
    }

    /// The sums of all the distances and of their squares, from one pass. In many dimensions their
    /// variance is so small that the rounding of another pass would swamp it.
    pub fn power_sums(&self) -> Result<[f64; 2]> {
        let sums = || {
            if self.has_squares_from_means()? {
                return Ok([self.pair_sums()?.total(), self.n() * self.moments()?.total_ss()]);
            }
            let pairs = self.pairs()?;
            Ok([Fold::Sum, Fold::Squares]
                .map(|fold| self.sums_of(pairs.of(fold).expect(COVERED)).total()))
        };
        self.cache.power_sums.get(sums).copied()
    }

    /// Doubles round too little for that, so means that are taken anyway can give the squares.
    fn has_squares_from_means(&self) -> Result<bool> {
        Ok(self.shared.needs.contains(Needs::HUBERT) && self.data()?.space()?.has_close_sums())
    }

    pub fn mean_distance_within(&self) -> Result<f64> {
        let own = &self.profile(Fold::Sum)?.own;
        Ok(self.total(own, 0..own.len()) / 2.0 / self.pair_counts().within)
    }

    pub fn mean_distances(&self) -> Result<Split> {
        let (sums, counts) = (self.pair_sums()?, self.pair_counts());
        Ok(Split { within: sums.within / counts.within, between: sums.between / counts.between })
    }

    /// `formula(cluster, a, b)` for each row: its distance to its own medoid, and to the nearest other.
    pub fn map_medoid_distances(
        &self,
        formula: impl Fn(usize, f64, f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let (data, sums) = (self.data()?, &self.profile(Fold::Sum)?.own);
        let medoids =
            (0..self.k()).map(|cluster| self.medoid(cluster, sums)).collect::<Result<Vec<_>>>()?;
        let (space, rows, stride) = (data.space()?, data.rows(), stride(medoids.len()));
        let size = medoids.len() * data.source.p().unwrap_or(0);
        let is_screened = !space.has_exact_tiles() && forced::shortcut(size >= 1000);
        let accuracy = if is_screened { Accuracy::Near } else { Accuracy::Exact };
        let values = self.job.map(rows.chunks((rows.len() / 8).clamp(256, 4096)), |rows| {
            let (mut panel, mut values) = (space.panel(&medoids, accuracy), Vec::new());
            let mut lines = vec![0.0; space.strip_len().next_multiple_of(STRIP) * stride];
            for strip in rows.chunks(space.strip_len()) {
                self.job.check()?;
                panel.fill(strip, &mut lines)?;
                vectorized!(simd => for (&row, line) in strip.iter().zip(lines.chunks_exact_mut(stride)) {
                    let Some((own, _)) = self.partition.of(row as usize) else {
                        values.push(f64::NAN);
                        continue;
                    };
                    let line = &mut line[..medoids.len()];
                    values.push(if is_screened {
                        let exact = |at: usize| space.distance(row, medoids[at]);
                        line[own] = f64::INFINITY;
                        formula(own, exact(own), least_by_screen(simd, line, exact, |distance| panel.limit(distance)))
                    } else {
                        formula(own, line[own], least_but(simd, line, own))
                    });
                });
            }
            Ok(values)
        })?;
        Ok(values.concat())
    }

    /// The row with the least sum of distances to its cluster. Ties go by the coordinates.
    fn medoid(&self, cluster: usize, sums: &[f64]) -> Result<Row> {
        let (members, data) = (self.partition.members(), self.data()?);
        let (rows, sums) = (members.of(cluster), &sums[members.span(cluster)]);
        let near_least = |sums: &[(Row, f64)], error: f64| -> Result<Vec<Row>> {
            let limit = sums.iter().map(|sum| sum.1).fold(f64::INFINITY, f64::min) * (1.0 + error);
            let mut rows: Vec<Row> =
                sums.iter().filter(|sum| sum.1 <= limit).map(|sum| sum.0).collect();
            if rows.len() > 1 {
                let ranks = self.shared.ranks(data)?;
                rows.sort_unstable_by_key(|&row| ranks[row as usize]);
            }
            Ok(rows)
        };
        // Sums from single precision can be that far off, so the close ones are taken again.
        let (space, p) = (data.space()?, data.source.p().unwrap_or(1) as f64);
        let error = if space.has_exact_tiles() { 1e-6 } else { 1e-5 * p.sqrt() };
        let mut best =
            near_least(&rows.iter().copied().zip(sums.iter().copied()).collect::<Vec<_>>(), error)?;
        best.dedup_by(|a, b| space.distance(*a, *b) == 0.0);
        if best.len() > 1 {
            let sum = |row| {
                let mut distances = vec![0.0; rows.len()];
                space.distances(row, rows, &mut distances);
                let weights = rows.iter().map(|&other| self.partition.weights.of(other as usize));
                weights.zip(distances).map(|(weight, distance)| weight * distance).sum()
            };
            best = near_least(&self.job.map(best, |row| Ok((row, sum(row))))?, 1e-13)?;
        }
        Ok(best[0])
    }

    /// The weighted sum of a value by position, as in a [`Profile`].
    pub fn total(&self, values: &[f64], positions: std::ops::Range<usize>) -> f64 {
        let rows = &self.partition.members().rows;
        positions.map(|at| self.partition.weights.of(rows[at] as usize) * values[at]).sum()
    }

    /// A fold that the catalogue entry has declared among its needs.
    pub fn profile(&self, fold: Fold) -> Result<&Profile> {
        Ok(self.planned_profile(fold)?.expect(COVERED))
    }

    pub(crate) fn planned_profile(&self, fold: Fold) -> Result<Option<&Profile>> {
        if let (Fold::Sum, Some(sums)) = (fold, self.cache.shared_sums.peek()) {
            return Ok(Some(sums));
        }
        Ok(self.pairs()?.of(fold))
    }

    pub fn pairs(&self) -> Result<&Pairs> {
        self.cache.pairs.get(|| self.visit_pairs())
    }

    fn visit_pairs(&self) -> Result<Pairs> {
        let (data, mut needs) = (self.data()?, self.shared.needs);
        if self.cache.shared_sums.is_set() {
            needs -= Needs::SUMS | Needs::OWN_SUMS | Needs::HUBERT;
        }
        if self.cache.power_sums.is_set() || self.has_squares_from_means()? {
            needs -= Needs::SQUARES;
        }
        let widths = self.needs_pairs_for_widths();
        let sums = needs.contains(Needs::SUMS) || (widths && self.planned_rivals()?.is_none());
        let visits_all = sums || (data.space()?.favors_passes() && !self.shares_closest_pair());
        // In few dimensions a search finds the extremes faster than the pass can note them.
        let few =
            data.space()?.coordinates().is_some_and(|dense| dense.is_euclidean() && dense.p <= 4);
        let notes = |need| needs.contains(need) && forced::shortcut(!few);
        let closest = visits_all && notes(Needs::CLOSEST);
        let diameters = (visits_all || widths) && notes(Needs::EXTREMES);

        let moments = needs.contains(Needs::HUBERT).then(|| self.moments()).transpose()?;
        let by_gap = |other: usize, first: usize, sums: &[f64]| {
            let Some(moments) = moments else { return 0.0 };
            let (mut squares, mut total, p) = ([0.0; 64], 0.0, moments.p);
            vectorized!(simd => for (first, sums) in (first..).step_by(64).zip(sums.chunks(64)) {
                let squares = &mut squares[..sums.len()];
                squared_distances(simd, p, squares, #[inline(always)] |at| (&moments.means[(first + at) * p..], &moments.means[other * p..]));
                total += sum_of(simd, sums, squares, |sum, square| sum * square.sqrt());
            });
            2.0 * total
        };
        let farthest = needs.contains(Needs::FARTHEST);
        let across = sums || closest || farthest || needs.contains(Needs::SQUARES);
        let complete_links: Vec<Bound> =
            (0..self.k()).filter(|_| farthest).map(|_| Bound::new(f64::INFINITY)).collect();
        let wanted = [
            (
                sums || widths || needs.intersects(Needs::OWN_SUMS | Needs::SQUARES),
                Fold::Sum,
                if moments.is_some() { Link::Total(&by_gap) } else { Link::None },
            ),
            (needs.contains(Needs::SQUARES), Fold::Squares, Link::None),
            (closest, Fold::Min, Link::None),
            (
                diameters || farthest || needs.contains(Needs::OWN_FARTHEST),
                Fold::Max,
                if farthest { Link::Least(&complete_links) } else { Link::None },
            ),
        ];
        let folds: Vec<_> =
            wanted.into_iter().filter(|fold| fold.0).map(|(_, fold, link)| (fold, link)).collect();
        let found = match folds.is_empty() {
            true => Vec::new(),
            false => profiles(data, &self.partition, Accuracy::Sum, &folds, across)?,
        };
        let folds = folds.iter().map(|fold| fold.0).zip(found).collect();
        Ok(Pairs { folds, complete_links: complete_links.iter().map(Bound::get).collect() })
    }
}

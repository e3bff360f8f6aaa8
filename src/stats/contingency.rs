//! The table of two labelings against each other, which all external indices share.

use std::ops::Deref;

use foldhash::HashMap;

use crate::data::{Label, Labels, MAX_ROWS, Weights, extent};
use crate::ensure;
use crate::error::Result;
use crate::runtime::{Job, Lazy, forced, memory, merge_ways, spans, ways};

/// Labels in one block, which stays in the L2 cache between its two readings.
const BLOCK: usize = 1 << 14;

pub struct Table {
    /// (true cluster, predicted cluster, weight) of the cells that are not empty, sorted.
    pub cells: Vec<(u32, u32, f64)>,
    /// The sizes of the true clusters, and of the predicted ones.
    pub sizes: [Vec<f64>; 2],
    pub n: f64,
}

/// A table within a call, for the statistics that take long.
pub struct Contingency<'a> {
    pub job: &'a Job,
    table: &'a Table,
    pub(super) matched: Lazy<f64>,
}

impl Deref for Contingency<'_> {
    type Target = Table;

    fn deref(&self) -> &Table {
        self.table
    }
}

/// Unordered pairs of rows, by which labelings put them together.
#[derive(Clone, Copy)]
pub struct PairCounts {
    pub both: u128,
    pub true_only: u128,
    pub predicted_only: u128,
    pub neither: u128,
}

impl Table {
    pub fn new(
        job: &Job,
        truth: Labels,
        predicted: Labels,
        weights: Option<&[f64]>,
    ) -> Result<Self> {
        let n = truth.len();
        ensure!(
            n == predicted.len(),
            "Found input variables with inconsistent numbers of samples: [{n}, {}]",
            predicted.len()
        );
        ensure!(n <= MAX_ROWS, "there are {n} labels; the limit is {MAX_ROWS}");
        let weights = Weights::new(weights, n)?;
        let counted = match (truth, predicted) {
            _ if weights.0.is_some() || !forced::shortcut(true) => None,
            (Labels::Narrow(a), Labels::Narrow(b)) => count_directly(job, a, b)?,
            (Labels::Narrow(a), Labels::Wide(b)) => count_directly(job, a, b)?,
            (Labels::Wide(a), Labels::Narrow(b)) => count_directly(job, a, b)?,
            (Labels::Wide(a), Labels::Wide(b)) => count_directly(job, a, b)?,
        };
        let counted =
            counted.map_or_else(|| count_by_sorting(job, truth, predicted, weights), Ok)?;
        let (rows, columns, counts): (Vec<i64>, Vec<i64>, Vec<f64>) = counted.into_iter().collect();
        let (rows, columns) = (Labels::Wide(&rows).encode()?, Labels::Wide(&columns).encode()?);
        let mut sizes = [vec![0.0; rows.names.len()], vec![0.0; columns.names.len()]];
        let cells: Vec<_> = rows
            .codes
            .into_iter()
            .zip(columns.codes)
            .zip(counts)
            .map(|((row, column), count)| (row, column, count))
            .collect();
        for &(row, column, count) in &cells {
            sizes[0][row as usize] += count;
            sizes[1][column as usize] += count;
        }
        Ok(Self { n: sizes[0].iter().sum(), cells, sizes })
    }

    /// Whether the two labelings differ only in their names.
    pub fn is_one_to_one(&self) -> bool {
        self.sizes.iter().all(|sizes| sizes.len() == self.cells.len())
    }

    /// Exact, for whole weights.
    pub fn pair_counts(&self) -> PairCounts {
        let pairs = |count: f64| count as u128 * (count as u128).saturating_sub(1) / 2;
        let both: u128 = self.cells.iter().map(|cell| pairs(cell.2)).sum();
        let [truth, predicted] =
            [0, 1].map(|side| self.sizes[side].iter().map(|&size| pairs(size)).sum::<u128>());
        PairCounts {
            both,
            true_only: truth - both,
            predicted_only: predicted - both,
            neither: pairs(self.n) + both - truth - predicted,
        }
    }

    /// Of the true labels (side 0) or the predicted ones (side 1), in nats.
    pub fn entropy(&self, side: usize) -> f64 {
        self.sizes[side]
            .iter()
            .map(|&size| size / self.n * (self.n / size).ln())
            .fold(0.0, |a, b| a + b)
    }

    /// The entropy of one side given the other.
    pub fn conditional_entropy(&self, side: usize) -> f64 {
        let term = |&(row, column, count): &(u32, u32, f64)| {
            count / self.n * (self.sizes[1 - side][[column, row][side] as usize] / count).ln()
        };
        self.cells.iter().map(term).fold(0.0, |a, b| a + b)
    }

    pub fn mutual_information(&self) -> f64 {
        let term = |&(row, column, count): &(u32, u32, f64)| {
            count / self.n
                * (count * self.n / (self.sizes[0][row as usize] * self.sizes[1][column as usize]))
                    .ln()
        };
        self.cells.iter().map(term).fold(0.0, |a, b| a + b).max(0.0)
    }
}

impl<'a> Contingency<'a> {
    pub fn new(job: &'a Job, table: &'a Table) -> Self {
        Self { job, table, matched: Lazy::default() }
    }

    /// The mean of the mutual information over all shuffles of one labeling.
    pub fn expected_information(&self) -> Result<f64> {
        // Clusters of one size contribute alike.
        let [rows, columns] = self.sizes.clone().map(|mut sizes| {
            sizes.sort_unstable_by(f64::total_cmp);
            sizes.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as f64)).collect::<Vec<_>>()
        });
        let logs: Vec<f64> =
            (0..(self.n as usize).min(4096)).map(|count| (count.max(1) as f64).ln()).collect();
        let of_row = |&(a, times): &(f64, f64)| {
            Ok(times
                * columns
                    .iter()
                    .map(|&(b, times)| times * expected_term(a, b, self.n, &logs))
                    .sum::<f64>())
        };
        Ok(self.job.map(&rows, of_row)?.iter().sum::<f64>() / self.n)
    }
}

/// The mean of x log(nx/ab) for a hypergeometric x. Its probabilities are built up by their ratios
/// from the mode outwards, until they no longer matter.
fn expected_term(a: f64, b: f64, n: f64, logs: &[f64]) -> f64 {
    let offset = (n / (a * b)).ln();
    let term = |x: f64| x * (offset + logs.get(x as usize).copied().unwrap_or_else(|| x.ln()));
    let (lowest, highest) = ((a + b - n).max(0.0), a.min(b));
    let mode = ((a + 1.0) * (b + 1.0) / (n + 2.0)).floor().clamp(lowest, highest);
    let (mut total, mut sum) = (1.0, term(mode));
    for step in [1.0, -1.0] {
        let (mut x, mut chance) = (mode, 1.0);
        while chance > 1e-18 && (lowest..=highest).contains(&(x + step)) {
            let low = x.min(x + step);
            let (up, down) = ((a - low) * (b - low), (low + 1.0) * (n - a - b + low + 1.0));
            chance *= if step > 0.0 { up / down } else { down / up };
            x += step;
            (total, sum) = (total + chance, sum + chance * term(x));
        }
    }
    sum / total
}

type Counted = Vec<(i64, i64, f64)>;

/// Counts in a small dense table with one reading of memory, or `None` if the labels lie too
/// far apart for one.
fn count_directly<A: Label, B: Label>(
    job: &Job,
    truth: &[A],
    predicted: &[B],
) -> Result<Option<Counted>> {
    let chunk = truth.len().div_ceil(16).max(4 * BLOCK);
    let parts = job.map(spans(0..truth.len(), chunk), |span| {
        let mut grid = Grid::default();
        for block in spans(span.clone(), BLOCK) {
            let (truth, predicted) = (&truth[block.clone()], &predicted[block]);
            if !grid.cover([extent(truth), extent(predicted)], span.len())? {
                return Ok(None);
            }
            grid.count(truth, predicted);
        }
        grid.flush();
        Ok(Some(grid.cells))
    })?;
    let Some(mut cells) = parts.into_iter().collect::<Option<Vec<_>>>().map(|parts| parts.concat())
    else {
        return Ok(None);
    };
    cells.sort_by_key(|cell| (cell.0, cell.1));
    cells.dedup_by(|cell, kept| {
        let is_same = (cell.0, cell.1) == (kept.0, kept.1);
        kept.2 += if is_same { cell.2 } else { 0.0 };
        is_same
    });
    Ok(Some(cells))
}

/// A dense table that widens as it meets new labels.
#[derive(Default)]
struct Grid {
    /// The lowest and the highest label of each side.
    extents: Option<[(i64, i64); 2]>,
    width: usize,
    /// [`ways`] copies of the table.
    counts: Vec<u32>,
    ways: usize,
    /// What was counted before it last widened.
    cells: Counted,
}

impl Grid {
    /// Widens to take in these extents, unless that is too large a table for so many `rows`.
    fn cover(&mut self, extents: [(i64, i64); 2], rows: usize) -> Result<bool> {
        let old = self.extents.unwrap_or(extents);
        let wider =
            [0, 1].map(|side| (old[side].0.min(extents[side].0), old[side].1.max(extents[side].1)));
        let [height, width] =
            wider.map(|(low, high)| high.abs_diff(low).saturating_add(1) as usize);
        let size = height.saturating_mul(width);
        if size <= 4 * rows && Some(wider) != self.extents {
            memory::probe(size * 4 + size.min(rows) * 128, "the contingency table")?;
            self.flush();
            // Labelings that agree fill few of the cells, so it is the longer side that counts.
            self.ways = if size <= rows { ways(height.max(width), rows) } else { 1 };
            (self.extents, self.width, self.counts) =
                (Some(wider), width, vec![0; size * self.ways]);
        }
        Ok(size <= 4 * rows)
    }

    fn count<A: Label, B: Label>(&mut self, truth: &[A], predicted: &[B]) {
        let ([(top, _), (left, _)], mut places) = (self.extents.unwrap_or_default(), [0_u32; 256]);
        let (width, ways, size) =
            (self.width as u32, self.ways as u32, (self.counts.len() / self.ways) as u32);
        for (truth, predicted) in truth.chunks(places.len()).zip(predicted.chunks(places.len())) {
            vectorized!(_ => for (at, ((place, &a), &b)) in places.iter_mut().zip(truth).zip(predicted).enumerate() {
                *place = (a.into() - top) as u32 * width + (b.into() - left) as u32 + (at as u32 & (ways - 1)) * size;
            });
            places[..truth.len()].iter().for_each(|&place| self.counts[place as usize] += 1);
        }
    }

    fn flush(&mut self) {
        let Some([(top, _), (left, _)]) = self.extents else { return };
        for (row, line) in
            (0..).zip(merge_ways(std::mem::take(&mut self.counts), self.ways).chunks(self.width))
        {
            for (first, counts) in (0..).step_by(16).zip(line.chunks(16)) {
                if counts.iter().fold(0, |any, count| any | count) > 0 {
                    let filled = (first..).zip(counts).filter(|cell| *cell.1 > 0);
                    self.cells.extend(
                        filled.map(|(column, &count)| (top + row, left + column, count.into())),
                    );
                }
            }
        }
    }
}

fn count_by_sorting(
    job: &Job,
    truth: Labels,
    predicted: Labels,
    weights: Weights,
) -> Result<Counted> {
    memory::probe(truth.len().saturating_mul(160), "the working memory")?;
    let (rows, columns) = crate::runtime::join(|| truth.encode(), || predicted.encode());
    let (rows, columns) = (rows?, columns?);
    let mut keys: Vec<u64> = rows
        .codes
        .iter()
        .zip(&columns.codes)
        .map(|(&row, &column)| u64::from(row) << 32 | u64::from(column))
        .collect();
    let mut totals: HashMap<u64, f64> = HashMap::default();
    for (&key, weight) in keys.iter().zip(weights.0.unwrap_or_default()) {
        ensure!(
            weight.fract() == 0.0,
            "external indices count rows, so sample_weight must be whole, not {weight}"
        );
        *totals.entry(key).or_default() += weight;
    }
    job.sort_by(&mut keys, u64::cmp)?;
    let cell = |run: &[u64]| {
        let count = if weights.0.is_some() { totals[&run[0]] } else { run.len() as f64 };
        (rows.names[(run[0] >> 32) as usize], columns.names[run[0] as u32 as usize], count)
    };
    let cells: Counted =
        keys.chunk_by(|a, b| a == b).map(cell).filter(|cell| cell.2 > 0.0).collect();
    ensure!(
        cells.iter().map(|cell| cell.2).sum::<f64>() <= 1e15,
        "sample_weight must sum to at most 1e15"
    );
    Ok(cells)
}

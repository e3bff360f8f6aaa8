//! Counts the rows of each pair of labels.

use std::hint::black_box;

use crate::data::{Label, Labels, MAX_ROWS, Weights, extent};
use crate::ensure;
use crate::error::Result;
use crate::runtime::math::pair_key;
use crate::runtime::{Job, Tally, forced, join, memory, spans, ways};

/// Labels whose places are found together, before they are counted.
const RUN: usize = 64;

/// The row, the column and the weight of each pair of labels that occurs, sorted.
pub type Cells = Vec<(u32, u32, f64)>;

/// Rows and columns rise with the labels, but may skip some numbers.
pub struct Counted {
    pub cells: Cells,
    /// A bound on the columns.
    pub width: usize,
}

/// The lowest and the highest label of each side.
type Extents = [(i64, i64); 2];

fn union(a: Extents, b: Extents) -> Extents {
    [0, 1].map(|side| (a[side].0.min(b[side].0), a[side].1.max(b[side].1)))
}

fn shape(extents: Extents) -> [usize; 2] {
    extents.map(|(low, high)| high.abs_diff(low).saturating_add(1) as usize)
}

pub fn count(job: &Job, truth: Labels, predicted: Labels, weights: Weights) -> Result<Counted> {
    let counted = match (truth, predicted) {
        _ if weights.0.is_some() || !forced::shortcut(true) => None,
        (Labels::Narrow(a), Labels::Narrow(b)) => count_directly(job, a, b)?,
        (Labels::Narrow(a), Labels::Wide(b)) => count_directly(job, a, b)?,
        (Labels::Wide(a), Labels::Narrow(b)) => count_directly(job, a, b)?,
        (Labels::Wide(a), Labels::Wide(b)) => count_directly(job, a, b)?,
    };
    counted.map_or_else(|| count_by_sorting(job, truth, predicted, weights), Ok)
}

/// Counts in a small dense table with one reading of memory, or `None` if the labels lie too
/// far apart for one.
fn count_directly<A: Label, B: Label>(
    job: &Job,
    truth: &[A],
    predicted: &[B],
) -> Result<Option<Counted>> {
    let chunk = truth.len().div_ceil(16).max(1 << 16);
    let parts = job.map(spans(0..truth.len(), chunk), |span| {
        let mut grid = Grid::default();
        let (mut truth, mut predicted) = (&truth[span.clone()], &predicted[span.clone()]);
        let mut ahead = (span.len() / 8).clamp(256, 2048);
        while !truth.is_empty() {
            let len = ahead.min(truth.len());
            if !grid.cover([extent(&truth[..len]), extent(&predicted[..len])], span.len())? {
                return Ok(None);
            }
            let done = grid.count(truth, predicted);
            // It looks further each time, so that sorted labels do not keep widening the table.
            (truth, predicted, ahead) = (&truth[done..], &predicted[done..], 8 * len);
        }
        grid.flush();
        Ok(grid.extents.map(|extents| (extents, grid.cells)))
    })?;
    let Some((extents, parts)) = parts.into_iter().collect::<Option<(Vec<_>, Vec<_>)>>() else {
        return Ok(None);
    };
    let Some(extents) = extents.into_iter().reduce(union) else { return Ok(None) };
    let ([height, width], [top, left]) = (shape(extents), extents.map(|side| side.0 as u32));
    if height.max(width) > (4 * truth.len()).min(MAX_ROWS) {
        return Ok(None);
    }
    let mut cells = memory::concat(parts, "the contingency table")?;
    for cell in &mut cells {
        (cell.0, cell.1) = (cell.0.wrapping_sub(top), cell.1.wrapping_sub(left));
    }
    let key = |cell: &(u32, u32, f64)| pair_key(cell.0, cell.1);
    if cells.is_sorted_by(|a, b| key(a) < key(b)) {
        return Ok(Some(Counted { cells, width }));
    }
    cells.sort_by_key(key);
    cells.dedup_by(|cell, kept| {
        let is_same = (cell.0, cell.1) == (kept.0, kept.1);
        kept.2 += if is_same { cell.2 } else { 0.0 };
        is_same
    });
    Ok(Some(Counted { cells, width }))
}

/// A dense table that widens as it meets new labels.
#[derive(Default)]
struct Grid {
    extents: Option<Extents>,
    width: usize,
    counts: Tally<u32>,
    /// What was counted before it last widened, by the labels' low bits.
    cells: Cells,
}

impl Grid {
    /// Widens to take in these extents, unless that is too large a table for so many `rows`.
    fn cover(&mut self, extents: Extents, rows: usize) -> Result<bool> {
        let wider = union(self.extents.unwrap_or(extents), extents);
        let [height, width] = shape(wider);
        let size = height.saturating_mul(width);
        if size <= 4 * rows && Some(wider) != self.extents {
            memory::probe(size * 4 + size.min(rows) * 128, "the contingency table")?;
            self.flush();
            // Labelings that agree fill few of the cells, so it is the longer side that counts.
            let ways = ways(height.max(width), rows).min(1 << (rows / (2 * size)).max(1).ilog2());
            (self.extents, self.width, self.counts) =
                (Some(wider), width, Tally::with_ways(size, ways));
        }
        Ok(size <= 4 * rows)
    }

    /// Counts up to the first run with a label that it does not cover, and returns how many.
    fn count<A: Label, B: Label>(&mut self, truth: &[A], predicted: &[B]) -> usize {
        let [(top, bottom), (left, right)] = self.extents.unwrap_or_default();
        let shape = [top, left, bottom - top, right - left];
        vectorized!(_ => {
            // Captured values would be read again after each store, one at a time.
            let (shape, mut counts, mut places) = (shape, std::mem::take(&mut self.counts), [0; RUN]);
            let ((runs, rest), (others, other_rest)) = (truth.as_chunks::<RUN>(), predicted.as_chunks::<RUN>());
            let mut done = 0;
            while done < runs.len() && add_run(&runs[done], &others[done], shape, &mut places, &mut counts) {
                done += 1;
            }
            let is_whole = done == runs.len() && add_run(rest, other_rest, shape, &mut places, &mut counts);
            self.counts = counts;
            if is_whole { truth.len() } else { done * RUN }
        })
    }

    fn flush(&mut self) {
        let Some([(top, _), (left, _)]) = self.extents else { return };
        let counts = std::mem::take(&mut self.counts).into_sums();
        self.cells.reserve(counts.len().min(256));
        for (row, line) in (0..).zip(counts.chunks(self.width)) {
            for (first, counts) in (0..).step_by(16).zip(line.chunks(16)) {
                if counts.iter().fold(0, |any, count| any | count) > 0 {
                    let filled = (first..).zip(counts).filter(|cell| *cell.1 > 0);
                    self.cells.extend(filled.map(|(column, &count)| {
                        ((top + row) as u32, (left + column) as u32, count.into())
                    }));
                }
            }
        }
    }
}

/// Counts a run of labels, unless one lies outside the table.
#[inline(always)]
fn add_run<A: Label, B: Label>(
    truth: &[A],
    predicted: &[B],
    [top, left, last_row, last_column]: [i64; 4],
    places: &mut [u64; RUN],
    counts: &mut Tally<u32>,
) -> bool {
    // A sign bit is set once a label lies outside. That is quicker than comparing.
    let (mut signs, width) = (0, u64::from(last_column as u32 + 1));
    for ((place, &a), &b) in places.iter_mut().zip(truth).zip(predicted) {
        let (row, column) = (a.into().wrapping_sub(top), b.into().wrapping_sub(left));
        signs |= row | column | last_row.wrapping_sub(row) | last_column.wrapping_sub(column);
        *place = (u64::from(row as u32) * width).wrapping_add(column as u64);
    }
    if signs >= 0 {
        // From memory: taking them out of their vectors one by one is slower.
        let places = &black_box(places)[..truth.len()];
        counts.add(places.len(), |at| (places[at] as usize, 1));
    }
    signs >= 0
}

fn count_by_sorting(
    job: &Job,
    truth: Labels,
    predicted: Labels,
    weights: Weights,
) -> Result<Counted> {
    memory::probe(truth.len().saturating_mul(160), "the working memory")?;
    let (rows, columns) = join(|| truth.encode(job), || predicted.encode(job));
    let (rows, columns) = (rows?, columns?);
    let keys = (rows.codes.iter().zip(&columns.codes)).map(|(&row, &column)| pair_key(row, column));
    let cell = |key: u64, count: f64| ((key >> 32) as u32, key as u32, count);
    let width = columns.names.len();
    let Some(weights) = weights.0 else {
        let mut keys: Vec<u64> = keys.collect();
        job.sort_by(&mut keys, u64::cmp)?;
        let cells = keys.chunk_by(u64::eq).map(|run| cell(run[0], run.len() as f64)).collect();
        return Ok(Counted { cells, width });
    };
    for weight in weights {
        ensure!(
            weight.fract() == 0.0,
            "external indices count rows, so sample_weight must be whole, not {weight}"
        );
    }
    let mut entries: Vec<(u64, f64)> =
        keys.zip(weights.iter().copied()).filter(|entry| entry.1 > 0.0).collect();
    job.sort_by(&mut entries, |a, b| a.0.cmp(&b.0))?;
    let runs = entries.chunk_by(|a, b| a.0 == b.0);
    let cells: Cells =
        runs.map(|run| cell(run[0].0, run.iter().map(|entry| entry.1).sum())).collect();
    ensure!(
        cells.iter().map(|cell| cell.2).sum::<f64>() <= 1e15,
        "sample_weight must sum to at most 1e15"
    );
    Ok(Counted { cells, width })
}

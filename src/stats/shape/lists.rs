//! Lists of neighbours, and how they are read from a user's graph.

use std::ops::Range;

use fearless_simd::u32x16;

use crate::data::{Adjacency, LEFT_OUT, Partition, Row};
use crate::distance::{Dataset, Space};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{memory, spans, tabulate};
use crate::spatial::Neighbors;

/// About so many rows, and so many of the entries of each, show what a graph's entries are.
const SAMPLE: usize = 64;
/// Up to this length, comparing all pairs of a list is quicker than sorting it.
const SHORT: usize = 64;
/// The rows in a vector.
const WINDOW: usize = 16;

/// Each row's neighbours. If they have distances, the nearest come first.
pub struct Lists {
    pub spans: Vec<Range<usize>>,
    pub others: Vec<u32>,
    pub distances: Vec<f64>,
}

impl Lists {
    pub fn found(Neighbors { k, others, distances }: Neighbors, n: usize) -> Self {
        Self { spans: tabulate(n, |at| at * k..(at + 1) * k), others, distances }
    }

    /// The stored entries between the rows that are not left out. Each list stays where it starts
    /// in the graph, so that threads need not wait for each other's lengths.
    pub fn given(
        graph: Adjacency,
        data: &Dataset,
        partition: &Partition,
        with_distances: bool,
    ) -> Result<Self> {
        let (n, len) = (graph.n(), graph.columns.len());
        data.job.map(chunks(n), |rows| graph.check(rows))?;
        let is_measured = with_distances && !holds_distances(graph, data)?;
        let space = is_measured.then(|| data.space()).transpose()?;
        let mut lists = Self {
            spans: tabulate(n, |row| graph.span(row..row + 1)),
            others: memory::zeroed(len, "the neighbours")?,
            distances: memory::zeroed(usize::from(with_distances) * len, "the neighbours")?,
        };
        let mut rest = (&mut lists.spans[..], &mut lists.others[..], &mut lists.distances[..]);
        let parts = chunks(n).map(|rows| {
            let len = graph.span(rows.clone()).len();
            let spans = rest.0.split_off_mut(..rows.len()).unwrap_or_default();
            let others = rest.1.split_off_mut(..len).unwrap_or_default();
            (rows, spans, others, rest.2.split_off_mut(..len).unwrap_or_default())
        });
        let is_kept = |row: usize| !partition.drops_noise || partition.codes[row] != LEFT_OUT;
        data.job.map(parts, |(rows, spans, others, distances)| {
            let (first, mut list) = (graph.span(rows.clone()).start, Vec::new());
            for (row, span) in rows.zip(spans) {
                let (stored, start) = (&graph.columns[span.clone()], span.start - first);
                let is_clean = is_clean(graph.columns, span.clone(), row as Row);
                if is_clean && !with_distances && !partition.drops_noise {
                    others[start..][..stored.len()].copy_from_slice(stored);
                    continue;
                }
                list.clear();
                list.extend(
                    graph.others(row).filter(|entry| is_kept(row) && is_kept(entry.0 as usize)),
                );
                if !is_clean {
                    add_repeats(&mut list);
                }
                span.end = span.start + list.len();
                let own = start..start + list.len();
                let distances = distances.get_mut(own.clone()).filter(|_| with_distances);
                write((row as Row, &mut list), space, &mut others[own], distances)?;
            }
            Ok(())
        })?;
        Ok(lists)
    }
}

/// The rows of one task.
pub fn chunks(n: usize) -> impl Iterator<Item = Range<usize>> {
    spans(0..n, (n / 64).max(512))
}

/// Whether a `span` of the values holds the one that is wanted. It compares whole vectors, since
/// where a search would end is unpredictable.
#[inline(always)]
pub fn holds<S: Simd>(simd: S, values: &[u32], span: Range<usize>, wanted: u32) -> bool {
    let (mut start, mut found) = (span.start, false);
    while start < span.end {
        let Some(window) = values.get(start..start + WINDOW) else {
            return found || values[start..span.end].contains(&wanted);
        };
        let equal = u32x16::from_slice(simd, window).simd_eq(wanted).to_bitmask();
        found |= is_among_first(equal, span.end - start);
        start += WINDOW;
    }
    found
}

/// Whether a list has neither its own `row` nor a column twice. It may deny that of a long one, or
/// of the last.
fn is_clean(columns: &[Row], span: Range<usize>, row: Row) -> bool {
    let list = &columns[span.clone()];
    if list.len() > SHORT || span.end + WINDOW > columns.len() {
        return list.is_sorted_by(|a, b| a < b) && !list.contains(&row);
    }
    vectorized!(simd => {
        let ([zero, one], mut is_clean) = ([0, 1].map(#[inline(always)] |count| u32x16::splat(simd, count)), true);
        for start in span.clone().step_by(WINDOW) {
            let window = u32x16::from_slice(simd, &columns[start..start + WINDOW]);
            let mut counts = window.simd_eq(row).select(one, zero);
            for &column in list {
                counts += window.simd_eq(column).select(one, zero);
            }
            is_clean &= !is_among_first(counts.simd_gt(one).to_bitmask(), span.end - start);
        }
        is_clean
    })
}

#[inline(always)]
fn is_among_first(lanes: u64, count: usize) -> bool {
    (lanes.trailing_zeros() as usize) < count.min(WINDOW)
}

/// As SciPy does.
fn add_repeats(list: &mut Vec<(Row, f64)>) {
    list.sort_by_key(|entry| entry.0);
    list.dedup_by(|later, first| {
        let is_repeat = later.0 == first.0;
        first.1 += if is_repeat { later.1 } else { 0.0 };
        is_repeat
    });
}

/// Writes out a row's list, with the distances of a `space` if there is one. Ties go by the rows.
fn write(
    (row, list): (Row, &mut [(Row, f64)]),
    space: Option<&dyn Space>,
    others: &mut [Row],
    distances: Option<&mut [f64]>,
) -> Result<()> {
    if let Some(distances) = distances {
        if let Some(space) = space {
            others.iter_mut().zip(&*list).for_each(|(other, entry)| *other = entry.0);
            space.distances(row, others, distances);
            space.check()?;
            list.iter_mut().zip(&*distances).for_each(|(entry, &distance)| entry.1 = distance);
        }
        list.sort_unstable_by_key(|entry| {
            u128::from(entry.1.abs().to_bits()) << 32 | u128::from(entry.0)
        });
        distances.iter_mut().zip(&*list).for_each(|(distance, entry)| *distance = entry.1);
    }
    others.iter_mut().zip(&*list).for_each(|(other, entry)| *other = entry.0);
    Ok(())
}

/// In scikit-learn's graphs of ones and UMAP's affinities, each row's largest entry is 1. Other
/// affinities clearly fall as the distances rise; distances among other coordinates do not.
fn holds_distances(graph: Adjacency, data: &Dataset) -> Result<bool> {
    let largest = |row| graph.others(row).map(|entry| entry.1).reduce(larger);
    if (0..graph.n()).filter_map(largest).all(|entry| (entry - 1.0).abs() < 1e-6) {
        return Ok(false);
    }
    let (space, mut rising, mut falling) = (data.space()?, 0, 0);
    for row in (0..graph.n()).step_by(graph.n().div_ceil(SAMPLE)) {
        let (others, entries): (Vec<Row>, Vec<f64>) = graph.others(row).take(SAMPLE).unzip();
        let mut distances = vec![0.0; others.len()];
        space.distances(row as Row, &others, &mut distances);
        for (a, b) in (0..others.len()).flat_map(|a| (0..others.len()).map(move |b| (a, b))) {
            rising += usize::from(distances[a] < distances[b] && entries[a] < entries[b]);
            falling += usize::from(distances[a] < distances[b] && entries[a] > entries[b]);
        }
    }
    space.check()?;
    Ok(2 * falling <= 3 * rising + SAMPLE)
}

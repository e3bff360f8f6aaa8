//! CDbw's terms, from a few representatives on the border of each cluster.

use crate::data::Row;
use crate::distance::Space;
use crate::error::{Result, undefined};
use crate::runtime::simd::*;
use crate::runtime::{add_up, forced};
use crate::stats::{Centers, Clustering};

/// How far the representatives are moved towards the mean to probe a cluster's inside.
const SHRINK: [f64; LANES] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8];
/// Rows of one cluster that a thread takes at a time.
const CHUNK: usize = 1 << 13;
/// Rows whose distances are asked for together.
const BUNCH: usize = 64;
/// Distances that are equal on paper, as in a cluster of two, must tie despite rounding.
const TIED: f64 = 1.0 - 1e-12;

#[derive(Clone, Copy)]
pub struct Cdbw {
    pub cohesion: f64,
    pub compactness: f64,
    pub separation: f64,
}

/// What one cluster finds among its own rows.
struct Findings {
    /// For each of [`SHRINK`], the mean share of its rows near a representative.
    inside: [f64; SHRINK.len()],
    /// The least mean length of the pairs of representatives that face another cluster.
    gap: f64,
    /// Its rows' part of the density between it and another cluster, where that is not zero.
    between: Vec<(usize, f64)>,
}

impl Clustering<'_, '_> {
    pub fn cdbw(&self) -> Result<Cdbw> {
        self.cache.cdbw.get(|| self.measure_cdbw()).copied()
    }

    fn measure_cdbw(&self) -> Result<Cdbw> {
        let (moments, k) = (self.moments()?, self.k());
        let deviation =
            |c: usize| (moments.cluster_ss(c) / (moments.sizes[c] - 1.0).max(1.0)).sqrt();
        let deviations: Vec<f64> = (0..k).map(deviation).collect();
        let typical = deviations.iter().sum::<f64>() / k as f64;
        if typical == 0.0 {
            return undefined("every cluster is a single point");
        }
        let (radii, ranks) = (self.radii()?, self.shared.ranks(self.data()?)?);
        let borders = self.job.map(0..k, |cluster| self.representatives(cluster, radii, ranks))?;
        let all = Centers::new(&borders.concat(), moments.p);
        let findings = self
            .job
            .map(0..k, |cluster| self.probe(cluster, &borders, &all, &deviations, typical))?;

        // The lists are sorted and `own` rises, so each is read once for the other halves.
        let (mut densest, mut unread) =
            (vec![0.0; k], Vec::from_iter(findings.iter().map(|found| &found.between[..])));
        for (own, found) in findings.iter().enumerate() {
            for &(other, density) in &found.between {
                let theirs = &mut unread[other];
                *theirs = &theirs[theirs.iter().take_while(|part| part.0 < own).count()..];
                let density = density
                    + theirs.first().filter(|part| part.0 == own).map_or(0.0, |part| part.1);
                (densest[own], densest[other]) =
                    (larger(densest[own], density), larger(densest[other], density));
            }
        }
        let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / k as f64;
        let separation = mean(&mut findings.iter().map(|found| found.gap))
            / (1.0 + mean(&mut densest.into_iter()));
        let inside: Vec<f64> = (0..SHRINK.len())
            .map(|s| mean(&mut findings.iter().map(|found| found.inside[s])) / typical)
            .collect();
        let compactness = inside.iter().sum::<f64>() / inside.len() as f64;
        let change = inside.array_windows().map(|[a, b]| (b - a).abs()).sum::<f64>()
            / (inside.len() - 1) as f64;
        Ok(Cdbw { cohesion: compactness / (1.0 + change), compactness, separation })
    }

    /// The row farthest from the mean, then each time that farthest from those taken. They come
    /// back as coordinates in the moments' frame, in the order that breaks ties.
    fn representatives(&self, cluster: usize, radii: &[f64], ranks: &[u32]) -> Result<Vec<f64>> {
        let (data, rows) = (self.data()?, self.partition.members().of(cluster));
        let (space, mut buffer) = (data.space()?, Vec::new());
        let first_at = |distances: &[f64], farthest: f64| {
            let (mut tied, range) = (Vec::new(), farthest * TIED..=farthest);
            vectorized!(simd => each_within(simd, distances, &range, |at, _| tied.push(rows[at])));
            tied.into_iter().min_by_key(|&row| ranks[row as usize])
        };
        let mut squares: Vec<f64> = rows.iter().map(|&row| radii[row as usize]).collect();
        let mut taken =
            Vec::from_iter(first_at(&squares, vectorized!(simd => greatest(simd, &squares))));
        // Short rows take less time to measure than to pick out.
        let is_lazy = forced::shortcut(rows.len() > 2 * BUNCH && data.points()?.p > 2 * LANES);
        let mut met = vec![0; rows.len()];
        squares.fill(f64::INFINITY);
        while taken.len() < self.options.n_representatives {
            let chunks =
                rows.chunks(CHUNK).zip(squares.chunks_mut(CHUNK).zip(met.chunks_mut(CHUNK)));
            let each = self.job.map(chunks, |(rows, (squares, met))| {
                Ok(match is_lazy {
                    true => lower_largest(space, &taken, rows, squares, met),
                    false => lower_all(space, taken[taken.len() - 1], rows, squares),
                })
            })?;
            match each.into_iter().fold(0.0, larger) {
                0.0 => break,
                farthest => taken.extend(first_at(&squares, farthest)),
            }
        }
        taken.sort_unstable_by_key(|&row| ranks[row as usize]);
        let border = self.moments()?.frame.gather(data.points()?, &taken, &mut buffer);
        Ok(border.to_vec())
    }

    fn probe(
        &self,
        own: usize,
        borders: &[Vec<f64>],
        all: &Centers,
        deviations: &[f64],
        typical: f64,
    ) -> Result<Findings> {
        let (moments, points) = (self.moments()?, self.data()?.points()?);
        let (p, sizes, count) = (moments.p, &moments.sizes, borders[own].len() / moments.p);
        // The representatives, and then the centres of balls between this cluster and others.
        let (mut places, mut limits) = (borders[own].clone(), Vec::new());
        let mut squares = Vec::new();
        all.each(&borders[own], |_, line| squares.extend_from_slice(line));
        let (width, mut first, mut gap) = (squares.len() / count, 0, f64::INFINITY);
        let (rows, radii) = (self.partition.members().of(own), self.radii()?);
        let outermost = rows.iter().map(|&row| radii[row as usize]).fold(0.0, larger);
        let (mut midpoints, mut facing) = (Vec::new(), Vec::new());
        for (other, border) in borders.iter().enumerate() {
            let columns = first..first + border.len() / p;
            first = columns.end;
            if other == own {
                continue;
            }
            let square = |a: usize, b: usize| squares[a * width + columns.start + b];
            let pairs = (0..count).map(|a| (a, first_least(columns.len(), |b| square(a, b))));
            facing.clear();
            facing.extend(pairs.filter(|&(a, b)| first_least(count, |a| square(a, b)) == a));
            let length = |&(a, b): &(usize, usize)| square(a, b).sqrt() / facing.len() as f64;
            gap = gap.min(facing.iter().map(length).sum());
            let radius = (deviations[own] + deviations[other]) / 2.0;
            for pair in facing.iter().filter(|_| radius > 0.0) {
                let (start, ends) = (
                    places.len(),
                    borders[own][pair.0 * p..][..p].iter().zip(&border[pair.1 * p..]),
                );
                let offset = vectorized!(simd => {
                    places.extend(ends.map(|(a, b)| (a + b) / 2.0));
                    squared_distance(simd, &places[start..], moments.mean(own))
                });
                if offset > (outermost + radius).powi(2) * (1.0 + 1e-9) {
                    places.truncate(start);
                } else {
                    limits.push(radius * radius);
                    midpoints
                        .push((other, length(pair) / (2.0 * radius * (sizes[own] + sizes[other]))));
                }
            }
        }

        let places = Centers::new(&places, p);
        let reaches = borders[own]
            .chunks(p)
            .map(|end| vectorized!(simd => squared_distance(simd, end, moments.mean(own))));
        let reaches: Vec<f64> = reaches.collect();
        // The weight in the balls at each shrinking, and then that in each ball between clusters.
        let weigh = |rows: &[Row]| {
            let (mut totals, mut buffer) = (vec![0.0; LANES + limits.len()], Vec::new());
            let (inside, counts) = totals.split_at_mut(LANES);
            for rows in rows.chunks(points.block_len()) {
                self.job.check()?;
                let block = moments.frame.gather(points, rows, &mut buffer);
                vectorized!(simd => {
                    let (shrink, zero, mut sums) = (load(simd, &SHRINK), f64x8::splat(simd, 0.0), load(simd, inside));
                    places.each(block, #[inline(always)] |at, squares| {
                        let (weight, radius) = (self.partition.weights.of(rows[at] as usize), radii[rows[at] as usize]);
                        // Stewart's theorem gives the distance to each point from a representative to the mean.
                        for (&square, &reach) in squares.iter().zip(&reaches) {
                            let to_shrunk = shrink * (radius * radius) + (-shrink + 1.0) * (-shrink * reach + square);
                            sums += to_shrunk.simd_le(typical * typical).select(f64x8::splat(simd, weight), zero);
                        }
                        for ((count, square), limit) in counts.iter_mut().zip(&squares[count..]).zip(&limits) {
                            *count += if square <= limit { weight } else { 0.0 };
                        }
                    });
                    store(sums, inside);
                });
            }
            Ok(totals)
        };
        let totals = add_up(self.job.map(rows.chunks(CHUNK), weigh)?);
        let inside = std::array::from_fn(|at| totals[at] / (count as f64 * sizes[own]));
        let parts = midpoints.into_iter().zip(&totals[LANES..]).filter(|found| *found.1 > 0.0);
        let parts: Vec<_> = parts.map(|((other, factor), count)| (other, factor * count)).collect();
        let between = parts
            .chunk_by(|a, b| a.0 == b.0)
            .map(|run| (run[0].0, run.iter().map(|part| part.1).sum()));
        Ok(Findings { inside, gap, between: between.collect() })
    }
}

/// Lowers the `squares` of some rows to their distances from another, and returns the largest.
fn lower_all(space: &dyn Space, other: Row, rows: &[Row], squares: &mut [f64]) -> f64 {
    let mut totals = [0.0; BUNCH];
    vectorized!(simd => {
        for (rows, squares) in rows.chunks(BUNCH).zip(squares.chunks_mut(BUNCH)) {
            space.prefetch(rows);
            space.totals(other, rows, &mut totals);
            squares.iter_mut().zip(totals).for_each(|(square, total)| *square = smaller(*square, total));
        }
        greatest(simd, squares)
    })
}

/// The same for all that are `taken`, but only as long as a square could be the largest. Each row
/// counts those that it has `met`.
fn lower_largest(
    space: &dyn Space,
    taken: &[Row],
    rows: &[Row],
    squares: &mut [f64],
    met: &mut [u32],
) -> f64 {
    let (mut best, mut asked, mut totals) = (0.0, [0; BUNCH], [0.0; BUNCH]);
    let bunches = rows.chunks(BUNCH).zip(squares.chunks_mut(BUNCH).zip(met.chunks_mut(BUNCH)));
    vectorized!(simd => for (rows, (squares, met)) in bunches {
        let open = best * TIED..=f64::INFINITY;
        let oldest = set_bits(within(simd, squares, &open)).map(|at| met[at]).min();
        for number in oldest.unwrap_or(u32::MAX)..taken.len() as u32 {
            let is_next = met.iter().rev().fold(0, |bits, &met| 2 * bits + u64::from(met == number));
            let due = within(simd, squares, &open) & is_next;
            set_bits(due).zip(&mut asked).for_each(|(at, row)| *row = rows[at]);
            let asked = &asked[..due.count_ones() as usize];
            space.prefetch(asked);
            space.totals(taken[number as usize], asked, &mut totals);
            for (at, &total) in set_bits(due).zip(&totals) {
                (squares[at], met[at]) = (smaller(squares[at], total), number + 1);
            }
        }
        best = larger(best, greatest(simd, squares));
    });
    best
}

/// The first place at which `value` is least.
fn first_least(len: usize, value: impl Fn(usize) -> f64) -> usize {
    let lower = |best: (usize, f64), at| {
        std::hint::select_unpredictable(value(at) < best.1, (at, value(at)), best)
    };
    (1..len).fold((0, value(0)), lower).0
}

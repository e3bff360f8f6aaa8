//! Each row's distances to its own cluster's mean, and to the nearest other.

use super::sparse::SparseRows;
use crate::data::{Block, Partition, Points, Real, Row};
use crate::distance::{Accuracy, Coordinates, RoundedColumns, Rounder, STRIP, stride};
use crate::error::Result;
use crate::runtime::simd::*;
use crate::runtime::{Job, forced};
use crate::stats::{Centers, Frame, Moments};

/// With fewer means, rounding a row costs more than the screen saves.
const LEAST_SCREENED: usize = 20;

/// The means, ready to be compared with many rows.
enum Packed {
    Whole(Centers),
    /// As a screen, which leaves a few of them to be measured.
    Rounded(Rounder, RoundedColumns),
}

impl Moments {
    /// `formula(cluster, own, other)` for each row: its squared distance to its own mean and to
    /// the nearest other, each with that cluster's `offset` added. NaN if it is left out.
    pub fn map_own_and_nearest(
        &self,
        job: &Job,
        points: &Points,
        partition: &Partition,
        offsets: &[f64],
        formula: impl Fn(usize, f64, f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        // Only a silhouette has rows without a direction, which are equally far from all but their
        // own copies. This is their width.
        let of_blank = |row: usize, cluster: usize| {
            (partition.weights.of(row) - 1.0) / larger(self.sizes[cluster] - 1.0, f64::MIN_POSITIVE)
        };
        if let Some(sparse) = SparseRows::new(job, points, &self.frame)? {
            let starts = sparse.starts(self);
            let value = |row: usize, own: usize| {
                let to = |cluster| {
                    sparse.square(row, self.mean(cluster), starts[cluster])
                        + offsets.get(cluster).unwrap_or(&0.0)
                };
                let others = (0..self.k()).filter(|&other| other != own);
                formula(own, to(own), others.map(to).fold(f64::INFINITY, smaller))
            };
            return points.map(job, |rows, out, _| {
                for (row, out) in rows.zip(out) {
                    *out = match partition.of(row) {
                        None => f64::NAN,
                        Some((own, _)) if sparse.is_blank(row) => of_blank(row, own),
                        Some((own, _)) => value(row, own),
                    };
                }
                Ok(())
            });
        }
        let (p, means) = (self.p, self.pack(job, points)?);
        points.map(job, |rows, out, buffer| {
            let block = self.frame.read(points, rows.clone(), buffer)?;
            let cluster_of = |at: usize| partition.of(rows.start + at).map(|own| own.0);
            out.fill(f64::NAN);
            self.each_own_and_nearest(
                &means,
                block,
                offsets,
                cluster_of,
                |at, cluster, own, nearest| {
                    let is_blank =
                        matches!(self.frame, Frame::Embedded(_)) && block[(at + 1) * p - 1] == 1.0;
                    out[at] = if is_blank {
                        of_blank(rows.start + at, cluster)
                    } else {
                        formula(cluster, own, nearest)
                    };
                },
            );
            Ok(())
        })
    }

    fn pack(&self, job: &Job, points: &Points) -> Result<Packed> {
        if !(Rounder::FEATURES.contains(&self.p) && forced::shortcut(self.k() >= LEAST_SCREENED)) {
            return Ok(Packed::Whole(Centers::new(&self.means, self.p)));
        }
        let rows = match self.frame {
            Frame::Shifted(_) => points.magnitude(job)? + self.frame.offset(),
            Frame::Embedded(_) => 1.0,
        };
        // The means may be those of more rows than these.
        let magnitude = rows.max(f64::largest_magnitude(&self.means));
        let means = Coordinates::new(Block::Double(&self.means), self.p, magnitude);
        let all: Vec<Row> = (0..self.k() as Row).collect();
        let rounder = Rounder::new(means, &all, Accuracy::Near);
        let columns = rounder.columns(means.values, &all);
        Ok(Packed::Rounded(rounder, columns))
    }

    /// Calls `take(place, cluster, own, nearest)` for the rows of a block that have a cluster.
    fn each_own_and_nearest(
        &self,
        means: &Packed,
        block: &[f64],
        offsets: &[f64],
        cluster_of: impl Fn(usize) -> Option<usize>,
        mut take: impl FnMut(usize, usize, f64, f64),
    ) {
        let (k, p) = (self.k(), self.p);
        let shift = |line: &mut [f64]| {
            line.iter_mut().zip(offsets).for_each(|(square, offset)| *square += offset);
        };
        match means {
            Packed::Whole(centers) => {
                vectorized!(simd => centers.each(block, #[inline(always)] |at, squares| {
                    if let Some(cluster) = cluster_of(at) {
                        shift(squares);
                        take(at, cluster, squares[cluster], least_but(simd, squares, cluster));
                    }
                }))
            }
            Packed::Rounded(rounder, columns) => {
                let (mut rounded, mut floors) =
                    (rounder.empty_strip(), vec![0.0; STRIP * stride(k)]);
                let rows: Vec<Row> = (0..(block.len() / p) as Row).collect();
                for strip in rows.chunks(STRIP) {
                    rounder.load(Block::Double(block), strip, &mut rounded);
                    rounder.fill(rounded.rows(), columns, None, 0, &mut floors);
                    vectorized!(simd => for (at, line) in strip.iter().map(|&at| at as usize).zip(floors.chunks_exact_mut(stride(k))) {
                        let Some(cluster) = cluster_of(at) else { continue };
                        let exact = |to: usize| {
                            let square = vectorized!(simd => squared_distance(simd, &block[at * p..][..p], self.mean(to)));
                            square + offsets.get(to).unwrap_or(&0.0)
                        };
                        shift(line);
                        line[cluster] = f64::INFINITY;
                        let nearest = least_by_screen(simd, &mut line[..k], exact, |square| square * (1.0 + 1e-10));
                        take(at, cluster, exact(cluster), nearest);
                    });
                }
            }
        }
    }
}

//! The sums of squares at every merge of a hierarchy, in O(np) for all of them.

use crate::data::{Linkage, Points, Row};
use crate::error::Result;
use crate::runtime::Job;
use crate::runtime::simd::*;
use crate::stats::Frame;

/// Clusters K and L merge into M.
#[derive(Clone, Copy)]
pub struct Merge {
    pub p: f64,
    /// The rows in M.
    pub size: f64,
    pub height: f64,
    /// tr W_K + tr W_L.
    pub apart: f64,
    /// What the merge adds to that.
    pub loss: f64,
    /// The shares of SST that this merge loses, and that the later ones do.
    pub lost_share: f64,
    pub remaining_share: f64,
}

pub fn merges(job: &Job, points: &Points, linkage: &Linkage) -> Result<Vec<Merge>> {
    points.magnitude(job)?;
    let (n, p, frame) = (points.n, points.p, Frame::near(job, points, |_| true)?);
    let (rows, joins) = linkage.leaves();
    let blank = Merge {
        p: p as f64,
        size: 0.0,
        height: 0.0,
        apart: 0.0,
        loss: 0.0,
        lost_share: 0.0,
        remaining_share: 0.0,
    };
    let mut merges = vec![blank; n - 1];
    // In the order of the leaves, the open clusters form a stack, which stays in the cache.
    let (mut means, mut open, mut buffer) = (Vec::new(), Vec::<(f64, f64, Row)>::new(), Vec::new());
    let mut joins = joins.into_iter();
    for rows in rows.chunks(points.block_len()) {
        job.check()?;
        let block = frame.gather(points, rows, &mut buffer);
        vectorized!(simd => for row in block.chunks_exact(p) {
            means.extend_from_slice(row);
            let (mut size, mut squares, next) = (1.0, 0.0, joins.next().unwrap_or(Row::MAX));
            while let Some((left_size, left_squares, at)) = open.pop_if(|left| left.2 < next) {
                let (left, right) = means[open.len() * p..].split_at_mut(p);
                let share = size / (left_size + size);
                let (apart, loss) = (left_squares + squares, squared_distance(simd, left, right) * left_size * share);
                for (left, right) in left.iter_mut().zip(&*right) {
                    *left += (right - *left) * share;
                }
                means.truncate((open.len() + 1) * p);
                (size, squares) = (left_size + size, apart + loss);
                merges[at as usize] = Merge { size, apart, loss, ..blank };
            }
            open.push((size, squares, next));
        });
    }
    let (total, mut remaining) = (open[0].1, 0.0);
    for (merge, step) in merges.iter_mut().zip(&linkage.0).rev() {
        (merge.height, merge.lost_share, merge.remaining_share) =
            (step.height, merge.loss / total, remaining / total);
        remaining += merge.loss;
    }
    Ok(merges)
}

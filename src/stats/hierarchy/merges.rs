//! The sums of squares at every merge of a hierarchy, in O(np) for all of them.

use std::ops::Range;

use aligned_vec::avec;

use super::columns::Columns;
use crate::data::{Linkage, Points, Step};
use crate::error::Result;
use crate::runtime::memory::{self, prefetch_index};
use crate::runtime::simd::*;
use crate::runtime::{Job, add_up, spans};
use crate::stats::Frame;

/// The most tasks that share the features. Each holds about 100 bytes a row.
const TASKS: usize = 4;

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

/// What each [`Merge`] is made from.
pub struct Merges<'a> {
    steps: &'a [Step],
    p: f64,
    losses: Vec<f64>,
    apart: Vec<f64>,
    /// The losses of all later merges.
    remaining: Vec<f64>,
    total: f64,
}

impl<'a> Merges<'a> {
    pub fn new(job: &Job, points: &Points, Linkage(steps): &'a Linkage) -> Result<Self> {
        let (frame, p) = (Frame::near(job, points, |_| true)?, points.p);
        let Frame::Shifted(origin) = &frame else { unreachable!("it was asked for a shift") };
        let of_features = |features| match p {
            ..=2 => losses::<2>(job, points, origin, features, steps),
            _ => losses::<LANES>(job, points, origin, features, steps),
        };
        let shares = spans(0..p, p.div_ceil(TASKS).next_multiple_of(LANES));
        let losses = add_up(job.map(shares, of_features)?);

        let mut squares = vec![0.0; points.n];
        let merge = |(Step { left, right, .. }, loss): (&Step, &f64)| {
            let apart = squares[left.row as usize] + squares[right.row as usize];
            squares[left.row as usize] = apart + loss;
            apart
        };
        let apart: Vec<f64> = steps.iter().zip(&losses).map(merge).collect();
        let total = apart[steps.len() - 1] + losses[steps.len() - 1];
        points.vouch(job, frame.offset() + (total / points.n as f64).sqrt())?;
        let (mut remaining, mut sum) = (squares, 0.0);
        for (remaining, loss) in remaining.iter_mut().zip(&losses).rev() {
            (*remaining, sum) = (sum, sum + loss);
        }
        Ok(Self { steps, p: p as f64, losses, apart, remaining, total })
    }

    pub fn get(&self, at: usize) -> Merge {
        let (step, loss) = (self.steps[at], self.losses[at]);
        Merge {
            p: self.p,
            size: step.merged().size.into(),
            height: step.height,
            apart: self.apart[at],
            loss,
            lost_share: loss / self.total,
            remaining_share: self.remaining[at] / self.total,
        }
    }
}

/// What each merge adds to the sum of squares of some `features`. It takes `W` of them at a time,
/// and keeps a cluster's mean in the place of its first row.
fn losses<const W: usize>(
    job: &Job,
    points: &Points,
    origin: &[f64],
    features: Range<usize>,
    steps: &[Step],
) -> Result<Vec<f64>> {
    memory::probe(points.n * size_of::<[f64; W]>(), "the clusters' means")?;
    let (mut means, mut losses) = (avec![[64]| [0.0; W]; points.n], vec![0.0; steps.len()]);
    let mut columns = Columns::new(points, origin, features.start);
    for _ in features.step_by(W) {
        job.check()?;
        columns.read(&mut means);
        vectorized!(_ => {
            let means = &mut means[..];
            for (at, (step, loss)) in steps.iter().zip(&mut losses).enumerate() {
                let ahead = steps.get(at + Linkage::AHEAD).unwrap_or(step);
                prefetch_index(&*means, ahead.left.row as usize);
                prefetch_index(&*means, ahead.right.row as usize);
                let (right, left) = (means[step.right.row as usize], &mut means[step.left.row as usize]);
                let (share, mut square) = (f64::from(step.right.size) / f64::from(step.merged().size), 0.0);
                for (left, right) in left.iter_mut().zip(right) {
                    let gap = right - *left;
                    (*left, square) = (*left + gap * share, square + gap * gap);
                }
                *loss += square * f64::from(step.left.size) * share;
            }
        });
    }
    Ok(losses)
}

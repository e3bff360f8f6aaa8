//! How closely the distances from a row tie, by a sample.
//!
//! A witness that is too close to call is measured again, and between two tight clumps all are.

use super::proximity::Rule;
use crate::data::Row;
use crate::distance::{Accuracy, CLOSE_ERROR, Space};
use crate::runtime::simd::larger;

const CLOSE_MARGIN: f64 = 4.0 * CLOSE_ERROR;
/// Fewer rows than its square take little time, however they tie.
const LEAST_SAMPLED: usize = 10;
const MOST_SAMPLED: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct Ties {
    /// The quickest tiles that tell most distances apart.
    pub accuracy: Accuracy,
    /// A relative difference between their values, or the squares, that rounding cannot explain.
    pub margin: f64,
    /// Whether even those leave many in doubt.
    pub abound: bool,
}

impl Ties {
    /// It takes about two distances for each of the `rows`, which are distinct.
    pub fn new(space: &dyn Space, rows: &[Row], gabriel: bool) -> Self {
        let count = rows.len().isqrt().min(MOST_SAMPLED);
        if count < LEAST_SAMPLED || space.is_remote() {
            return Self { accuracy: Accuracy::Close, margin: CLOSE_MARGIN, abound: false };
        }
        // Near rows may lie side by side, or come in turn.
        let row = |draw| rows[((draw as f64 * 0.618_033_989).fract() * rows.len() as f64) as usize];
        let (sample, mut line) =
            (Vec::from_iter((0..count).map(row)), vec![0.0; rows.len().min(MOST_SAMPLED.pow(2))]);
        // Seen from a fill value, all other rows are one clump, and the sample could miss it.
        space.distances(rows[0], &rows[..line.len()], &mut line);
        let width = Rule::MARGIN * line.iter().copied().fold(0.0, larger);
        let (line, mut twins, mut tight, mut close) = (&mut line[..count], 0, 0, 0);
        for &own in &sample {
            space.distances(own, &sample, line);
            line.sort_unstable_by_key(|distance| distance.to_bits());
            let ties = |margin| line.array_windows().filter(|&&[a, b]| b - a < margin * b).count();
            twins += usize::from(line[1] < width);
            (tight, close) = (tight + ties(Rule::MARGIN), close + ties(CLOSE_MARGIN));
        }
        let are_many = |ties: usize| 32 * ties > count * count;
        let is_blurred = are_many(close - tight);
        // A classifier's probabilities lie in clumps of all sizes.
        let has_clumps = 16 * twins > count || (is_blurred && are_many(tight));
        // Rows of a few ones are equally far apart under the cosine, but their spheres are empty.
        let is_discrete = 2 * tight > count * count && !space.has_exact_tiles() && !gabriel;
        Self {
            accuracy: if is_blurred { Accuracy::Exact } else { Accuracy::Close },
            margin: if is_blurred { Rule::MARGIN } else { CLOSE_MARGIN },
            abound: has_clumps || is_discrete,
        }
    }
}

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
    /// Whether even those leave many in doubt, since rows lie in clumps.
    pub has_clumps: bool,
    /// The same, since most distances are equal on paper, as between rows of a few ones.
    pub is_discrete: bool,
}

impl Ties {
    const NONE: Self = Self {
        accuracy: Accuracy::Close,
        margin: CLOSE_MARGIN,
        has_clumps: false,
        is_discrete: false,
    };

    /// It takes about two distances for each of the `rows`, which are distinct.
    pub fn new(space: &dyn Space, rows: &[Row]) -> Self {
        let count = rows.len().isqrt().min(MOST_SAMPLED);
        if count < LEAST_SAMPLED || space.is_remote() {
            return Self::NONE;
        }
        let sample = Vec::from_iter(scattered(rows, 0.618_033_989).take(count));
        let mut line = vec![0.0; rows.len().min(MOST_SAMPLED.pow(2))];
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
        Self {
            accuracy: if is_blurred { Accuracy::Exact } else { Accuracy::Close },
            margin: if is_blurred { Rule::MARGIN } else { CLOSE_MARGIN },
            // A classifier's probabilities lie in clumps of all sizes.
            has_clumps: 16 * twins > count || (is_blurred && are_many(tight)),
            is_discrete: 2 * tight > count * count && !space.has_exact_tiles(),
        }
    }
}

/// Draws by an irrational `step`, since near rows may lie side by side, or come in turn.
pub(super) fn scattered(rows: &[Row], step: f64) -> impl Iterator<Item = Row> {
    (0..).map(move |draw| rows[((f64::from(draw) * step).fract() * rows.len() as f64) as usize])
}

//! Copies of a row as its weight, so that a pass over the pairs meets only the distinct rows.

use fastrand::Rng;
use foldhash::{HashMap, HashSet};

use super::{Cost, Entry, Labelings, Weighting};
use crate::data::{NOISE_LABEL, Noise, Points, Row, Weights};
use crate::distance::{Distinct, Space};
use crate::error::Result;
use crate::runtime::forced;
use crate::stats::{Needs, Shortcut};

pub struct Merged {
    /// For each row, the first with the same values and labels.
    pub firsts: Vec<Row>,
    /// Of all those at the first, and 0 at the others.
    weights: Vec<f64>,
    /// The rows that are not the first.
    count: usize,
}

impl Merged {
    /// Whether an index takes weights, and enough time to gain by them.
    pub fn may_serve(entry: &Entry) -> bool {
        matches!(entry.cost, Cost::Search | Cost::Quadratic | Cost::Ranked)
            && entry.weights != Weighting::None
    }

    /// Where pairs are counted, one with weights is several times slower, so most rows must be copies.
    pub fn serves(&self, entry: &Entry) -> bool {
        let are_most = forced::shortcut(3 * self.count > 2 * self.firsts.len());
        Self::may_serve(entry) && (entry.weights != Weighting::Whole || are_most)
    }

    /// `None` if few rows are copies, or if the `needs` are only widths that take no pairs.
    /// `counts_pairs` says that an index does so, which takes longer than to sum them.
    pub fn new(labelings: &Labelings, needs: Needs, counts_pairs: bool) -> Result<Option<Self>> {
        let Labelings { data, labels, noise, weights, .. } = *labelings;
        let n = data.n();
        // With fewer rows, looking for copies would be felt.
        if !forced::shortcut(n >= if counts_pairs { 300 } else { 2000 })
            || (needs == Needs::WIDTHS && Shortcut::choose(data, 1).is_some())
        {
            return Ok(None);
        }
        // Faults are left to whoever reports them. A sum could hide a weight that is no count.
        let is_valid = labels.iter().all(|labels| labels.len() == n)
            && weights.0.is_none_or(|weights| weights.iter().all(|weight| weight.fract() == 0.0));
        let Some(space) = data.space().ok().filter(|_| is_valid) else { return Ok(None) };
        if !forced::shortcut(sample_has_copies(labelings, space)?) {
            return Ok(None);
        }
        let label_list = |row: Row| labels.iter().map(move |labels| labels.get(row as usize));
        let mut rows = data.rows();
        rows.retain(|&row| {
            let is_alone =
                noise == Noise::Singletons && label_list(row).any(|label| label == NOISE_LABEL);
            weights.of(row as usize) > 0.0 && !is_alone
        });
        let weights = (0..n).map(|row| weights.of(row)).collect();
        let mut merged = Self { firsts: data.rows(), weights, count: 0 };
        // The first copy with each other list of labels.
        let mut others = HashMap::default();
        for (mut first, copy) in Distinct::new(data.job, space, &rows)?.copies {
            // A metric may put other values 0 apart too, but ties go by the values.
            let differ = |points: &Points| points.compare(first as usize, copy as usize).is_some();
            if data.points().is_ok_and(differ) {
                continue;
            }
            if label_list(first).ne(label_list(copy)) {
                first = *others.entry((first, Vec::from_iter(label_list(copy)))).or_insert(copy);
            }
            let weight = std::mem::take(&mut merged.weights[copy as usize]);
            merged.weights[first as usize] += weight;
            merged.firsts[copy as usize] = first;
            merged.count += usize::from(first != copy);
        }
        Ok((merged.count > 0 && forced::shortcut(8 * merged.count > n)).then_some(merged))
    }

    pub fn weights(&self) -> Weights<'_> {
        Weights(Some(&self.weights))
    }
}

/// Where one row in eight repeats another, 8√n random rows hold eight such pairs or more on average.
/// Copies of just one or two rows, such as fill values, show in the sample at their true share.
fn sample_has_copies(labelings: &Labelings, space: &dyn Space) -> Result<bool> {
    let (mut rng, n) = (Rng::with_seed(0), labelings.data.n());
    let mut sample: Vec<Row> = (0..8 * n.isqrt()).map(|_| rng.u32(..n as Row)).collect();
    sample.sort_unstable();
    sample.dedup();
    let copies = Distinct::new(labelings.data.job, space, &sample)?.copies;
    let repeated = HashSet::from_iter(copies.iter().map(|copy| copy.0));
    Ok(repeated.len() > 2 || 10 * copies.len() > sample.len())
}

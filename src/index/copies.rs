//! Copies of a row as its weight, so that a pass over the pairs meets only the distinct rows.

use fastrand::Rng;
use foldhash::HashMap;

use super::Labelings;
use crate::data::{NOISE_LABEL, Noise, Row, Weights};
use crate::distance::{Distinct, Space};
use crate::error::Result;
use crate::runtime::forced;
use crate::stats::{Needs, Shortcut};

/// With fewer rows, looking for copies would be felt.
const LEAST_ROWS: usize = 2000;

pub struct Merged {
    /// For each row, the first with the same values and labels.
    pub firsts: Vec<Row>,
    /// Of all those at the first, and 0 at the others.
    weights: Vec<f64>,
}

impl Merged {
    /// `None` if few rows are copies, or if the `needs` are only widths that take no pairs.
    pub fn new(labelings: &Labelings, needs: Needs) -> Result<Option<Self>> {
        let Labelings { data, labels, noise, weights, .. } = *labelings;
        let n = data.n();
        if !forced::shortcut(n >= LEAST_ROWS)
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
        let mut merged =
            Self { firsts: data.rows(), weights: (0..n).map(|row| weights.of(row)).collect() };
        let (mut others, mut count) = (HashMap::default(), 0);
        for (mut first, copy) in Distinct::new(data.job, space, &rows)?.copies {
            // A metric may put other values 0 apart too, but ties go by the values.
            if data
                .points()
                .is_ok_and(|points| points.compare(first as usize, copy as usize).is_some())
            {
                continue;
            }
            if label_list(first).ne(label_list(copy)) {
                first = *others.entry((first, Vec::from_iter(label_list(copy)))).or_insert(copy);
            }
            let weight = std::mem::take(&mut merged.weights[copy as usize]);
            merged.weights[first as usize] += weight;
            merged.firsts[copy as usize] = first;
            count += usize::from(first != copy);
        }
        Ok((count > 0 && forced::shortcut(8 * count > n)).then_some(merged))
    }

    pub fn weights(&self) -> Weights<'_> {
        Weights(Some(&self.weights))
    }
}

/// Where one row in eight repeats another, 8√n random rows hold eight such pairs or more on average.
fn sample_has_copies(labelings: &Labelings, space: &dyn Space) -> Result<bool> {
    let (mut rng, n) = (Rng::with_seed(0), labelings.data.n());
    let mut sample: Vec<Row> = (0..8 * n.isqrt()).map(|_| rng.u32(..n as Row)).collect();
    sample.sort_unstable();
    sample.dedup();
    Ok(Distinct::new(labelings.data.job, space, &sample)?.copies.len() > 2)
}

//! An ordered weighted average, which keeps only the values that it may weigh.

use crate::stats::Owa;

pub struct OrderedAverage {
    owa: Owa,
    /// −1 where the largest values count. Those are kept as negatives.
    sign: f64,
    count: usize,
    values: Vec<f64>,
    /// `count` values are no larger than this.
    limit: f64,
}

impl OrderedAverage {
    pub fn new(owa: Owa) -> Self {
        let sign = if matches!(owa, Owa::Max | Owa::SoftMax(_)) { -1.0 } else { 1.0 };
        let count = match owa {
            Owa::Min | Owa::Max | Owa::Const => 1,
            Owa::SoftMin(width) | Owa::SoftMax(width) => 3 * width,
            Owa::Mean => usize::MAX,
        };
        Self { owa, sign, count, values: Vec::new(), limit: f64::INFINITY }
    }

    /// Takes a value if it `belongs`. That is unpredictable, but most values are past the limit.
    #[inline(always)]
    pub fn offer(&mut self, value: f64, belongs: bool) {
        if self.sign * value < [f64::NEG_INFINITY, self.limit][usize::from(belongs)] {
            self.values.push(self.sign * value);
            if self.values.len() / 2 >= self.count {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        self.limit = *self.values.select_nth_unstable_by(self.count - 1, f64::total_cmp).1;
        self.values.truncate(self.count);
    }

    pub fn merge(&mut self, mut other: Self) {
        self.values.append(&mut other.values);
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// `None` where it needs a value and has none.
    pub fn finish(mut self) -> Option<f64> {
        let width = match self.owa {
            Owa::Const => return Some(1.0),
            _ if self.is_empty() => return None,
            Owa::Mean => return Some(self.values.iter().sum::<f64>() / self.values.len() as f64),
            Owa::Min | Owa::Max => 1.0,
            Owa::SoftMin(width) | Owa::SoftMax(width) => width as f64,
        };
        self.values.sort_unstable_by(f64::total_cmp);
        self.values.truncate(self.count);
        let weights = (0..self.values.len()).map(|j| (-0.5 * (j as f64 / width).powi(2)).exp());
        let terms =
            weights.clone().zip(self.values).map(|(weight, value)| weight * self.sign * value);
        Some(terms.sum::<f64>() / weights.sum::<f64>())
    }
}

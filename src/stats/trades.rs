//! Sparse rows at random, with as many entries in each row and the same values in each column.

use fastrand::Rng;

use crate::data::Csr;
use crate::error::Result;
use crate::runtime::Job;

/// Each round halves what is left of a row.
const ROUNDS: usize = 8;

/// The columns and the values of all rows, after pairs of them have traded entries again and
/// again. That is the curveball algorithm (Strona et al. 2014), with values.
pub fn traded(job: &Job, csr: Csr, seed: u64) -> Result<(Vec<u32>, Vec<f64>)> {
    let (mut rng, mut order) = (Rng::with_seed(seed), Vec::from_iter(0..csr.n()));
    let mut entries = Vec::from_iter(csr.columns.iter().copied().zip(csr.values.iter().copied()));
    // For each column, where the first row of the pair has it, unless the second has it too.
    let (mut places, mut own) = (vec![None; csr.p], Vec::new());
    for _ in 0..ROUNDS {
        job.check()?;
        rng.shuffle(&mut order);
        for &[a, b] in order.as_chunks().0 {
            csr.span(a).for_each(|at| places[entries[at].0 as usize] = Some(at));
            own.clear();
            for at in csr.span(b) {
                match places[entries[at].0 as usize].take() {
                    Some(other) => entries.swap(at, if rng.bool() { other } else { at }),
                    None => own.push(at),
                }
            }
            own.extend(csr.span(a).filter_map(|at| places[entries[at].0 as usize].take()));
            (1..own.len()).for_each(|at| entries.swap(own[at], own[rng.usize(..=at)]));
        }
    }
    (0..csr.n()).for_each(|row| entries[csr.span(row)].sort_unstable_by_key(|entry| entry.0));
    Ok(entries.into_iter().unzip())
}

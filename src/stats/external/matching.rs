//! The best one-to-one matching of clusters, on the cells that are not empty.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::Result;
use crate::stats::Contingency;

const FREE: usize = usize::MAX;

impl Contingency<'_> {
    /// The most rows that a matching of true to predicted clusters can cover.
    pub fn matched(&self) -> Result<f64> {
        self.matched.get(|| self.match_largest().map_or_else(|| self.match_clusters(), Ok)).copied()
    }

    /// No matching beats the largest cell of each row, unless two of those share a column.
    fn match_largest(&self) -> Option<f64> {
        let mut is_taken = vec![false; self.sizes[1].len()];
        let take = |row: &[(u32, u32, f64)]| {
            let &(_, column, count) = row.iter().max_by_key(|cell| cell.2.to_bits())?;
            (!std::mem::replace(&mut is_taken[column as usize], true)).then_some(count)
        };
        self.cells.chunk_by(|a, b| a.0 == b.0).map(take).sum()
    }

    /// The Hungarian method, by shortest augmenting paths. A cell costs minus its count, and each
    /// true cluster has a spare column of its own, at no cost, in which it stays unmatched.
    fn match_clusters(&self) -> Result<f64> {
        let (height, width) = (self.sizes[0].len(), self.sizes[1].len());
        let rows: Vec<_> = self.cells.chunk_by(|a, b| a.0 == b.0).collect();
        let costs = |row: usize| {
            rows[row].iter().map(|cell| (cell.1 as usize, -cell.2 as i64)).chain([(width + row, 0)])
        };
        let (mut prices, mut owners) = (vec![0; width + height], vec![FREE; width + height]);
        // Each row's column, and its cost.
        let mut holdings = vec![(FREE, 0); height];
        // For each column that the search has reached: the distance, the row before, and the cost.
        let mut paths = vec![(i64::MAX, FREE, 0); width + height];
        let (mut queue, mut reached) = (BinaryHeap::new(), Vec::new());
        for start in 0..height {
            self.job.check()?;
            queue.clear();
            let (mut row, mut base) = (start, 0);
            let (mut column, length) = loop {
                for (column, cost) in costs(row) {
                    let distance = base + cost - prices[column];
                    if distance < paths[column].0 {
                        reached.extend((paths[column].1 == FREE).then_some(column));
                        paths[column] = (distance, row, cost);
                        // Among equals, a free column ends the search at once. The others take
                        // turns: by their numbers, it would comb the same full region each time.
                        let turn = if owners[column] == FREE { 0 } else { reached.len() };
                        queue.push(Reverse((distance, turn, column)));
                    }
                }
                let mut popped = std::iter::from_fn(|| queue.pop());
                let Reverse((distance, _, column)) = popped
                    .find(|next| next.0.0 == paths[next.0.2].0)
                    .expect("the spare column is free");
                if owners[column] == FREE {
                    break (column, distance);
                }
                row = owners[column];
                base = distance - holdings[row].1 + prices[column];
            };
            while column != FREE {
                let (_, row, cost) = paths[column];
                owners[column] = row;
                column = std::mem::replace(&mut holdings[row], (column, cost)).0;
            }
            for column in reached.drain(..) {
                prices[column] -= (length - paths[column].0).max(0);
                paths[column] = (i64::MAX, FREE, 0);
            }
        }
        Ok(holdings.iter().map(|holding| -holding.1).sum::<i64>() as f64)
    }
}

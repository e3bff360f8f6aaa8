//! The core against brute force, without Python. Debug assertions and overflow checks are on.

use clusval_rs::data::{Labels, Noise, Points, Values, Weights};
use clusval_rs::distance::{Dataset, Metric, Source};
use clusval_rs::graph::{Graph, Proximity};
use clusval_rs::index::{Kind, Labelings, Request};
use clusval_rs::runtime::Job;
use clusval_rs::stats::Options;
use clusval_rs::stats::matrices::Matrix;
use clusval_rs::stats::spectrum::eigenvalues;
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Rows on a coarse grid, so with ties and duplicates, and up to four labels.
fn clusterings() -> impl Strategy<Value = (Array2<f64>, Vec<i32>)> {
    (5..230_usize, 1..12_usize).prop_flat_map(|(n, p)| {
        let values = prop::collection::vec((-4..5).prop_map(f64::from), n * p);
        let rows = values.prop_map(move |values| Array2::from_shape_vec((n, p), values).unwrap());
        (rows, prop::collection::vec(0..4, n))
    })
}

fn distance(x: &Array2<f64>, i: usize, j: usize) -> f64 {
    x.row(i).iter().zip(x.row(j)).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

fn with_data<T>(x: &Array2<f64>, task: impl FnOnce(&Dataset) -> T) -> T {
    let points = Points::new("X", Values::Double(x.view())).unwrap();
    task(&Dataset::new(&Job::default(), Source::Points(points, Metric::Euclidean)))
}

fn silhouette(x: &Array2<f64>, labels: &[i32]) -> f64 {
    let width = |i: usize| {
        let mean_to = |label| {
            let others = (0..labels.len()).filter(|&j| j != i && labels[j] == label);
            others.clone().map(|j| distance(x, i, j)).sum::<f64>() / others.count() as f64
        };
        let b = (0..4).filter(|&label| label != labels[i]).map(mean_to).fold(f64::NAN, f64::min);
        let a = mean_to(labels[i]);
        if a.is_nan() || a == b { 0.0 } else { (b - a) / a.max(b) }
    };
    (0..labels.len()).map(width).sum::<f64>() / labels.len() as f64
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_index_stays_in_its_range_and_the_silhouette_is_right((x, labels) in clusterings()) {
        prop_assume!(labels.iter().any(|&label| label != labels[0]));
        let request = Request::new(Kind::Crisp, None::<&[&str]>, false).unwrap();
        let cells = with_data(&x, |data| {
            let (labels, options) = (&[Labels::Narrow(&labels)], &Options::default());
            let (noise, weights) = (Noise::Cluster, Weights(None));
            Labelings { data, labels, noise, weights, graph: None, options }.score(&request).unwrap()
        });
        for (entry, cell) in request.entries.iter().zip(cells.concat()) {
            if entry.name == "silhouette" {
                prop_assert!((cell.clone().unwrap() - silhouette(&x, &labels)).abs() < 1e-12);
            }
            let range = entry.range.0 - 1e-12..=entry.range.1 + 1e-12;
            prop_assert!(cell.iter().all(|value| range.contains(value)), "{} is {cell:?}", entry.name);
        }
    }

    #[test]
    fn the_graphs_nest_and_the_rng_is_right((x, _) in clusterings()) {
        let pairs = |kind| -> Vec<_> {
            let Graph(edges) = with_data(&x, |data| Graph::new(data, kind).unwrap());
            edges.iter().map(|edge| (edge.a as usize, edge.b as usize)).collect()
        };
        let [mst, rng, gabriel] = [Proximity::Mst, Proximity::Rng, Proximity::Gabriel].map(pairs);
        let n = x.nrows();
        let is_edge = |&(i, j): &(usize, usize)| {
            (0..n).all(|z| distance(&x, i, z).max(distance(&x, j, z)) >= distance(&x, i, j))
        };
        let all = (0..n).flat_map(|i| (i + 1..n).map(move |j| (i, j)));
        prop_assert_eq!(&rng, &all.filter(is_edge).collect::<Vec<_>>());
        prop_assert_eq!(mst.len(), n - 1);
        prop_assert!(mst.iter().all(|edge| rng.binary_search(edge).is_ok()));
        prop_assert!(rng.iter().all(|edge| gabriel.binary_search(edge).is_ok()));
    }

    /// Few rows leave the matrix singular, and zeros split it into blocks.
    #[test]
    fn eigenvalues_agree_with_nalgebra(rows in 1..60_usize, p in 1..45_usize, zeros in 0.0..1.0, decades in 0..12, seed: u64) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let entry = |_, f: usize| {
            let scale = 10_f64.powi(f as i32 % (decades + 1));
            if rng.f64() < zeros { 0.0 } else { f64::from(rng.i32(-2..3)) * scale }
        };
        let x = Matrix::from_fn(rows, p, entry);
        let scatter = x.transpose() * x;
        let mut expected = scatter.symmetric_eigenvalues().as_slice().to_vec();
        expected.sort_by(|a, b| b.total_cmp(a));
        let found = eigenvalues(&Job::default(), scatter.clone()).unwrap();
        prop_assert_eq!(found.len(), p);
        for (found, expected) in found.into_iter().zip(expected) {
            prop_assert!((found - expected).abs() <= 1e-13 * scatter.trace(), "{found} {expected}");
        }
    }
}

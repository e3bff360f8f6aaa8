//! The private extension module. The Python package hands it arrays of the exact types it expects.

mod call;
mod catalog;
mod compat;
mod curves;
mod external;
mod fitting;
mod fuzzy;
mod inputs;
mod keywords;
mod labels;
mod options;
mod remote;
mod results;
mod scale;
mod scores;
mod structure;
mod threads;

use pyo3::prelude::*;

#[pymodule]
mod _clusval_rs {
    #[pymodule_export]
    use super::call::UndefinedIndexError;
    #[pymodule_export]
    use super::catalog::{catalog, force, unknown_name};
    #[pymodule_export]
    use super::compat::{
        center_separation, cluster_statistics, dbcv_by_row, density_between, farthest_rows,
        matrix_links, nearest_rows, radius_sums, scatter_and_centers, vat_from,
    };
    #[pymodule_export]
    use super::curves::{distance_from_power_law, noise_and_corners};
    #[pymodule_export]
    use super::external::Table;
    #[pymodule_export]
    use super::fitting::{cmeans, held_out_likelihood, kmeans, kmeans_start};
    #[pymodule_export]
    use super::fuzzy::score_fuzzy;
    #[pymodule_export]
    use super::inputs::{is_codes, is_table, validate};
    #[pymodule_export]
    use super::labels::{distinct, factorize, factorize_objects, order_texts};
    #[pymodule_export]
    use super::options::option_names;
    #[pymodule_export]
    use super::scale::{Summary, add_looks, cluster_sums, estimate_silhouette, extremes};
    #[pymodule_export]
    use super::scores::{
        cophenetic_correlation, dbcv_scores, describe, score, score_hierarchy, score_one,
        silhouette_samples,
    };
    #[pymodule_export]
    use super::structure::{
        agglomerate, crowds_at_peaks, distance_matrix, graph, minimax_matrix, nearest_distances,
        traded, vat, vat_pixels,
    };
    #[pymodule_export]
    use super::threads::{set_thread_limit, thread_count};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const version: &str = env!("CARGO_PKG_VERSION");
}

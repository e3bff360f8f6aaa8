"""How good is a clustering, and which one should you choose?"""

from typing import TYPE_CHECKING, Any

from . import _clusval_rs, _threads  # noqa: F401  (registers with threadpoolctl)
from ._catalog import Entry, catalog
from ._clusval_rs import UndefinedIndexError
from ._plots import plot_hierarchy, plot_silhouette
from ._results import Scores, Table, UndefinedIndexWarning
from .scale._batches import TwoPasses, score_batches
from .scale._estimate import Estimate, estimate_silhouette
from .scale._summary import ClusterSummary
from .scoring._crisp import (
    baker_hubert_gamma_score,
    c_index_score,
    calinski_harabasz_score,
    cdbw_score,
    davies_bouldin_gabriel_score,
    davies_bouldin_mst_score,
    davies_bouldin_rng_score,
    davies_bouldin_score,
    dbcv_score,
    dunn_gabriel_score,
    dunn_mst_score,
    dunn_rng_score,
    dunn_score,
    hubert_gamma_score,
    normalized_hubert_gamma_score,
    r_squared_score,
    rmsstd_score,
    s_dbw_score,
    sd_score,
    silhouette_samples,
    silhouette_score,
)
from .scoring._external import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    compare,
    completeness_score,
    contingency_matrix,
    fowlkes_mallows_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    pair_confusion_matrix,
    rand_score,
    v_measure_score,
)
from .scoring._fuzzy import (
    average_partition_density_score,
    fukuyama_sugeno_score,
    fuzzy_hypervolume_score,
    modified_partition_coefficient_score,
    partition_coefficient_score,
    partition_density_score,
    partition_entropy_score,
    score_fuzzy,
    xie_beni_score,
)
from .scoring._hierarchy import cophenetic_correlation, score_hierarchy
from .scoring._many import describe, score, score_many
from .scoring._scorer import make_scorer
from .selection._candidate import Candidate
from .selection._choose import select, sweep
from .selection._knee import Knee, find_knee
from .selection._resampling import CountChoice, cross_validate_mixtures, gap_statistic
from .selection._result import Selection
from .selection._stability import stability
from .selection._structure import Structure, structure_test
from .structure._graphs import (
    Graph,
    gabriel_graph,
    minimum_spanning_tree,
    relative_neighborhood_graph,
)
from .structure._hopkins import Hopkins, hopkins_statistic
from .structure._vat import Vat, vat

if TYPE_CHECKING:
    from .selection._cmeans import FuzzyCMeans

__version__: str = _clusval_rs.version

__all__ = [
    "Candidate",
    "ClusterSummary",
    "CountChoice",
    "Entry",
    "Estimate",
    "FuzzyCMeans",
    "Graph",
    "Hopkins",
    "Knee",
    "Scores",
    "Selection",
    "Structure",
    "Table",
    "TwoPasses",
    "UndefinedIndexError",
    "UndefinedIndexWarning",
    "Vat",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "average_partition_density_score",
    "baker_hubert_gamma_score",
    "c_index_score",
    "calinski_harabasz_score",
    "catalog",
    "cdbw_score",
    "compare",
    "completeness_score",
    "contingency_matrix",
    "cophenetic_correlation",
    "cross_validate_mixtures",
    "davies_bouldin_gabriel_score",
    "davies_bouldin_mst_score",
    "davies_bouldin_rng_score",
    "davies_bouldin_score",
    "dbcv_score",
    "describe",
    "dunn_gabriel_score",
    "dunn_mst_score",
    "dunn_rng_score",
    "dunn_score",
    "estimate_silhouette",
    "find_knee",
    "fowlkes_mallows_score",
    "fukuyama_sugeno_score",
    "fuzzy_hypervolume_score",
    "gabriel_graph",
    "gap_statistic",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "hopkins_statistic",
    "hubert_gamma_score",
    "make_scorer",
    "minimum_spanning_tree",
    "modified_partition_coefficient_score",
    "mutual_info_score",
    "normalized_hubert_gamma_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "partition_coefficient_score",
    "partition_density_score",
    "partition_entropy_score",
    "plot_hierarchy",
    "plot_silhouette",
    "r_squared_score",
    "rand_score",
    "relative_neighborhood_graph",
    "rmsstd_score",
    "s_dbw_score",
    "score",
    "score_batches",
    "score_fuzzy",
    "score_hierarchy",
    "score_many",
    "sd_score",
    "select",
    "silhouette_samples",
    "silhouette_score",
    "stability",
    "structure_test",
    "sweep",
    "v_measure_score",
    "vat",
    "xie_beni_score",
]


def __getattr__(name: str) -> Any:
    # It derives from scikit-learn's classes, which take a second to import.
    if name == "FuzzyCMeans":
        from .selection._cmeans import FuzzyCMeans

        return FuzzyCMeans
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

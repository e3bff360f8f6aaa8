"""The class: permetrics' names, signatures and defaults, over the formulas."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..._clusval_rs import Table, UndefinedIndexError
from ..._labels import as_codes
from ..._types import Data, Labels
from ...scoring._external import check_beta
from . import _external as external
from . import _internal as internal
from ._clusters import Clusters, as_features
from ._external import same_as
from ._support import SUPPORT

type Method = Callable[..., float]
type Parameters = Mapping[str, Any] | None


def _documented(method: Method, formula: Callable[..., float]) -> Method:
    method.__doc__ = formula.__doc__
    return method


def _total_index(formula: Callable[[Clusters], float]) -> Method:
    """The method for an internal index that always has a value."""

    def method(
        self: ClusteringMetric, X: Data = None, y_pred: Labels = None, **kwargs: Any
    ) -> float:
        return formula(self._clusters(X, y_pred))

    return _documented(method, formula)


def _index(formula: Callable[[Clusters], float], default: float) -> Method:
    def method(
        self: ClusteringMetric,
        X: Data = None,
        y_pred: Labels = None,
        force_finite: bool | None = True,
        finite_value: float | None = default,
        **kwargs: Any,
    ) -> float:
        return float(self._finite(formula, self._clusters(X, y_pred), force_finite, finite_value))

    return _documented(method, formula)


def _total_score(formula: Callable[[Table], float]) -> Method:
    """The method for an external score that always has a value."""

    def method(
        self: ClusteringMetric, y_true: Labels = None, y_pred: Labels = None, **kwargs: Any
    ) -> float:
        return formula(self._table(y_true, y_pred))

    return _documented(method, formula)


def _score(formula: Callable[[Table], float]) -> Method:
    def method(
        self: ClusteringMetric,
        y_true: Labels = None,
        y_pred: Labels = None,
        force_finite: bool | None = True,
        finite_value: float | None = 0.0,
        **kwargs: Any,
    ) -> float:
        return float(self._finite(formula, self._table(y_true, y_pred), force_finite, finite_value))

    return _documented(method, formula)


class ClusteringMetric:
    """Internal indices of `X` and `y_pred`, and external scores of `y_true` and `y_pred`.

    Each has a long name and a short one, and takes its data from the call or else from here.
    The label −1 is a cluster like any other. Where an index is undefined, a method returns its
    `finite_value` if `force_finite`, and raises a `ValueError` otherwise. It takes those two from
    here only when it is passed None for them.

    Examples:
        >>> metric = ClusteringMetric(X=[[0], [1], [10], [11]], y_pred=[0, 0, 1, 1])
        >>> metric.get_metrics_by_list_names(["CHI", "SSEI"])
        {'CHI': 200.0, 'SSEI': 1.0}
    """

    SUPPORT: ClassVar[dict[str, dict[str, str]]] = SUPPORT
    EPSILON = 1e-10

    def __init__(
        self,
        y_true: Labels = None,
        y_pred: Labels = None,
        X: Data = None,
        force_finite: bool = True,
        finite_value: float | None = None,
        **kwargs: Any,
    ) -> None:
        self.set_keyword_arguments(kwargs)
        self.y_true, self.y_pred, self.X, self.le = y_true, y_pred, X, None
        self.force_finite, self.finite_value = force_finite, finite_value

    def set_keyword_arguments(self, kwargs: Mapping[str, Any]) -> None:
        """Keeps each as an attribute."""
        vars(self).update(kwargs)

    @staticmethod
    def get_support(name: str | None = None, verbose: bool = True) -> dict[str, Any]:
        """The direction, range and best value of the index with this short name, or of `"all"`."""
        if name == "all":
            for short, facts in SUPPORT.items() if verbose else ():
                print(f"Metric {short} : {facts}")
            return SUPPORT
        if name not in SUPPORT:
            raise ValueError(f"ClusteringMetric doesn't support metric named: {name}")
        if verbose:
            print(f"Metric {name}: {SUPPORT[name]}")
        return SUPPORT[name]

    def get_metric_by_name(self, metric_name: str, paras: Parameters = None) -> dict[str, Any]:
        """`{metric_name: value}`, with `paras` as the method's keywords."""
        return {metric_name: getattr(self, metric_name)(**(paras or {}))}

    def get_metrics_by_list_names(
        self, list_metric_names: Sequence[str], list_paras: Sequence[Parameters] | None = None
    ) -> dict[str, Any]:
        """The value for each name, with the keywords at the same place in `list_paras`."""
        paras = [None] * len(list_metric_names) if list_paras is None else list_paras
        if len(paras) != len(list_metric_names):
            raise ValueError("list_metric_names and list_paras must have the same length!")
        return self.get_metrics_by_dict(dict(zip(list_metric_names, paras, strict=True)))

    def get_metrics_by_dict(self, metrics_dict: Mapping[str, Parameters]) -> dict[str, Any]:
        """The value for each name, with the keywords that it maps to."""
        return {
            name: self.get_metric_by_name(name, paras)[name] for name, paras in metrics_dict.items()
        }

    def check_X(self, X: Data) -> NDArray[Any]:
        """`X`, or else the constructor's, as a two-dimensional array."""
        return as_features(self._given("X", X))

    def _given(self, name: str, value: Any) -> Any:
        value = getattr(self, name) if value is None else value
        if value is None:
            raise ValueError(f"You need to pass {name}, to this method or to ClusteringMetric")
        return value

    def _clusters(self, X: Data, y_pred: Labels) -> Clusters:
        return Clusters(self.check_X(X), self._given("y_pred", y_pred))

    def _table(self, y_true: Labels, y_pred: Labels) -> Table:
        truth = as_codes(self._given("y_true", y_true), "y_true")
        if not len(truth):
            raise ValueError("y_true is empty; it needs a row")
        return Table(truth, as_codes(self._given("y_pred", y_pred), "y_pred"), None, (None, None))

    def _finite[Subject: (Clusters, Table)](
        self,
        formula: Callable[[Subject], Any],
        subject: Subject,
        force_finite: bool | None,
        finite_value: float | None,
    ) -> Any:
        try:
            return formula(subject)
        except UndefinedIndexError as error:
            if isinstance(subject, Clusters):
                subject.validate()  # NaN in X is an error, whatever the labels are.
            if not (self.force_finite if force_finite is None else force_finite):
                raise UndefinedIndexError(f"The index has no finite value: {error}") from None
            return float(self._given("finite_value", finite_value))

    BHI = ball_hall_index = _total_index(internal.ball_hall)
    SSEI = sum_squared_error_index = _total_index(internal.sum_squared_error)
    MSEI = mean_squared_error_index = _total_index(internal.mean_squared_error)
    RSI = r_squared_index = _total_index(internal.r_squared)
    XBI = xie_beni_index = _index(internal.xie_beni, 1e10)
    DBI = davies_bouldin_index = _index(internal.davies_bouldin, 1e10)
    BRI = banfeld_raftery_index = _index(internal.banfeld_raftery, 1e10)
    BI = beale_index = _index(internal.beale, 1e10)
    HI = hartigan_index = _index(internal.hartigan, 1e10)
    DRI = det_ratio_index = _index(internal.det_ratio, 0.0)
    LDRI = log_det_ratio_index = _index(internal.log_det_ratio, -1e10)
    LSRI = log_ss_ratio_index = _index(internal.log_ss_ratio, -1e10)

    MIS = mutual_info_score = _total_score(same_as("mutual_info"))
    RaS = rand_score = _total_score(same_as("rand"))
    ARS = adjusted_rand_score = _total_score(same_as("adjusted_rand"))
    PuS = purity_score = _total_score(same_as("purity"))
    EnS = entropy_score = _total_score(external.entropy)
    NMIS = normalized_mutual_info_score = _score(external.normalized_mutual_info)
    FMS = fowlkes_mallows_score = _score(external.fowlkes_mallows)
    HS = homogeneity_score = _score(external.homogeneity)
    CS = completeness_score = _score(external.completeness)
    MNS = mc_nemar_score = _score(external.mc_nemar)
    TauS = tau_score = _score(external.tau)
    PrS = precision_score = _score(same_as("precision"))
    ReS = recall_score = _score(same_as("recall"))
    CDS = czekanowski_dice_score = _score(same_as("czekanowski_dice"))
    HGS = hubert_gamma_score = _score(same_as("hubert"))
    JS = jaccard_score = _score(same_as("jaccard"))
    KS = kulczynski_score = _score(same_as("kulczynski"))
    PhS = phi_score = _score(same_as("phi"))
    RTS = rogers_tanimoto_score = _score(same_as("rogers_tanimoto"))
    RRS = russel_rao_score = _score(same_as("russell_rao"))
    SS1S = sokal_sneath1_score = _score(same_as("sokal_sneath_1"))
    SS2S = sokal_sneath2_score = _score(same_as("sokal_sneath_2"))
    GAS = gamma_score = _score(same_as("hamann"))
    GPS = gplus_score = _score(same_as("pair_disagreement"))

    def calinski_harabasz_index(
        self,
        X: Data = None,
        y_pred: Labels = None,
        force_finite: bool | None = True,
        finite_value: float | None = 0.0,
        **kwargs: Any,
    ) -> float:
        """The variance between clusters over that within. Its `finite_value` is always 1."""
        clusters = self._clusters(X, y_pred)
        return float(self._finite(internal.calinski_harabasz, clusters, force_finite, 1.0))

    def ksq_detw_index(
        self, X: Data = None, y_pred: Labels = None, use_normalized: bool = True, **kwargs: Any
    ) -> float:
        """k² det W. With `use_normalized`, W's entries are first scaled to run from 0 to 1."""
        return internal.ksq_detw(self._clusters(X, y_pred), use_normalized)

    def dunn_index(
        self,
        X: Data = None,
        y_pred: Labels = None,
        use_modified: bool = True,
        force_finite: bool | None = True,
        finite_value: float | None = 0.0,
        **kwargs: Any,
    ) -> float:
        """Dunn's index. With `use_modified`, gaps run from a row to a lower label's mean."""
        formula = partial(internal.dunn, modified=use_modified)
        return float(self._finite(formula, self._clusters(X, y_pred), force_finite, finite_value))

    def duda_hart_index(
        self,
        X: Data = None,
        y_pred: Labels = None,
        chunk_size: int = 5000,
        force_finite: bool | None = True,
        finite_value: float | None = 1e10,
        **kwargs: Any,
    ) -> float:
        """Σ of each cluster's mean distance within, over Σ of its mean distance to the rest.

        That is not Duda and Hart's ratio. `chunk_size` has no effect: memory is linear in n.
        """
        clusters = self._clusters(X, y_pred)
        return float(self._finite(internal.duda_hart, clusters, force_finite, finite_value))

    def silhouette_index(
        self,
        X: Data = None,
        y_pred: Labels = None,
        multi_output: bool = False,
        force_finite: bool | None = True,
        finite_value: float | None = -1.0,
        chunk_size: int = 5000,
        **kwargs: Any,
    ) -> Any:
        """The mean silhouette, or with `multi_output` each row's. `chunk_size` has no effect."""
        clusters = self._clusters(X, y_pred)
        widths = self._finite(internal.silhouettes, clusters, force_finite, finite_value)
        return np.full(clusters.n, widths) if multi_output else float(np.mean(widths))

    def density_based_clustering_validation_index(
        self,
        X: Data = None,
        y_pred: Labels = None,
        force_finite: bool | None = True,
        finite_value: float | None = 0.0,
        return_type: str = "global",
        **kwargs: Any,
    ) -> Any:
        """DBCV with core distances that are power means of order +p, where the paper has −p.

        `return_type` is `"global"`, `"per-cluster"` for a `dict` by each label's rank, or `"both"`.
        """
        result = self._finite(internal.dbcv, self._clusters(X, y_pred), force_finite, finite_value)
        both = result if isinstance(result, tuple) else (result, {})
        results = {"global": both[0], "per-cluster": both[1], "both": both}
        if return_type not in results:
            raise ValueError(f"return_type is {return_type!r}; expected one of {list(results)}")
        return results[return_type]

    def f_measure_score(
        self,
        y_true: Labels = None,
        y_pred: Labels = None,
        beta: float = 1.0,
        force_finite: bool | None = True,
        finite_value: float | None = 0.0,
        **kwargs: Any,
    ) -> float:
        """The harmonic mean of precision and recall on pairs, in which `beta`² weighs recall."""
        check_beta(beta)
        formula = partial(external.f_measure, beta=beta)
        return float(self._finite(formula, self._table(y_true, y_pred), force_finite, finite_value))

    def v_measure_score(
        self,
        y_true: Labels = None,
        y_pred: Labels = None,
        beta: float = 1.0,
        force_finite: bool | None = True,
        finite_value: float | None = 0.0,
        **kwargs: Any,
    ) -> float:
        """The harmonic mean of `HS` and `CS`, in which `beta` weighs the second."""
        check_beta(beta)
        table = self._table(y_true, y_pred)
        h, c = (
            self._finite(formula, table, force_finite, finite_value)
            for formula in (external.homogeneity, external.completeness)
        )
        return float((1 + beta) * h * c / (beta * h + c)) if beta * h + c else 0.0

    CHI = calinski_harabasz_index
    KDI = ksq_detw_index
    DI = dunn_index
    DHI = duda_hart_index
    SI = silhouette_index
    DBCVI = density_based_clustering_validation_index
    FS = f_measure_score
    VMS = v_measure_score


# A bound method pickles by its name, and `help` shows it.
for _name, _method in vars(ClusteringMetric).items():
    if _name.endswith(("_index", "_score")):
        _method.__name__, _method.__qualname__ = _name, f"ClusteringMetric.{_name}"

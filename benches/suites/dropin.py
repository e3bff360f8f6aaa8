"""In place of scikit-learn and permetrics."""

import clusval_rs as cv
import genieclust
import numpy as np
import pandas as pd
import permetrics
from clusval_rs.compat.permetrics import ClusteringMetric
from harness import Case, blobs
from scipy import sparse
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfTransformer


def disturbed(labels, seed=1):
    """The labels, with three in ten drawn anew."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(len(labels)) < 0.3, rng.permutation(labels), labels)


def two_labelings(n, k):
    truth = np.random.default_rng(0).integers(0, k, n)
    return truth, disturbed(truth)


def tfidf(n, vocabulary=50_000, length=100, k=20):
    """Documents with Zipf's word frequencies. A third of each one's words are its topic's own."""
    rng = np.random.default_rng(0)
    labels, odds = rng.integers(0, k, n), 1 / np.arange(1, vocabulary + 1)
    words = rng.choice(vocabulary, (n, length), p=odds / odds.sum())
    words[:, ::3] = (words[:, ::3] + labels[:, None] * (vocabulary // k)) % vocabulary
    cells = (np.arange(n).repeat(length), words.ravel())
    counts = sparse.csr_matrix((np.ones(words.size), cells), shape=(n, vocabulary))
    return TfidfTransformer().fit_transform(counts), labels


def sparse_within_ss(X, labels):
    """scikit-learn's indices of means refuse sparse rows."""
    sums = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels))))) @ X
    return X.data @ X.data - np.sum(sums.power(2).sum(axis=1) / np.bincount(labels))


def beside_sklearn(name, size, arguments, target, **kwds):
    ours, theirs = (getattr(package, f"{name}_score") for package in (cv, metrics))
    return Case(
        ", ".join([name, *kwds.values(), size]),
        lambda: ours(*arguments, **kwds),
        lambda: theirs(*arguments, **kwds),
        "scikit-learn",
        target,
    )


def cases(data):
    pair = two_labelings(5_000_000, 10)
    yield Case(
        "adjusted_rand, 5,000,000 integers",
        lambda: cv.adjusted_rand_score(*pair),
        lambda: genieclust.compare_partitions.adjusted_rand_score(*pair),
        "genieclust",
        2,
    )
    yield beside_sklearn("adjusted_rand", "5,000,000 integers", pair, None)

    pair, names = two_labelings(200_000, 300), np.array([f"cluster {at}" for at in range(300)])
    for kind, convert, target in [
        ("integers", np.asarray, 20),
        ("strings", names.take, 10),
        ("string objects", names.astype(object).take, 10),
        ("categoricals", lambda codes: pd.Series(names[codes], dtype="category"), 10),
    ]:
        size, arguments = f"200,000 {kind}, 300 clusters", [convert(side) for side in pair]
        yield beside_sklearn("adjusted_mutual_info", size, arguments, target)

    pair = [np.char.add("entity ", side.astype(str)) for side in two_labelings(500_000, 400_000)]
    yield beside_sklearn("adjusted_rand", "500,000 strings, most of them distinct", pair, 2)

    table = np.random.default_rng(0).poisson(3, (300, 300))
    yield Case(
        "mutual_info of a given table, 300 × 300",
        lambda: cv.mutual_info_score(None, None, contingency=table),
        lambda: metrics.mutual_info_score(None, None, contingency=table),
        "scikit-learn",
        2,
    )

    documents = tfidf(20_000)
    for metric, target in [("cosine", 100), ("euclidean", 3)]:
        yield beside_sklearn("silhouette", "20,000 TF-IDF rows", documents, target, metric=metric)
    yield Case(
        "within_ss, 20,000 TF-IDF rows",
        lambda: cv.score(*documents, "within_ss")["within_ss"],
        lambda: sparse_within_ss(*documents),
        "SciPy",
        2,
    )
    X, labels = blobs(200_000, 8)
    nullable = pd.DataFrame(X, dtype="Float64"), labels
    yield beside_sklearn("calinski_harabasz", "200,000 × 8, a nullable frame", nullable, 2)

    X, labels = blobs(10_000, 16)
    ours, theirs = (
        cls(y_true=disturbed(labels), y_pred=labels, X=X)
        for cls in (ClusteringMetric, permetrics.ClusteringMetric)
    )
    for name in ours.SUPPORT:
        yield Case(
            f"compat.permetrics {name}, {'10,000 × 16' if name.endswith('I') else '10,000 labels'}",
            getattr(ours, name),
            getattr(theirs, name),
            "permetrics",
            10,
        )

"""A seeded battery for the study of choosing a clustering.

    python generated.py FOLDER FIRST_SEED LAST_SEED

writes one .npz for each family and seed, with the arrays of the public battery: `X`, `reference`
(0 is noise), `candidates` (-1 is noise), `method`, `parameter` and `ari`.
"""

import itertools
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture


def _sizes(rng, k, spread=3.0, n=None):
    weights = spread ** rng.random(k)
    n = n or int(np.exp(rng.uniform(np.log(max(200, 40 * k)), np.log(max(1500, 50 * k)))))
    return np.maximum((n * weights / weights.sum()).astype(int), 12)


def _centres(rng, radii, p, gap):
    """Random centres, packed closely, each pair at least gap * (their mean radius) apart."""
    centres, box = [np.zeros(p)], gap * radii.mean() / p**0.5 / 2
    while len(centres) < len(radii):
        c, m = rng.uniform(-box, box, p), len(centres)
        if (np.linalg.norm(centres - c, axis=1) >= gap * (radii[:m] + radii[m]) / 2).all():
            centres.append(c)
        else:
            box *= 1.003
    return np.array(centres)


def _rotation(rng, p):
    return np.linalg.qr(rng.normal(size=(p, p)))[0]


def _stack(parts):
    return np.vstack(parts), np.repeat(np.arange(1, len(parts) + 1), [len(x) for x in parts])


def _blobs(rng, k, p, gap, sizes=3.0, radii=1.3, stretch=1.0, n=None, draw=None):
    draw = draw or rng.standard_normal
    r = radii ** rng.random(k)
    return _stack(
        [
            c + s * (draw((m, p)) / stretch ** rng.random(p)) @ _rotation(rng, p)
            for c, s, m in zip(_centres(rng, r, p, gap), r, _sizes(rng, k, sizes, n), strict=True)
        ]
    )


def separated(rng):
    return _blobs(rng, rng.integers(2, 10), rng.choice([2, 2, 3, 8]), rng.uniform(6, 12))


def overlapping(rng):
    return _blobs(rng, rng.integers(2, 9), rng.choice([2, 2, 3]), rng.uniform(3, 4.5), stretch=1.5)


def unequal(rng):
    return _blobs(rng, rng.integers(2, 8), 2, rng.uniform(4.5, 8), sizes=20, radii=6)


def many(rng):
    return _blobs(rng, rng.integers(12, 28), 2, rng.uniform(3.5, 6), sizes=1.5, stretch=1.5)


def elongated(rng):
    return _blobs(rng, rng.integers(2, 7), rng.choice([2, 3]), rng.uniform(2.5, 5), stretch=8)


def heavy_tails(rng):
    return _blobs(
        rng,
        rng.integers(2, 7),
        rng.choice([2, 4]),
        rng.uniform(5, 9),
        draw=lambda shape: rng.standard_t(3, shape),
    )


def nested(rng):
    """Groups of blobs, labelled by blob."""
    groups = _centres(rng, np.ones(rng.integers(2, 4)), 2, rng.uniform(20, 35))
    return _stack(
        [
            g + c + rng.normal(size=(rng.integers(40, 150), 2))
            for g in groups
            for c in _centres(rng, np.ones(rng.integers(1, 4)), 2, rng.uniform(4.5, 7))
        ]
    )


def tiles(rng):
    """Uniform boxes of several densities with narrow gaps."""
    k, gap = rng.integers(2, 7), rng.uniform(0.1, 0.4)
    return _stack(
        [
            rng.random((m, 2)) + (1 + gap) * np.array(divmod(c, 2))
            for c, m in enumerate(_sizes(rng, k))
        ]
    )


def _curve(rng, x, y, blur):
    return np.c_[x, y] + blur * rng.normal(size=(len(x), 2))


def rings(rng):
    k, blur, first = rng.integers(2, 5), rng.uniform(0.03, 0.13), rng.integers(2)
    angles = [rng.uniform(0, 2 * np.pi, rng.integers(200, 400)) for _ in range(k)]
    return _stack(
        [_curve(rng, r * np.cos(t), r * np.sin(t), blur) for r, t in enumerate(angles, first)]
    )


def spirals(rng):
    k, m, blur = rng.integers(2, 4), rng.integers(120, 450), rng.uniform(0.03, 0.2)
    t = np.linspace(1.5**2, rng.uniform(6, 10) ** 2, m) ** 0.5
    return _stack(
        [
            _curve(rng, t * np.cos(t + a), t * np.sin(t + a), blur)
            for a in 2 * np.pi * np.arange(k) / k
        ]
    )


def moons(rng):
    blur, (s, t) = rng.uniform(0.04, 0.13), [rng.uniform(0, np.pi, m) for m in _sizes(rng, 2)]
    return _stack(
        [_curve(rng, np.cos(s), np.sin(s), blur), _curve(rng, 1 - np.cos(t), 0.5 - np.sin(t), blur)]
    )


def lines(rng):
    wave, blur = rng.choice([0, 0.7]), rng.uniform(0.03, 0.13)
    xs = [rng.uniform(0, 7, rng.integers(100, 350)) for _ in range(rng.integers(2, 6))]
    return _stack([_curve(rng, x, c + wave * np.sin(x), blur) for c, x in enumerate(xs)])


def noisy(rng):
    X, y = [separated, rings, moons, lines][rng.integers(4)](rng)
    m, pad = int(len(X) * rng.uniform(0.03, 0.2)), 0.15 * np.ptp(X, axis=0)
    return np.r_[X, rng.uniform(X.min(0) - pad, X.max(0) + pad, (m, X.shape[1]))], np.r_[
        y, np.zeros(m, int)
    ]


def integers(rng):
    """Blobs rounded to a grid, so that many rows are duplicates."""
    X, y = _blobs(rng, rng.integers(2, 6), rng.choice([2, 3, 6]), rng.uniform(4.5, 8))
    return np.round(X * rng.uniform(0.8, 3)), y


def high_dimensional(rng):
    return _blobs(rng, rng.integers(2, 8), rng.choice([10, 20, 40]), rng.uniform(3, 7), stretch=3)


def mixed_scales(rng):
    """Like a table of measurements: overlapping classes, some skewed columns, unequal units."""
    p = rng.integers(5, 25)
    X, y = _blobs(rng, rng.integers(2, 7), p, rng.uniform(3, 6), sizes=5, radii=2, stretch=4)
    skewed = rng.random(p) < 0.3
    X[:, skewed] = np.exp(0.6 * X[:, skewed] / X[:, skewed].std(0))
    return X * 10 ** rng.random(p), y


def crowded(rng):
    """Many blobs of different shapes that overlap heavily."""
    return _blobs(
        rng, rng.integers(5, 18), 2, rng.uniform(2.3, 3.3), sizes=2, radii=1.6, stretch=2.5
    )


def halo(rng):
    """Dense cores in or beside a sparse cloud."""
    cores = _centres(rng, np.ones(rng.integers(1, 4)), 2, rng.uniform(5, 9))
    radius, m = rng.uniform(4, 9), rng.integers(80, 300)
    cloud = cores.mean(0) + radius * (rng.normal(size=(m, 2)) + np.array([rng.uniform(0, 3), 0]))
    return _stack([cloud] + [c + rng.normal(size=(rng.integers(80, 300), 2)) for c in cores])


def crossing(rng):
    """Thin Gaussians that touch or cross."""
    return _blobs(rng, rng.integers(2, 6), 2, rng.uniform(0.8, 2), stretch=25)


def collage(rng):
    """Arcs, bars, discs and blobs of different sizes and densities, placed close together."""
    parts, gap = [], rng.uniform(0.05, 0.4)
    for m in _sizes(rng, rng.integers(3, 9), 6):
        t, blur = rng.random(m), rng.uniform(0.01, 0.08)
        arc, turn = t * rng.uniform(2, 2 * np.pi), rng.uniform(0, 2 * np.pi, m)
        shape = (
            [
                _curve(rng, np.cos(arc), np.sin(arc), blur),
                np.c_[3 * t, 6 * blur * rng.random(m)],
                _curve(rng, t**0.5 * np.cos(turn), t**0.5 * np.sin(turn), 0),
                0.35 * rng.normal(size=(m, 2)),
            ][rng.integers(4)]
            @ _rotation(rng, 2)
            * 3 ** rng.random()
        )
        step = 0.1 * _rotation(rng, 2)[0] * rng.choice([-1, 1])
        while parts and cdist(shape, np.vstack(parts)).min() < gap:
            shape = shape + step
        parts.append(shape)
    return _stack(parts)


def bridged(rng):
    """Blobs joined by thin trails of points."""
    X, y = _blobs(rng, rng.integers(2, 8), 2, rng.uniform(6, 10), sizes=5, radii=2)
    means = np.array([X[y == c].mean(0) for c in range(1, y.max() + 1)])
    trails = np.vstack(
        [np.linspace(a, b, rng.integers(10, 40)) for a, b in itertools.pairwise(means)]
    )
    return np.r_[X, trails + 0.1 * rng.normal(size=trails.shape)], np.r_[
        y, np.zeros(len(trails), int)
    ]


def records(rng):
    """Weakly separated classes seen through correlated, skewed, and nearly constant columns."""
    X, y = _blobs(
        rng, rng.integers(2, 8), rng.integers(3, 7), rng.uniform(2, 4), sizes=8, radii=2, stretch=2
    )
    p = rng.integers(6, 30)
    X = X @ rng.normal(size=(X.shape[1], p))
    X = (X - X.mean(0)) / X.std(0) + 0.3 * rng.normal(size=X.shape)
    kind = rng.choice(3, p, p=[0.6, 0.3, 0.1])
    X[:, kind == 1] = np.exp(0.7 * X[:, kind == 1])
    X[:, kind == 2] = X[:, kind == 2] > 1.5
    return X * 30 ** rng.random(p), y


FAMILIES = [
    separated,
    overlapping,
    unequal,
    many,
    elongated,
    heavy_tails,
    nested,
    tiles,
    rings,
    spirals,
    moons,
    lines,
    noisy,
    integers,
    high_dimensional,
    mixed_scales,
    crowded,
    halo,
    crossing,
    collage,
    bridged,
    records,
]


def separated_mixture(seed):
    """A well-separated Gaussian mixture: k = 2..12, p = 2..50, n = 200..3000, sizes up to 5:1."""
    rng = np.random.default_rng(seed)
    k, p, n = rng.integers(2, 13), round(2 * 25 ** rng.random()), round(200 * 15 ** rng.random())
    return _blobs(rng, k, p, rng.uniform(8, 14), sizes=5, n=n)


def fits(X, true_k, seed):
    """Yield (method, parameter, labels) for each candidate."""
    trees = {method: linkage(X, method) for method in ("ward", "single")}
    for k in range(2, max(15, int(1.5 * true_k)) + 1):
        yield "kmeans", k, KMeans(k, n_init=3, random_state=seed).fit_predict(X)
        yield "gmm", k, GaussianMixture(k, random_state=seed).fit_predict(X)
        for method, tree in trees.items():
            yield method, k, fcluster(tree, k, "maxclust") - 1
    for size in (5, 10, 20, 40):
        yield "hdbscan", size, HDBSCAN(min_cluster_size=size).fit_predict(X)


def make(family, seed):
    X, y = family(np.random.default_rng([zlib.crc32(family.__name__.encode()), seed]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        method, parameter, candidates = zip(
            *(f for f in fits(X, y.max(), seed) if f[2].max() > 0), strict=True
        )
    ari = [adjusted_rand_score(y[y > 0], labels[y > 0]) for labels in candidates]
    return dict(
        X=X, reference=y[None], candidates=candidates, method=method, parameter=parameter, ari=ari
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for seed in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
        for family in FAMILIES:
            np.savez_compressed(folder / f"{family.__name__}-{seed}.npz", **make(family, seed))

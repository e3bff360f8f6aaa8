"""How each curve, the plateau and the vote rank the candidates, best first."""

import math
import numbers
from collections import Counter, defaultdict
from itertools import groupby
from typing import Any

import numpy as np

from .._types import Floats
from ._candidate import Candidate
from ._knee import find_knee
from ._scoring import Curve

#: Xie–Beni's fall counts as the drift towards k = n once it has lasted this many steps.
_DRIFT_STEPS = 3
#: A clustering with more noise than this is on no plateau.
_MOST_PLATEAU_NOISE = 0.75


def best_by_k(curve: Curve, candidates: list[Candidate]) -> tuple[Floats, Floats]:
    """Each number of clusters, and the best value that it got, with k = 1 if that is known."""
    found = defaultdict(list, {1: [curve.start]} if np.isfinite(curve.start) else {})
    for candidate, value in zip(candidates, curve.values.tolist(), strict=True):
        if math.isfinite(value):
            found[candidate.n_clusters].append(value)
    best = min if curve.entry.sign < 0 else max
    return np.array(sorted(found), float), np.array([best(found[k]) for k in sorted(found)])


def rank_by_curve(curve: Curve, candidates: list[Candidate]) -> list[Candidate]:
    """Empty if the curve picks nothing."""
    entry, counts = curve.entry, np.array([candidate.n_clusters for candidate in candidates])
    merits, distances = (entry.sign or 1) * curve.values, np.zeros(len(candidates))
    known = merits[~np.isnan(merits)]
    if entry.best == "none" or len(known) == 0 or (len(known) > 1 and np.all(known == known[0])):
        return []
    if curve.before is not None:
        after, before = (
            1 - values if entry.name == "r_squared" else values
            for values in (curve.values, curve.before)
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            merits = after / before
    elif entry.name == "xie_beni":
        distances = np.maximum(counts - _start_of_drift(*best_by_k(curve, candidates)), 0)
    elif entry.best not in ("max", "min"):
        target = _read(entry.best, *best_by_k(curve, candidates))
        if target is None:
            return []
        distances = np.abs(counts - target)
    order = np.lexsort((counts, -merits, distances))
    return [candidates[at] for at in order[~np.isnan(merits[order])].tolist()]


def _read(rule: str, k: Floats, values: Floats) -> float | None:
    """The number of clusters that the curve points to."""
    if rule.startswith("knee"):
        knee = find_knee(k, values, levels_off=True)
        return knee and float(knee.x)
    if len(k) < 2:
        return None
    if rule == "drop":
        # Below 10, Hartigan took a gain for nothing.
        gains = np.maximum(values, 0) + 10
        return float(k[1:][np.argmax(gains[:-1] / gains[1:])])
    if rule == "before_one":
        below = np.flatnonzero(values < 1)
        return float(k[below[0] - 1]) if len(below) and below[0] > 0 else None
    above = (
        values - np.polyval(np.polyfit(np.log(k), values, 1), np.log(k)) if len(k) > 2 else values
    )
    return float(k[np.argmax(above if rule == "peak" else -above)])


def _start_of_drift(k: Floats, values: Floats) -> float:
    """The k from which the curve only falls. If it falls throughout, nothing shows a drift."""
    rises = np.flatnonzero(np.diff(values) > 0) + 1
    return float(k[rises[-1]]) if len(rises) and rises[-1] + _DRIFT_STEPS < len(k) else np.inf


def rank_by_plateau(candidates: list[Candidate], n: int) -> list[Candidate] | None:
    """The ranges of a parameter with one number of clusters, widest first, each from its middle.

    It is None where no parameter is varied but the number of clusters.
    """
    plateaus, applies = [], False
    for name, line in _lines(candidates):
        values = sorted({candidate.params[name] for candidate in line})
        if len(values) < 3 or all(c.params[name] == c.n_clusters for c in line if not c.error):
            continue
        applies, places = True, dict(zip(values, _evenly(np.array(values, float)), strict=True))
        usable = [
            c
            for c in line
            if not c.error and c.noise_fraction <= _MOST_PLATEAU_NOISE and c.n_clusters <= n / 2
        ]
        counts = {
            value: Counter(c.n_clusters for c in usable if c.params[name] == value)
            for value in values
        }
        for k, run in groupby(
            values, key=lambda value: max(counts[value], key=counts[value].__getitem__, default=0)
        ):
            span = [places[value] for value in run]
            inside = [
                c
                for c in usable
                if c.n_clusters == k and span[0] <= places[c.params[name]] <= span[-1]
            ]
            inside.sort(
                key=lambda c: round(abs(2 * places[c.params[name]] - span[0] - span[-1]), 9)
            )
            if inside and len(span) > 1:
                plateaus.append((-round(span[-1] - span[0], 9), inside[0].noise_fraction, inside))
    ranked = (
        candidate
        for *_, inside in sorted(plateaus, key=lambda found: found[:2])
        for candidate in inside
    )
    return list(dict.fromkeys(ranked)) if applies else None


def _lines(candidates: list[Candidate]) -> list[tuple[str, list[Candidate]]]:
    """For each numeric parameter, the sets of candidates that differ in it alone."""
    lines: dict[tuple[Any, ...], list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        for name, value in candidate.params.items():
            is_exempt = name.split("__")[-1] in ("n_clusters", "n_components", "random_state")
            if isinstance(value, numbers.Real) and np.isfinite(float(value)) and not is_exempt:
                others = repr([item for item in candidate.params.items() if item[0] != name])
                lines[name, candidate.source, others].append(candidate)
    return [(key[0], line) for key, line in lines.items()]


def _evenly(values: Floats) -> Floats:
    """From 0 to 1, on a log scale if the values are spaced more evenly on that."""
    scales = [values, np.log(values)] if values[0] > 0 else [values]
    places: list[Floats] = [(scale - scale[0]) / np.ptp(scale) for scale in scales]
    return min(places, key=lambda scale: float(np.diff(scale).std()))


def rank_by_vote(picks: list[Candidate], otherwise: list[Candidate]) -> list[Candidate]:
    """By the votes for a candidate's number of clusters, then for itself, then as `otherwise`."""
    for_k, for_candidate = Counter(pick.n_clusters for pick in picks), Counter(picks)
    return (
        sorted(otherwise, key=lambda c: (-for_k[c.n_clusters], -for_candidate[c])) if picks else []
    )

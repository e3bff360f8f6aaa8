"""What is known about each index."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from . import _clusval_rs as core

type Kind = Literal["crisp", "fuzzy", "hierarchy", "external"]


@dataclass(frozen=True)
class Entry:
    """One index of the catalogue.

    Attributes:
        kind: Which call computes it: `score`, `score_fuzzy`, `score_hierarchy` or `compare`.
        name: Its name in that call.
        best: How a sweep reads its curve: `max`, `min`, `knee_rising`, `knee_falling`, `peak`
            or `dip` against the trend, `jump`, `drop`, `before_one`, or `none` for a mere term.
        range: Its least and its largest possible value.
        cost: How its time grows with rows (n), features (p) and clusters (k).
        metrics: `euclidean` if it needs coordinates under that metric, else `any`.
        source: Who defined it.
        family: The indices that it is akin to.
        formula: Its definition.
        about: When to use it and how to read it.
        weights: Which `sample_weight` it takes: `any`, `counts` (none between 0 and 1),
            `whole` or `none`.
        scale_free: Whether scaling the data leaves it unchanged.
        compares_distances: Whether rounding can move it where distances tie.
        relative: Whether it depends on the other clusterings of the same call.
        alias: Whether it is only another name for the entry before it.
    """

    kind: Kind
    name: str
    best: str
    range: tuple[float, float]
    cost: str
    metrics: str
    source: str
    family: str
    formula: str
    about: str
    weights: str
    scale_free: bool
    compares_distances: bool
    relative: bool
    alias: bool

    @property
    def sign(self) -> int:
        """1 if higher is better at a fixed k, −1 if lower is, and 0 if neither."""
        higher, lower = ("max", "knee_rising", "peak"), ("min", "knee_falling", "dip")
        return (self.best in higher) - (self.best in lower)


@cache
def _entries() -> dict[tuple[Kind, str], Entry]:
    entries = (Entry(**fields) for fields in core.catalog())
    return {(entry.kind, entry.name): entry for entry in entries}


def catalog(kind: Kind | None = None) -> list[Entry]:
    """Every index, or those of one kind. `pandas.DataFrame(catalog())` makes a table of them."""
    entries = [entry for entry in _entries().values() if kind in (None, entry.kind)]
    if not entries:
        raise ValueError(f"kind is {kind!r}; expected 'crisp', 'fuzzy', 'hierarchy' or 'external'")
    return entries


def find_entry(name: str, *kinds: Kind) -> Entry:
    """The entry of the first of `kinds` that has the name, or an error with the nearest names."""
    for kind in kinds:
        if entry := _entries().get((kind, name)):
            return entry
    raise ValueError(core.unknown_name(kinds[0], name))

"""What calls with several values return."""

import html
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._types import Floats

#: A name, a list of names, or "all".
type Names = str | Iterable[str]


class UndefinedIndexWarning(UserWarning):
    """An index that was asked for by name has no value, so its cell is `nan`."""


class Scores[Value, Reason](dict[str, Value]):
    """A `dict` from the name of an index to its value.

    Attributes:
        reasons: For each index that is `nan`, why. Where the values are arrays, it holds a
            `dict` from each such position to its reason.
    """

    @cached_property
    def reasons(self) -> dict[str, Reason]:
        return {}


def as_names(names: Names) -> list[str] | None:
    """None stands for all."""
    if isinstance(names, str):
        return None if names == "all" else [names]
    return list(names)


def single_scores(cells: Iterable[tuple[str, float | str]], warn: bool) -> Scores[float, str]:
    """From the core's cells, each of which is a value or the reason why there is none."""
    scores: Scores[Any, str] = Scores(cells)
    if str in map(type, scores.values()):
        scores.reasons = {name: cell for name, cell in scores.items() if isinstance(cell, str)}
        scores.update(dict.fromkeys(scores.reasons, np.nan))
        if warn:
            warnings.warn("; ".join(scores.reasons.values()), UndefinedIndexWarning, stacklevel=3)
    return scores


def array_scores(
    columns: Iterable[tuple[str, Sequence[float | str]]], warn: bool
) -> Scores[Floats, dict[int, str]]:
    scores: Scores[Floats, dict[int, str]] = Scores()
    for name, cells in columns:
        scores[name] = np.array([np.nan if isinstance(cell, str) else cell for cell in cells])
        if reasons := {at: cell for at, cell in enumerate(cells) if isinstance(cell, str)}:
            scores.reasons[name] = reasons
    if warn and scores.reasons:
        firsts = (next(iter(reasons.items())) for reasons in scores.reasons.values())
        message = "; ".join(f"labeling {at}: {reason}" for at, reason in firsts)
        warnings.warn(message, UndefinedIndexWarning, stacklevel=3)
    return scores


class Table(dict[str, NDArray[Any]]):
    """A `dict` of columns that prints as a table. `pandas.DataFrame(table)` converts it."""

    _MOST_ROWS = 60

    @classmethod
    def of(cls, columns: dict[str, Any]) -> Table:
        return cls({name: _as_column(values) for name, values in columns.items()})

    def to_pandas(self) -> Any:
        """The table as a `pandas.DataFrame`."""
        import pandas

        return pandas.DataFrame(dict(self))

    def _lines(self) -> list[list[str]]:
        count, half = len(next(iter(self.values()), ())), self._MOST_ROWS // 2
        rows = (
            range(count) if count <= 2 * half else [*range(half), -1, *range(count - half, count)]
        )
        cells = (
            [_show(column[row]) if row >= 0 else "…" for column in self.values()] for row in rows
        )
        return [[str(name) for name in self], *cells]

    def __repr__(self) -> str:
        lines = self._lines()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join(
            "  ".join(map(str.rjust, line, widths, strict=True)).rstrip() for line in lines
        )

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{as_html(cell)}</{tag}>" for cell in cells) + "</tr>"

        head, *body = self._lines()
        rows = "".join(row(cells, "td") for cells in body)
        return f"<table><thead>{row(head, 'th')}</thead><tbody>{rows}</tbody></table>"


def as_html(text: str) -> str:
    """Text that stays text: notebooks would also typeset whatever lies between two `$`."""
    return html.escape(text).replace("$", "<span>$</span>")


def _as_column(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ndarray):
        return values
    if all(isinstance(value, int | float | np.number) for value in values):
        column = np.array(values)
        if column.tolist() == list(values) or np.isnan(column).any():
            return column
    return np.fromiter(values, dtype=object, count=len(values))


def _show(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e3 <= abs(float(value)) < 1e9 else f"{value:.4g}"
    return "" if value is None else " ".join(str(value).split())

"""Progress bars: by default only after two seconds, in a terminal or a notebook."""

import sys
from typing import Any


def bar(progress: bool | None, delay: float = 2.0, **settings: Any) -> Any:
    """A tqdm bar. True shows it at once, wherever the output goes, and False never."""
    from tqdm.auto import tqdm

    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    hidden = not (is_watched if progress is None else progress)
    return tqdm(disable=hidden, delay=0 if progress else delay, leave=False, **settings)


class StepBar:
    """The bar of one call into the core, which has already waited if it should."""

    def __init__(self, progress: bool | None) -> None:
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        self._bar = bar(progress, delay=0, desc="clusval_rs", total=1, bar_format=layout)

    def show(self, done: int, planned: int) -> None:
        self._bar.total = max(planned, done, 1)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        self._bar.close()

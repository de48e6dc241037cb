"""A progress bar for calls outside pytest, in a terminal or a notebook."""

from typing import Any

lazy from tqdm.auto import tqdm

# A call that is over sooner shows nothing.
SILENT_SECONDS = 3


class ProgressBar:
    def __init__(self) -> None:
        self._bar: Any = None

    def __call__(self, done: int, total: int) -> None:
        if not done:
            self._close()  # An interrupted call leaves its bar open.
            self._bar = tqdm(total=total, unit=" measurements", delay=SILENT_SECONDS, leave=False)
        self._bar.update(done - self._bar.n)
        if done == total:
            self._close()

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()

"""The progress of a layer that takes several runs."""

from collections.abc import Callable


class WorkMeter:
    """Turns the share of each run that is done into that of all, weighting them by their work."""

    def __init__(self, progress: Callable[[float], None] | None, all_work: int) -> None:
        self._progress, self._all_work, self._begun_work = progress, all_work, 0

    def begin(self, work: int) -> Callable[[float], None] | None:
        """Return where the next run reports its own share, or None if nobody listens."""
        done_work, progress = self._begun_work, self._progress
        self._begun_work += work
        if progress is None:
            return None
        return lambda share: progress(min((done_work + share * work) / self._all_work, 1))

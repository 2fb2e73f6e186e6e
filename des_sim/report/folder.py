"""The folder that `run --out` writes: the result, and its report."""

from collections.abc import Collection
from pathlib import Path

from des_sim.formats import msprof, result_files, whole_files
from des_sim.results.result import Result

REPORT_NAME = "report.html"
BUFFERS_NAME = "buffers"
TIMELINE_NAME, LOG_NAME = "trace.json", "instructions.csv"


def check(folder: Path) -> None:
    """Raise OSError if `write` could not write there."""
    result_files.check_folder(folder, [REPORT_NAME])


def left_over(result: Result, folder: Path, *, timeline: bool, log: bool) -> list[str]:
    """Return what another run wrote there and this one will not replace. It may still be wanted."""
    replaced = {BUFFERS_NAME: bool(result.buffers), TIMELINE_NAME: timeline, LOG_NAME: log}
    names = [name for name, is_new in replaced.items() if not is_new and (folder / name).exists()]
    earlier = folder / result_files.JSON_NAME
    if not (names and earlier.is_file()):
        return []
    return [] if earlier.read_bytes() == result_files.to_json(result.to_dict()).encode() else names


def write(result: Result, folder: Path, cores: Collection[int] | None = None) -> None:
    """Write all the files or none. msprof's are written for `cores`, or for all."""
    try:
        from des_sim.report.pages.run_page import run_page

        page = run_page(result)
    except Exception:
        _write(result, folder, cores, None)  # The run may have been long, so it is saved anyway.
        raise
    _write(result, folder, cores, page)


def _write(result: Result, folder: Path, cores: Collection[int] | None, page: str | None) -> None:
    with whole_files.Drafts() as drafts:
        if result.buffers:
            from des_sim.formats.launches.buffers import npy_files

            drafts.write(folder / BUFFERS_NAME, npy_files(result.buffers))
        drafts.replace_folder(folder / msprof.FOLDER_NAME, msprof.files(result.steps, cores))
        if page is None:
            drafts.remove(folder / REPORT_NAME)
        else:
            drafts.write(folder, {REPORT_NAME: page})
        drafts.write(folder, result_files.files_of(result))

"""The flags of `run` that record a timeline or an instruction log."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click

if TYPE_CHECKING:
    from des_sim.system.architecture import Architecture
    from des_sim.tools.watch.player import Script
    from des_sim.tools.watch.recording import Recording
    from des_sim.tools.watch.scene import Scene

F = TypeVar("F", bound=Callable[..., Any])

_DEFAULT_BYTES = 95 * 2**20  # Under 100 MB, however a MB is counted.
_LEAST_BYTES, _MOST_BYTES = 5 * 2**20, 4 * 2**30


def _size_bytes(_: object, __: object, text: str | None) -> int | None:
    if text is None:
        return None
    from des_sim.inputs.errors import InputError
    from des_sim.inputs.units import parse_quantity

    try:
        size_bytes = parse_quantity(text.strip(), "B")
    except InputError as error:
        raise click.BadParameter(str(error)) from None
    if not _LEAST_BYTES <= size_bytes <= _MOST_BYTES:
        raise click.BadParameter("it must be from 5 MiB to 4 GiB")
    return size_bytes


_OPTIONS = (
    click.option("--timeline", is_flag=True, help="Write trace.json too, for Perfetto."),
    click.option(
        "--component",
        "components",
        metavar="PART",
        multiple=True,
        help="Limit the timeline to this, as in sm[0-3] or dram. May be repeated.",
    ),
    click.option(
        "--core-id",
        "core_ids",
        metavar="LIST",
        multiple=True,
        help='Limit the timeline and msprof\'s files to these Ascend cores, as in "0|3".',
    ),
    click.option(
        "--timeline-size",
        "size_bytes",
        metavar="SIZE",
        callback=_size_bytes,
        help="Coarsen the timeline to stay under this, as in 500MiB. Default: 95 MiB.",
    ),
    click.option(
        "--log-instructions",
        "logged",
        metavar="PART",
        multiple=True,
        help="Write instructions.csv too, of this, as in sm[0].warp[2]. May be repeated.",
    ),
    click.option(
        "--from",
        "start",
        metavar="WHEN",
        help="Begin the timeline and the log at a cycle, a time (12us) or a layer.",
    ),
    click.option("--to", "end", metavar="WHEN", help="End them there, or at that layer's end."),
)


def recording_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Recordings(NamedTuple):
    """They come from a playing of their own, so the run itself keeps its speed and its workers."""

    timeline: bool
    components: tuple[str, ...]
    core_ids: tuple[str, ...]
    size_bytes: int | None
    logged: tuple[str, ...]
    start: str | None
    end: str | None

    @property
    def wanted(self) -> bool:
        return self.timeline or bool(self.logged)

    def check_flags(self, out: Path | None, *, measured: bool) -> None:
        if self.wanted and measured:
            raise click.UsageError("A measured layer has no events to record: drop --measured.")
        if (self.components or self.size_bytes) and not self.timeline:
            raise click.UsageError("--component and --timeline-size need --timeline.")
        if (self.start, self.end) != (None, None) and not self.wanted:
            raise click.UsageError("--from and --to need --timeline or --log-instructions.")
        if self.wanted and not out:
            raise click.UsageError("--timeline and --log-instructions need --out DIR.")
        if self.core_ids and not out:
            raise click.UsageError("--core-id chooses what is written, so it needs --out DIR.")

    def cores(self, arch: "Architecture") -> frozenset[int] | None:
        """None stands for all."""
        if not self.core_ids:
            return None
        from des_sim.formats.core_ids import read_core_ids

        return read_core_ids(self.core_ids, arch)

    def check(self, script: "Script | None", out: Path | None) -> None:
        if not (out and script and self.wanted):
            return
        from des_sim.formats import whole_files
        from des_sim.report.folder import LOG_NAME, TIMELINE_NAME

        whole_files.check(out, [TIMELINE_NAME, LOG_NAME])
        self._recording(script, self.components).check("--component")
        self._recording(script, self.logged).check("--log-instructions")

    def write(self, script: "Script | None", out: Path | None) -> None:
        if not (out and script and self.wanted):
            return
        from des_sim.cli.output import say
        from des_sim.formats import whole_files
        from des_sim.report.folder import LOG_NAME, TIMELINE_NAME
        from des_sim.tools.watch import instruction_log, timeline

        if self.logged:
            with _progress(script) as progress:
                chunks = instruction_log.chunks(self._recording(script, self.logged), progress)
                whole_files.write(out, {LOG_NAME: chunks})
        if self.timeline:
            size_bytes = self.size_bytes or _DEFAULT_BYTES
            with _progress(script) as progress:
                recording = self._recording(script, self.components, self.cores(script.arch))
                chunks, remark = timeline.record(recording, size_bytes, progress)
                whole_files.write(out, {TIMELINE_NAME: chunks})
            if remark:
                say(f"note: {TIMELINE_NAME} {remark}")

    def _recording(
        self, script: "Script", selectors: tuple[str, ...], cores: frozenset[int] | None = None
    ) -> "Recording":
        from des_sim.tools.watch.recording import Recording

        return Recording(
            script=script, selectors=selectors, start=self.start, end=self.end, cores=cores
        )


@contextlib.contextmanager
def _progress(script: "Script") -> Iterator[Callable[["Scene"], None]]:
    from des_sim.report.progress import progress_bar

    def report(scene: "Scene") -> None:
        if draw:
            share = (scene.origin.steps - 1) / len(script.layer_names) if script.layer_names else 0
            draw(share, f"recording {scene.part.step_name}")

    with progress_bar() as draw:
        yield report

"""instructions.csv: when each instruction of some parts of a machine issued and completed."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

from des_sim.events.view import Instruction, View
from des_sim.formats.result_files import csv_cell
from des_sim.tools.watch.player import Player
from des_sim.tools.watch.recording import Recording
from des_sim.tools.watch.scene import Scene

_COLUMNS = """step component warp pipe pc instruction
    issue_cycle complete_cycle stall_cycles stall_reason"""


def chunks(recording: Recording, progress: Callable[[Scene], None]) -> Iterator[bytes]:
    yield _lines([_COLUMNS.split()])
    for take in recording.takes(Player(recording.script), progress):
        while take.goes_on:
            for view, batch in take.by_view(take.advance(take.end_ps)):
                yield _lines(_rows(take.scene, view, view.instructions(batch.in_order())))
        for view in take.views:
            yield _lines(_rows(take.scene, view, view.open_instructions()))


def _rows(scene: Scene, view: View, instructions: Iterable[Instruction]) -> Iterator[list[object]]:
    step, cycle_at = csv_cell(scene.part.step_name), scene.cycle_at
    for each in instructions:
        pc = None if each.pc is None else hex(each.pc)
        complete_cycle = None if each.complete_ps is None else cycle_at(each.complete_ps)
        what = [step, view.name_of(each.instance), each.warp, each.pipe, pc, csv_cell(each.text)]
        yield [*what, cycle_at(each.issue_ps), complete_cycle, each.stall_cycles, each.stall_reason]


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()

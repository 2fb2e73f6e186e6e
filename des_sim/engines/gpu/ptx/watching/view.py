"""The SMs while they run PTX: their events have statements, and their warps have values."""

import functools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from des_sim.engines.gpu.dispatcher import Dispatcher
from des_sim.engines.gpu.ptx.decoding.code import OPCODES
from des_sim.engines.gpu.ptx.running.source import ExecutedBlocks
from des_sim.engines.gpu.ptx.watching.launch_tree import LaunchTree
from des_sim.engines.gpu.ptx.watching.progress import Progress
from des_sim.engines.gpu.ptx.watching.statements import Statements
from des_sim.engines.gpu.ptx.watching.warp_values import WarpValues
from des_sim.engines.gpu.sm.component import Sms
from des_sim.engines.gpu.sm.state import PC_STEP_BYTES, SmEvent
from des_sim.engines.gpu.streams.pool import MAX_BLOCK_WARPS
from des_sim.engines.gpu.streams.source import StreamedKernel
from des_sim.engines.gpu.views.programs import Programs
from des_sim.engines.gpu.views.sms import BLOCK_EVENTS, ISSUES, SmsView, warps_of
from des_sim.events.jit import Ints, Record, Records
from des_sim.events.kernel import Note
from des_sim.events.recorder import Batch
from des_sim.events.view import Annotation, Bools, Described, Filter, Tree

# Beside those that are executed: what linking and rewriting turn into others.
_REWRITTEN = ("call", "ret", "wmma", "alloca", "stacksave", "stackrestore")


class _PtxPrograms(Programs):
    def __init__(self, sms: Sms, statements: Statements, first_rows: Ints) -> None:
        super().__init__(sms)
        self._statements, self._first_rows = statements, first_rows

    def text(self, row: int) -> str:
        index = int(np.searchsorted(self._first_rows, row, "right")) - 1
        return self._statements.instruction_text(index)


class PtxView(SmsView):
    LEADING_PARTS = ("block",)

    def __init__(self, sms: Sms, dispatcher: Dispatcher, kernel: StreamedKernel) -> None:
        source = kernel.source
        assert isinstance(source, ExecutedBlocks)
        values = WarpValues(source.task)
        self._statements, self._progress = values.statements, Progress(sms, dispatcher, kernel)
        super().__init__(sms, _PtxPrograms(sms, self._statements, source.issued["instruction"]))
        self._launch = LaunchTree(sms, source, values, self._progress)
        self._blocks = kernel.blocks
        self._annotation = functools.cache(self._annotation_at)

    def keep_state(self) -> None:
        self._launch.keep_start()

    def part(self, name: str, number: int | None) -> Filter | None:
        if name == "block" and number is not None:
            return self._of_block(number, range(self._progress.warps))._replace(
                part=functools.partial(self._part_of_block, number)
            )
        return super().part(name, number)

    def opcodes(self) -> Iterable[str]:
        return [*super().opcodes(), *OPCODES, *_REWRITTEN]

    def with_opcode(self, pattern: str) -> Filter:
        return _issues_of(self._statements.with_opcode(pattern))

    def with_line(self, file: str, line: int) -> Filter:
        return _issues_of(self._statements.with_line(file, line))

    def describe(self, event: Record, notes: Sequence[Note], cycle: int) -> Described:
        described = super().describe(event, notes, cycle)
        details = described.details
        if "warp" in details:
            sm = self.component.state[event["instance"]]
            block_slot, details["warp_in_block"] = divmod(details["warp"], self._progress.warps)
            details["block"] = int(sm["blocks"][block_slot]["number"])
        if event["kind"] == SmEvent.ISSUE:
            details |= self._statements.details(self._statements.pcs[_index(details["pc"])])
        return described

    def roots(self, cycle_at: Callable[[int], int]) -> Tree:
        return super().roots(cycle_at) | self._launch.roots(cycle_at)

    def warp_tree(self, sm: int, slot: int, cycle_at: Callable[[int], int]) -> object:
        return self._launch.warp_in_slot(sm, slot, cycle_at)

    def annotations(self, batch: Batch | None) -> Sequence[Annotation]:
        """The issues come first among the slices."""
        if batch is None:
            return ()
        pcs = batch.events["place"][batch.events["kind"] == SmEvent.ISSUE]
        return [self._annotation(pc) for pc in pcs.tolist()]

    def _annotation_at(self, address: int) -> Annotation:
        pc = self._statements.pcs[_index(address)]
        text, place = self._statements.origin(pc).text, self._statements.place(pc)
        return Annotation({"code": place, "instruction": text})

    def _part_of_block(self, block: int, name: str, number: int | None) -> Filter | None:
        """Its warps are counted within it."""
        if name != "warp":
            return self.part(name, number)
        if number is None or not 0 <= number < MAX_BLOCK_WARPS:
            return None
        own = range(number, min(number + 1, self._progress.warps))
        found = self._of_block(block, own)
        return found._replace(kinds=found.kinds & ~BLOCK_EVENTS)

    def _of_block(self, block: int, warps: range) -> Filter:
        def test(events: Records) -> Bools:
            is_about_block = BLOCK_EVENTS >> events["kind"] & 1 != 0
            chosen: Bools = is_about_block & (events["subject"] == block)
            if place := self._progress.place_of(block):
                numbers, cycles = warps_of(events) - place[1], events["time_ps"] // self.period_ps
                own = ~is_about_block & (events["instance"] == place[0])
                own &= (numbers >= warps.start) & (numbers < warps.stop)
                if own.any():
                    stay = self._progress.stay_cycles(block)
                    chosen |= own & (cycles >= stay.start) & (cycles < stay.stop)
            return chosen

        return Filter(test=test) if block < self._blocks and warps else Filter(0)


def _index(address: int) -> int:
    return address // PC_STEP_BYTES


def _issues_of(flags: Bools) -> Filter:
    """`flags` has one for each machine instruction."""
    return Filter(ISSUES * bool(flags.any()), lambda e: flags[e["place"] // PC_STEP_BYTES])

"""Runs a launch's blocks, in an order that depends on nothing but their code and their data.

A block runs to its end before the next begins. Only if it polls memory in vain do more start, up
to as many as the GPU can hold at once.
"""

import collections
import copy
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
import numpy.typing as npt

from des_sim.engines.gpu.ptx.decoding.code import Code
from des_sim.engines.gpu.ptx.ops import DISCARD
from des_sim.engines.gpu.ptx.program import Program
from des_sim.engines.gpu.ptx.running import specials
from des_sim.engines.gpu.ptx.running.kinds import PARAM_BASE, WORKSPACE_BASE
from des_sim.engines.gpu.ptx.running.shape import Shape
from des_sim.engines.gpu.ptx.running.state import BLOCK, LAUNCH, NONE, REGION, Status
from des_sim.engines.gpu.ptx.running.turns import advance
from des_sim.engines.gpu.ptx.syntax import Special
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.engines.gpu.streams.encoder import ENCODER, Encoder
from des_sim.events.jit import Ints, Record, Records
from des_sim.events.span import rows_of, span_of

Bytes = npt.NDArray[np.uint8]

_PAUSE_OPS = 1 << 18
_WORKSPACE_BYTES = 256


@attrs.frozen(kw_only=True, eq=False)
class Task:
    program: Program
    code: Code
    shape: Shape
    parameters: bytes
    sms: int
    wave_blocks: int
    instruction_limit: int  # For each warp.
    work_limit: int  # For each block.

    @property
    def shared_bytes(self) -> int:
        return self.program.static_shared_bytes + self.shape.shared_bytes


class Block:
    """The memory of a block that is running, which later ones reuse."""

    def __init__(self, state: Records, registers: Ints, shared: Bytes, local: Bytes) -> None:
        self.state, self.registers, self.shared, self.local = state, registers, shared, local
        self.span = span_of(state)
        self.number = int(state["number"][0])
        self._flat = registers.reshape(-1), local.reshape(-1)
        warps = state["warps"][0][: len(registers)]
        warps["number"] = np.arange(len(warps))
        warps["registers"], warps["local"] = (rows_of(flat, len(warps)) for flat in self._flat)
        state["shared"] = span_of(shared)

    def copy(self) -> "Block":
        shared, local = self.shared.copy(), self.local.copy()
        return Block(self.state.copy(), self.registers.copy(), shared, local)


class Execution:
    def __init__(self, task: Task, buffers: Mapping[int, Bytes]) -> None:
        """`buffers` is global memory, by address."""
        self.task, self.started = task, 0
        self.running: collections.deque[Block] = collections.deque()  # The first has the turn.
        self.launches = launches = np.zeros(1, LAUNCH)
        self.launch: Record = launches[0]
        self._spare: list[Block] = []
        self._stalled_ops = self._stalled_progress = self._executed = 0
        self._wants_another = False
        code, shape, launch = task.code, task.shape, self.launch
        launch["entry_pc"], launch["instruction_limit"] = code.entry_pc, task.instruction_limit
        launch["work_limit"] = task.work_limit
        launch["threads"], launch["warps"] = shape.threads, shape.warps
        launch["grid"], launch["sms"] = shape.grid, task.sms
        places = [code.slots.places.get(Special(name), DISCARD) for name in specials.BLOCK_IDS]
        launch["block_id_places"] = places
        launch["sm_id_place"] = code.slots.places.get(Special(specials.SM_ID), DISCARD)
        launch["ops"], launch["targets"] = span_of(code.ops), span_of(code.targets)
        self._attach(buffers, np.zeros(_WORKSPACE_BYTES, np.uint8))

    def record_into(self, encoder: Encoder, issued: Records) -> None:
        self.launch["is_recorded"] = 1
        self.launch["encoder"], self.launch["issued"] = span_of(encoder.state), span_of(issued)

    def fork(self, buffers: Mapping[int, Bytes]) -> "Execution":
        """Return one that goes on from here unrecorded, in a copy of global memory."""
        twin = copy.copy(self)
        twin.launches = self.launches.copy()
        twin.launch, twin._spare = twin.launches[0], []
        twin.running = collections.deque(block.copy() for block in self.running)
        twin._attach(buffers, self.memory[WORKSPACE_BASE].copy())
        return twin

    @property
    def has_ended(self) -> bool:
        return not self.running and self.started == self.task.shape.blocks

    @property
    def starts_another(self) -> bool:
        """Whether the next call of `advance` begins a block."""
        return self._wants_another or not self.running

    def advance(self, budget_ops: int = _PAUSE_OPS) -> tuple[Status, Block]:
        """Run one block for a while. If it has ended, it is valid only until the next call.

        STALLED means that no block that can be resident will ever stop polling.
        """
        number = NONE
        if self.starts_another:
            number, self._wants_another = self.started, False
            self.running.appendleft(self._fresh_block(number))
            self.started += 1
        block = self.running[0]
        self.launch["block"] = block.span
        status = Status(advance(self.launches, number, budget_ops))
        if status is Status.ENDED:
            self._spare.append(self.running.popleft())
        elif status is Status.STALLED and not self._stall():
            status = Status.PAUSED
        return status, block

    def statuses(self) -> Iterator[tuple[Status, Block]]:
        while not self.has_ended:
            yield self.advance()

    def _stall(self) -> bool:
        """Pass the turn on, and return whether it is time to give up."""
        task, executed = self.task, int(self.launch["executed"])
        if self.launch["progress"] == self._stalled_progress:
            self._stalled_ops += executed - self._executed
        else:
            self._stalled_ops = 0
        self._stalled_progress, self._executed = int(self.launch["progress"]), executed
        if self._stalled_ops > min(task.instruction_limit * task.shape.warps, task.work_limit):
            return True
        self.running.rotate(-1)
        has_room = len(self.running) < task.wave_blocks
        self._wants_another = has_room and self.started < task.shape.blocks
        return False

    def _fresh_block(self, number: int) -> Block:
        """Shared memory starts as zeros, and the rest as some earlier block left it."""
        task = self.task
        if self._spare:
            block = self._spare.pop()
            block.shared.fill(0)
        else:
            block = Block(
                np.zeros(1, BLOCK),
                specials.initial_registers(
                    task.code.slots, task.shape, task.shared_bytes, task.sms
                ),
                np.zeros(task.shared_bytes, np.uint8),
                np.zeros((task.shape.warps, WARP_LANES, task.program.local_bytes), np.uint8),
            )
        block.number = number
        return block

    def _attach(self, buffers: Mapping[int, Bytes], workspace: Bytes) -> None:
        parameters = np.frombuffer(self.task.parameters, np.uint8).copy()
        self.memory = {**buffers, PARAM_BASE: parameters, WORKSPACE_BASE: workspace}
        rows = sorted(
            (start, len(data), data.ctypes.data, 0) for start, data in self.memory.items()
        )
        self._held: tuple[Any, ...] = np.array(rows, REGION), np.zeros(1, ENCODER)
        self.launch["regions"], self.launch["encoder"] = map(span_of, self._held)
        self.launch["is_recorded"] = 0

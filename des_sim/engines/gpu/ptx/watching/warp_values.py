"""What can be read of one warp, beyond what its SM knows."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from des_sim.engines.gpu.ptx.running.execution import Block, Bytes, Task
from des_sim.engines.gpu.ptx.syntax import Not, Register, Special
from des_sim.engines.gpu.ptx.watching import contents
from des_sim.engines.gpu.ptx.watching.registers import Registers, own_name, size_bits
from des_sim.engines.gpu.ptx.watching.statements import Statements
from des_sim.engines.gpu.spec import WARP_LANES
from des_sim.events.jit import Ints
from des_sim.events.view import Lookup, Picture, Tree, WithMore


class Moment(NamedTuple):
    """A warp of the interpreter, where it has been stopped."""

    block: Block
    warp: int
    last: tuple[int, int] | None  # The pc of its last statement, and the lanes that came to it.


class WarpValues:
    def __init__(self, task: Task) -> None:
        self.statements = Statements(task.code)
        self.registers = Registers(task.code)
        self._task = task

    def tree(self, moment: Moment, shared: Lookup) -> Tree:
        state = moment.block.state[0]["warps"][moment.warp]
        pc = moment.last[0] if moment.last else self._task.code.entry_pc
        named: Tree = {
            name: functools.partial(self._register, moment, register)
            for name, register in self.registers.named(pc).items()
        }
        local = moment.block.local[moment.warp]
        return named | {
            "last": functools.partial(self._last, moment),
            "active_lanes": contents.lanes_text(int(state["active"])),
            "live_lanes": contents.lanes_text(int(state["live"])),
            "listing": lambda: Picture(self.statements.listing(pc)),
            "shared": shared,
            "local": contents.memory_node("local", local.shape[-1], lambda: local, {}),
        }

    def shared(self, read: Callable[[], Bytes]) -> Lookup:
        size_bytes = self._task.shared_bytes
        return contents.memory_node("shared", size_bytes, read, self._shared_variables)

    @functools.cached_property
    def _shared_variables(self) -> dict[str, range]:
        return contents.shared_variables(self._task.program, self._task.shared_bytes)

    def _lanes(self, moment: Moment, register: Register | Special) -> Ints:
        return moment.block.registers[moment.warp, self.registers.places[register] :][:WARP_LANES]

    def _register(self, moment: Moment, register: Register | Special) -> WithMore:
        lanes, type_name = self._lanes(moment, register), self.registers.type_of(register)
        return contents.register_node(lanes, size_bits(register), type_name)

    def _last(self, moment: Moment) -> Tree | None:
        if moment.last is None:
            return None
        pc, lanes = moment.last
        guard = self._task.code.statements[pc].guard
        if guard is not None:
            flags = self._lanes(moment, guard.predicate if isinstance(guard, Not) else guard)
            true = sum((flag & 1) << lane for lane, flag in enumerate(flags.tolist()))
            lanes &= ~true if isinstance(guard, Not) else true
        return {
            "statement": self.statements.text(pc),
            "lanes": contents.lanes_text(lanes),
            **{
                own_name(each): self._register(moment, each) for each in self.registers.operands(pc)
            },
        }

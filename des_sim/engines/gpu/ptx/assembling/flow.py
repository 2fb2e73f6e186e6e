"""Which blocks dominate which, and which loops they are in."""

import functools
from collections.abc import Sequence

from des_sim.engines.gpu.ptx.graphs import postorder
from des_sim.engines.gpu.ptx.program import BasicBlock, Program


class Flow:
    """A call leads to its function and to the next block, and a return leads nowhere.

    So what one caller holds does not seem to reach the others.
    """

    def __init__(self, program: Program) -> None:
        count = len(program.blocks)
        self.successors = [_successors(program.blocks, index) for index in range(count)]
        # Of those that it reaches.
        self.order = postorder(dict(enumerate(self.successors)), [program.entry])[::-1]
        self.predecessors: list[list[int]] = [[] for _ in range(count)]
        for block in self.order:
            for successor in self.successors[block]:
                self.predecessors[successor].append(block)
        self.dominator = self._immediate_dominators()
        self._spans = self._dominated_spans()
        # For each block, the headers of the loops that it is in, from the outermost.
        self.loops: list[tuple[int, ...]] = [()] * count
        for header in self.order:
            for block in self._loop_body(header):
                self.loops[block] += (header,)

    def dominates(self, first: int, second: int) -> bool:
        return self._spans[second].start in self._spans[first]

    def _immediate_dominators(self) -> dict[int, int]:
        """Jumps backwards are left out, which is exact unless a loop has two ways in."""
        rank = {block: index for index, block in enumerate(self.order)}
        dominator = {self.order[0]: self.order[0]}

        def common(first: int, second: int) -> int:
            while first != second:
                if rank[first] > rank[second]:
                    first = dominator[first]
                else:
                    second = dominator[second]
            return first

        for block in self.order[1:]:
            # From the last, so that no stretch of the tree is climbed twice.
            earlier = (each for each in reversed(self.predecessors[block]) if each in dominator)
            dominator[block] = functools.reduce(common, earlier)
        return dominator

    def _dominated_spans(self) -> list[range]:
        """Number the blocks so that those which one dominates follow it."""
        sizes = [1] * len(self.successors)
        for block in reversed(self.order[1:]):
            sizes[self.dominator[block]] += sizes[block]
        spans, free = [range(-1, -1)] * len(sizes), [0] * len(sizes)
        for block in self.order:
            start = free[self.dominator[block]]
            spans[block] = range(start, start + sizes[block])
            free[self.dominator[block]] += sizes[block]
            free[block] = start + 1
        return spans

    def _loop_body(self, header: int) -> set[int]:
        pending = [each for each in self.predecessors[header] if self.dominates(header, each)]
        body = {header} if pending else set()
        while pending:
            block = pending.pop()
            if block not in body and self.dominates(header, block):
                body.add(block)
                pending += self.predecessors[block]
        return body


def _successors(blocks: Sequence[BasicBlock], index: int) -> tuple[int, ...]:
    block = blocks[index]
    last = block.statements[-1] if block.statements else None
    following = (index + 1,) if index + 1 < len(blocks) else ()
    if last and last.opcode == "bra" and "call" in last.modifiers:
        return tuple(dict.fromkeys(block.successors + following))
    if last and last.opcode == "brx" and "ret" in last.modifiers:
        return following if last.guard else ()
    return block.successors

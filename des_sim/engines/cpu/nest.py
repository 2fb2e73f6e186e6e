"""A loop kernel with values for its constants: how often each loop turns, and every address."""

import copy
import functools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import sympy

from des_sim.inputs.errors import InputError, Location
from des_sim.workload.loops import Element, Expr, LoopKernel

_LIMIT = 2**60


class Stream(NamedTuple):
    """A reference's address in the first iteration, and how far a turn of each loop moves it."""

    address: int
    strides_bytes: tuple[int, ...]
    writes: bool


class EmptyNest(InputError):
    """With these constants, a loop never runs or an array has no elements."""


def evaluate(expression: Expr, constants: Mapping[str, int]) -> int:
    values = {each: sympy.Integer(constants[each.name]) for each in expression.free_symbols}
    return int(expression.xreplace(values))


class Nest:
    """Arrays lie from address 0 in the order of their names, each padded to a line."""

    def __init__(self, kernel: LoopKernel, constants: Mapping[str, int], line_bytes: int) -> None:
        self.kernel, self.constants, self.line_bytes = kernel, dict(constants), line_bytes
        self.value = functools.cache(self._value)
        self.trips = tuple(
            -((self.value(loop.first) - self.value(loop.stop)) // loop.step)
            for loop in kernel.loops
        )
        self.iterations = math.prod(self.trips)
        self.footprint_bytes = 0
        self.addresses, address = {}, 0
        for array in sorted(kernel.arrays):
            extents = [*map(self.value, array.extents)]
            self._check(min(extents), f"{array.name} has no elements", array.line)
            size_bytes = math.prod(extents) * kernel.element_bytes
            self.addresses[array.name] = address
            address += size_bytes + -size_bytes % line_bytes
            self.footprint_bytes += size_bytes
        for loop, trips in zip(kernel.loops, self.trips, strict=True):
            self._check(trips, f"the loop over {loop.index} never runs", loop.line)
        self.streams = [self.stream(*reference) for reference in kernel.references]
        reach = max(abs(end) for stream in self.streams for end in self.span(stream))
        stride = max(abs(step) for stream in self.streams for step in stream.strides_bytes)
        if max(address, reach, stride, self.iterations) > _LIMIT:
            cause = f"{self._with_constants()}the nest has over 2^60 bytes or iterations"
            location = Location(kernel.file, kernel.loops[0].line)
            raise InputError(cause, fix="Use smaller sizes and steps", location=location)

    @property
    def iterations_per_line(self) -> float:
        """Those of one cache line of work."""
        return self.line_bytes / (self.kernel.element_bytes * abs(self.kernel.loops[-1].step))

    def without_repeats(self) -> "Nest":
        """Return it with one turn of the outer loops that move nothing, such as one over time."""
        once, trips = copy.copy(self), list(self.trips)
        for depth in range(len(trips) - 1):
            if any(stream.strides_bytes[depth] for stream in self.streams):
                break
            trips[depth] = 1
        once.trips, once.iterations = tuple(trips), math.prod(trips)
        return once

    def stream(self, element: Element, writes: bool = False) -> Stream:
        loops, size = self.kernel.loops, self.kernel.element_bytes
        pairs = list(zip(map(self.value, element.factors), loops, strict=True))
        place = self.value(element.offset) + sum(f * self.value(loop.first) for f, loop in pairs)
        strides = tuple(factor * loop.step * size for factor, loop in pairs)
        return Stream(self.addresses[element.array] + place * size, strides, writes)

    def span(self, stream: Stream) -> tuple[int, int]:
        """Return its lowest address and its highest."""
        moves = [step * (n - 1) for step, n in zip(stream.strides_bytes, self.trips, strict=True)]
        below, above = sum(min(move, 0) for move in moves), sum(max(move, 0) for move in moves)
        return stream.address + below, stream.address + above

    def warnings(self) -> Iterator[str]:
        extents = {array.name: array.extents for array in self.kernel.arrays}
        for (element, _), stream in zip(self.kernel.references, self.streams, strict=True):
            size_bytes = (
                math.prod(map(self.value, extents[element.array])) * self.kernel.element_bytes
            )
            lowest, highest = (end - self.addresses[element.array] for end in self.span(stream))
            if lowest < 0 or highest >= size_bytes:
                yield f"{self.kernel.file}:{element.line}: {element} goes beyond its array"

    def _value(self, expression: Expr) -> int:
        try:
            return evaluate(expression, self.constants)
        except (TypeError, ValueError, ZeroDivisionError):
            cause = f"{self._with_constants()}{expression} divides by 0"
            raise InputError(cause, location=Location(self.kernel.file)) from None

    def _with_constants(self) -> str:
        values = ", ".join(f"{name} = {value}" for name, value in self.constants.items())
        return f"with {values}, " if values else ""

    def _check(self, count: int, problem: str, line: int) -> None:
        if count < 1:
            location = Location(self.kernel.file, line)
            raise EmptyNest(self._with_constants() + problem, location=location)

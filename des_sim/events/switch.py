"""Lets jitted code choose among functions by a number, so that a policy is just a function."""

import enum
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from des_sim.events.jit import inline

Name = TypeVar("Name", bound=enum.Enum)
Case = Callable[..., int]


class Switch(Generic[Name]):
    """A function for each member of an enum. It compiles to a chain of tests, with no calls."""

    def __init__(self, names: type[Name]) -> None:
        self._names = list(names)
        self._cases: dict[Name, Case] = {}

    def case(self, name: Name) -> Callable[[Case], Case]:
        """Decorate the function for `name`, which is then compiled into its callers."""
        return lambda function: self._cases.setdefault(name, inline(function))

    def code(self, name: Name) -> int:
        return self._names.index(name)

    def function(self) -> Case:
        """Return `choose(code, *arguments)`, which calls the case that has this code."""
        for name in self._names:
            if name not in self._cases:
                raise NotImplementedError(f"no function is marked as the case for {name}")
        return _chain([self._cases[name] for name in self._names], 0)


def _chain(cases: list[Case], own_code: int) -> Case:
    own = cases[own_code]
    if own_code == len(cases) - 1:
        return inline(lambda _, *arguments: own(*arguments))
    others = _chain(cases, own_code + 1)

    @inline
    def choose(code: int, *arguments: Any) -> int:
        return own(*arguments) if code == own_code else others(code, *arguments)

    return choose

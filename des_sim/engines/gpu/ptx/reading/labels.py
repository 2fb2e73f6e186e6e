"""Finds the label that a statement means. A label is known throughout its scope, even before it."""

from typing import NamedTuple

import attrs

from des_sim.engines.gpu.ptx.reading.operands import undeclared
from des_sim.engines.gpu.ptx.syntax import Group, Label, Operand, Statement
from des_sim.inputs.errors import Location

Body = list[Statement | Label]


class _Use(NamedTuple):
    statement: int
    operand: int
    name: str
    location: Location
    item: int | None = None  # In a list of targets.


@attrs.define
class _Scope:
    # A label can also stand for a list of targets, or for a prototype.
    meanings: dict[str, Operand] = attrs.Factory(dict)
    uses: list[_Use] = attrs.Factory(list)


class Labels:
    def __init__(self, body: Body) -> None:
        self._body = body
        self._scopes = [_Scope()]

    def is_in_this_scope(self, name: str) -> bool:
        return name in self._scopes[-1].meanings

    def define(self, name: str, meaning: Operand) -> None:
        self._scopes[-1].meanings[name] = meaning

    def use(self, operand: int, name: str, location: Location) -> None:
        """Note an operand of the statement that is about to be added to the body."""
        self._scopes[-1].uses.append(_Use(len(self._body), operand, name, location))

    def open_scope(self) -> None:
        self._scopes.append(_Scope())

    def close_scope(self) -> None:
        scope = self._scopes.pop()
        changed: dict[int, list[Operand | list[Operand]]] = {}
        for use in scope.uses:  # It grows by the labels in each list of targets.
            if use.name in scope.meanings:
                operands = changed.setdefault(use.statement, [*self._at(use.statement).operands])
                scope.uses += _substitute(operands, use, scope.meanings[use.name])
            elif len(self._scopes) > 1:
                self._scopes[-1].uses.append(use)
            else:
                raise undeclared(use.name, use.location)
        for index, operands in changed.items():
            final = tuple(Group(tuple(x)) if isinstance(x, list) else x for x in operands)
            self._body[index] = attrs.evolve(self._at(index), operands=final)

    def _at(self, index: int) -> Statement:
        statement = self._body[index]
        assert isinstance(statement, Statement)
        return statement


def _substitute(operands: list[Operand | list[Operand]], use: _Use, meaning: Operand) -> list[_Use]:
    """Return the uses that this brings with it."""
    if use.item is None:
        operands[use.operand] = meaning
        items = meaning.items if isinstance(meaning, Group) else ()
        return [
            use._replace(name=item.name, item=index)
            for index, item in enumerate(items)
            if isinstance(item, Label)
        ]
    targets = operands[use.operand]
    if isinstance(targets, Group):
        operands[use.operand] = targets = list(targets.items)
    assert isinstance(targets, list)
    targets[use.item] = meaning
    return []

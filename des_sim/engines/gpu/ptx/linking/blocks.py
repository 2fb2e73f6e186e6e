"""Cuts a function into basic blocks, in the order that `Program` describes."""

from collections.abc import Sequence

import attrs

from des_sim.engines.gpu.ptx.decoding.control import targets_of
from des_sim.engines.gpu.ptx.graphs import is_cyclic, ordered_components, reachable
from des_sim.engines.gpu.ptx.linking.writer import Writer
from des_sim.engines.gpu.ptx.program import BasicBlock
from des_sim.engines.gpu.ptx.syntax import Group, Label, Operand, Statement

_ENDING = "bra", "brx", "exit", "trap", "ret"
_MOST_NESTED_LOOPS = 64  # Deeper ones keep their order, which costs only their lanes' meeting.


@attrs.define
class _Piece:
    label: str
    statements: list[Statement] = attrs.Factory(list)
    following: str | None = None  # Where lanes go on to after its last statement.

    @property
    def targets(self) -> list[str]:
        jumps = targets_of(self.statements[-1]) if self.statements else []
        return [*jumps, self.following] if self.following else jumps


def split(body: Sequence[Statement | Label], writer: Writer) -> list[BasicBlock]:
    """The first is the entry, and nothing jumps to it."""
    pieces = _Ordering(_pieces(body, writer), writer).ordered()
    laid_out = []
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        laid_out.append(piece)
        if piece.following and (following is None or following.label != piece.following):
            last = piece.statements[-1] if piece.statements else writer.model
            jump = Statement("bra", (), (Label(piece.following),), last.origin)
            if last.opcode in _ENDING:
                laid_out.append(_Piece(writer.new_label().name))
            laid_out[-1].statements.append(jump)
    return connected([(piece.label, piece.statements) for piece in laid_out])


def connected(pieces: Sequence[tuple[str, Sequence[Statement]]]) -> list[BasicBlock]:
    """Work out the successors of labelled runs of statements."""
    numbers, blocks = {label: index for index, (label, _) in enumerate(pieces)}, []
    for index, (label, statements) in enumerate(pieces):
        successors = [numbers[name] for each in statements[-1:] for name in targets_of(each)]
        successors += [index + 1] if _goes_on(statements) else []
        blocks.append(BasicBlock(label, tuple(statements), tuple(dict.fromkeys(successors))))
    return blocks


def _goes_on(statements: Sequence[Statement]) -> bool:
    return not statements or statements[-1].opcode not in _ENDING or bool(statements[-1].guard)


def _pieces(body: Sequence[Statement | Label], writer: Writer) -> list[_Piece]:
    pieces = [_Piece(writer.new_label().name)]
    for each in body:
        last = pieces[-1]
        if isinstance(each, Label) or (last.statements and last.statements[-1].opcode in _ENDING):
            pieces.append(_Piece((each if isinstance(each, Label) else writer.new_label()).name))
            last.following = pieces[-1].label if _goes_on(last.statements) else None
        if isinstance(each, Statement):
            pieces[-1].statements.append(_checked(each))
    return _merged(pieces)


def _checked(statement: Statement) -> Statement:
    count = len(targets_of(statement))
    if statement.opcode == "bra" and (count, len(statement.operands)) != (1, 1):
        raise statement.refusal("needs one label")
    if statement.opcode == "brx" and not count:
        raise statement.refusal("needs a list of .branchtargets")
    return statement


def _merged(pieces: list[_Piece]) -> list[_Piece]:
    """A label that nothing jumps to starts no block. Debug info has one for each line."""
    jumped_to = {name for piece in pieces for s in piece.statements[-1:] for name in targets_of(s)}
    kept = pieces[:1]
    for piece in pieces[1:]:
        last = kept[-1]
        if piece.label in jumped_to or (last.statements and last.statements[-1].opcode in _ENDING):
            kept.append(piece)
        else:
            last.statements += piece.statements
            last.following = piece.following
    return kept


class _Ordering:
    def __init__(self, pieces: list[_Piece], writer: Writer) -> None:
        self._pieces, self._writer = pieces, writer
        self._numbers = {piece.label: index for index, piece in enumerate(pieces)}

    def ordered(self) -> list[_Piece]:
        """Those that nothing leads to are left out."""
        graph = {n: self._successors(n) for n in range(len(self._pieces))}
        return [self._pieces[n] for n in self._within(reachable(graph, 0), None, 0)]

    def _successors(self, number: int) -> list[int]:
        return [self._numbers[label] for label in self._pieces[number].targets]

    def _within(self, nodes: set[int], header: int | None, depth: int) -> list[int]:
        graph = {n: [m for m in self._successors(n) if m in nodes and m != header] for n in nodes}
        order: list[int] = []
        entered: set[int] = set()
        for component in ordered_components(graph):
            if is_cyclic(component, graph) and depth < _MOST_NESTED_LOOPS:
                first = next(node for node in component if node in entered)
                latch = self._only_latch(component, first)
                order += self._within({*component, *latch}, first, depth + 1)
            else:
                order += component
            entered.update(other for node in component for other in graph[node])
        return order

    def _only_latch(self, loop: list[int], header: int) -> list[int]:
        """With several ways back, lanes would go round without waiting for each other."""
        latches = [self._pieces[n] for n in loop if header in self._successors(n)]
        if len(latches) < 2:
            return []
        old, new = Label(self._pieces[header].label), self._writer.new_label()
        origin = next(
            (p.statements[-1] for p in latches if p.statements), self._writer.model
        ).origin
        for piece in latches:
            piece.following = new.name if piece.following == old.name else piece.following
            piece.statements[-1:] = [_redirected(s, old, new) for s in piece.statements[-1:]]
        self._numbers[new.name] = len(self._pieces)
        self._pieces.append(_Piece(new.name, [Statement("bra", (), (old,), origin)]))
        return [self._numbers[new.name]]


def _redirected(statement: Statement, old: Label, new: Label) -> Statement:
    def swap(operand: Operand) -> Operand:
        if isinstance(operand, Group):
            return Group(tuple(map(swap, operand.items)))
        return new if operand == old else operand

    return attrs.evolve(statement, operands=tuple(map(swap, statement.operands)))

"""What lies in a core's buffers and in global memory, as arrays."""

import functools

from des_sim.engines.ascend.isa.work import covered
from des_sim.engines.ascend.operands import USUAL_LAYOUTS, ElementType, Layout, Space, Tensor, Tile
from des_sim.engines.ascend.program import Instruction
from des_sim.engines.ascend.storage import Storage, Values
from des_sim.engines.ascend.views import words
from des_sim.events.view import Folded, Key, Lookup, Tree
from des_sim.workload.element_types import ELEMENT_TYPES

_LAYOUTS = {layout.value.lower(): layout for layout in Layout}


def operands_tree(storage: Storage | None, instruction: Instruction) -> Tree:
    """A layer is only timed, and has no storage."""
    placed = [each for each in instruction.operands if isinstance(each, Tile | Tensor)]
    names = ["dst"] * (instruction.name != "GetValue") + [f"src{n}" for n in range(len(placed))]
    return {
        name: Folded(words.operand_text(operand), functools.partial(_values, storage, operand))
        for name, operand in zip(names, placed, strict=False)
    }


def _values(storage: Storage | None, operand: Tile | Tensor) -> Values | str:
    if storage is None:
        return "no values: a layer is only timed"
    beyond = _overflow(storage, operand)
    return f"it covers {beyond}" if beyond else storage.read(operand)


def _overflow(storage: Storage, operand: Tile | Tensor) -> str | None:
    if isinstance(operand, Tile) and operand.space not in storage.buffers:
        return f"{operand.space.value}, which this core lacks"
    return next(filter(None, map(storage.overflow, covered(operand))), None)


def spaces_tree(storage: Storage) -> Tree:
    return {space.value.lower(): _space(storage, space) for space in storage.buffers}


def _space(storage: Storage, space: Space) -> Lookup:
    example = f"{space.value.lower()}[0x0].fp16[16,16]"
    fix = f"Give an address, a layout if it is unusual, a type and a shape, as in {example}"

    def at_address(address: Key) -> Lookup:
        if not isinstance(address, int):
            raise LookupError(fix)
        return Lookup(fix, functools.partial(of_type, address, USUAL_LAYOUTS[space]))

    def of_type(address: int, layout: Layout, name: Key) -> Lookup:
        if isinstance(name, str) and name in _LAYOUTS:
            return Lookup(fix, functools.partial(of_type, address, _LAYOUTS[name]))
        if not (isinstance(name, str) and name in ELEMENT_TYPES):
            raise LookupError(f"Use one of {', '.join([*ELEMENT_TYPES, *_LAYOUTS])}")
        return Lookup(fix, functools.partial(of_shape, address, layout, ELEMENT_TYPES[name]))

    def of_shape(address: int, layout: Layout, dtype: ElementType, shape: Key) -> Values:
        match shape:
            case int(length):
                return _read(storage, Tile(space, dtype, address, 1, length, 1, length)).ravel()
            case (int(rows), int(columns)):
                tile = Tile(space, dtype, address, rows, columns, rows, columns, layout)
                return _read(storage, tile)
        raise LookupError(fix)

    return Lookup(f"{len(storage.buffers[space]):,} bytes, as in {example}", at_address)


def _read(storage: Storage, tile: Tile) -> Values:
    room_bytes = len(storage.buffers[tile.space])
    if not 0 < tile.rows * tile.columns <= room_bytes:
        raise LookupError(f"Give a shape that fits its {room_bytes:,} bytes")
    if beyond := _overflow(storage, tile):
        raise LookupError(f"That would be {beyond}")
    return storage.read(tile)

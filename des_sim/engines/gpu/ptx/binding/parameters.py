"""What each parameter of a kernel is. PTX says little more than its size.

A mangled name has the C++ types. Without one, they are told from what the kernel does with them.
"""

import re
from typing import Any, NamedTuple

import numpy as np

from des_sim.engines.gpu.ptx import dataflow
from des_sim.engines.gpu.ptx.binding.names import cpp_name
from des_sim.engines.gpu.ptx.linking.call_graph import statements_of, symbols_in
from des_sim.engines.gpu.ptx.syntax import Address, Function, Register, Statement, Variable
from des_sim.workload.element_types import ELEMENT_TYPES

_CPP_TYPES = {
    "float": "fp32",
    "double": "fp64",
    "__half": "fp16",
    "__nv_bfloat16": "bf16",
    "bool": "bool",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned int": "uint32",
    **dict.fromkeys(("long", "long long"), "int64"),
    **dict.fromkeys(("unsigned long", "unsigned long long"), "uint64"),
}
_FLOAT_TYPES = {"f16": "fp16", "bf16": "bf16", "f32": "fp32", "f64": "fp64"}
_QUALIFIERS = re.compile(r"\b(const|volatile|(__)?restrict(__)?)\b")
_POINTER_BYTES, _HALF_BYTES = 8, 2
_OFFSETTING = "cvta", "add", "mad", "mov"
_COPYING = "mov", "selp", "st", "shfl"


class Kind(NamedTuple):
    shown: str  # As in a message.
    size_bytes: int
    dtype: np.dtype[Any] | None = None  # Of a number, if that is known.
    is_integer: bool = False  # Whether or not its sign is known.
    is_pointer: bool = False
    is_struct: bool = False
    pointee: np.dtype[Any] | None = None
    is_hidden: bool = False  # It may be one that Triton adds.


def kinds_of(kernel: Function) -> list[Kind]:
    variables = [each for each in kernel.parameters if isinstance(each, Variable)]
    types = cpp_name(kernel.name).parameters
    if types is not None and len(types) == len(variables):
        return [_from_cpp(*pair) for pair in zip(variables, types, strict=True)]
    uses = _Uses(kernel)
    return [_from_use(variable, uses) for variable in variables]


def _from_cpp(variable: Variable, written: str) -> Kind:
    plain = _QUALIFIERS.sub("", written).strip()
    kind, dtype = Kind(written, variable.size_bytes), _dtype_of(plain.removesuffix("*").strip())
    if plain.endswith(("*", "&")) or "(*)" in plain:
        return kind._replace(is_pointer=True, pointee=dtype)
    if dtype is not None and dtype.itemsize == variable.size_bytes:
        return kind._replace(dtype=dtype, is_integer=dtype.kind in "iub")
    return kind._replace(is_struct=bool(variable.shape), is_integer=not variable.shape)


def _dtype_of(cpp_type: str) -> np.dtype[Any] | None:
    return ELEMENT_TYPES[_CPP_TYPES[cpp_type]] if cpp_type in _CPP_TYPES else None


class _Uses:
    def __init__(self, kernel: Function) -> None:
        self.has_fixed_block = bool({"reqntid", "maxntid"} & kernel.directives.keys())
        self._loads: dict[str, list[Statement]] = {}
        self._readers: dict[Register, list[Statement]] = {}
        for statement in statements_of(kernel):
            for symbol in symbols_in(statement):
                self._loads.setdefault(symbol.name, []).append(statement)
            for register in dataflow.reads(statement):
                self._readers.setdefault(register, []).append(statement)

    def of(self, variable: Variable) -> list[Statement]:
        """Return its loads whose values are read, and what reads them."""
        loads = self._loads.get(variable.name, [])
        readers = [s for x in loads for r in dataflow.writes(x) for s in self._readers.get(r, ())]
        return [*loads, *readers] if readers else []

    def pointee_of(self, variable: Variable) -> str | None:
        """Return the type of float that it is followed to, if always to single ones of one type."""
        pointers = [r for load in self._loads.get(variable.name, ()) for r in dataflow.writes(load)]
        seen, types = set(pointers), set[str | None]()
        for pointer in pointers:
            for reader in self._readers.get(pointer, ()):
                if any(isinstance(x, Address) and x.base == pointer for x in reader.operands):
                    is_single = not {"v2", "v4"} & set(reader.modifiers)
                    types.add(_FLOAT_TYPES.get(reader.mnemonic[-3:]) if is_single else None)
                elif reader.opcode in _OFFSETTING:
                    pointers += [each for each in dataflow.writes(reader) if each not in seen]
                    seen.update(dataflow.writes(reader))
        return types.pop() if types in ({"fp32"}, {"fp64"}) else None


def _is_followed(uses: list[Statement]) -> bool:
    loaded = {r for s in uses if "param" in s.modifiers for r in dataflow.writes(s)}
    bases = {each.base for s in uses for each in s.operands if isinstance(each, Address)}
    return not loaded.isdisjoint(bases) or any(each.opcode == "cvta" for each in uses)


def _as_half(uses: list[Statement]) -> Kind | None:
    """__half and __nv_bfloat16 are structs, and a cvt's source type comes last too."""
    names = (_FLOAT_TYPES.get(each.modifiers[-1]) for each in uses if each.modifiers)
    found = next((name for name in names if name in ("fp16", "bf16")), None)
    return Kind(found, _HALF_BYTES, ELEMENT_TYPES[found]) if found else None


def _from_use(variable: Variable, uses: _Uses) -> Kind:
    size_bytes, statements = variable.size_bytes, uses.of(variable)
    if variable.shape:
        struct = Kind(f"a struct of {size_bytes:,} bytes", size_bytes, is_struct=True)
        return _as_half(statements) or struct if size_bytes == _HALF_BYTES else struct
    if variable.is_pointer or (size_bytes == _POINTER_BYTES and _is_followed(statements)):
        is_hidden = variable.is_pointer and uses.has_fixed_block and not statements
        kind = Kind("a pointer", size_bytes, is_pointer=True, is_hidden=is_hidden)
        if pointee := uses.pointee_of(variable):
            return kind._replace(shown=f"a pointer to {pointee}", pointee=ELEMENT_TYPES[pointee])
        return kind
    types = [
        each.modifiers[-1]
        for each in statements
        if each.modifiers and (each.opcode not in _COPYING or each.modifiers[-1] in _FLOAT_TYPES)
    ]
    for name in (variable.type, *types):
        if name in _FLOAT_TYPES and ELEMENT_TYPES[_FLOAT_TYPES[name]].itemsize == size_bytes:
            return Kind(_FLOAT_TYPES[name], size_bytes, ELEMENT_TYPES[_FLOAT_TYPES[name]])
    is_integer = not variable.type.startswith("b")
    shown = f"{'an integer' if is_integer else 'a value'} of {8 * size_bytes} bits"
    return Kind(shown, size_bytes, is_integer=is_integer)

"""What each name stands for, scope by scope."""

import re
from collections import Counter

import attrs

from des_sim.engines.gpu.ptx.syntax import Function, Group, Operand, Register, Variable

COMPONENTS = "xyzw"
_SPECIAL = re.compile(
    r"""%( n?(tid|ctaid|clusterid|warpid|smid) | laneid | gridid | lanemask_(eq|le|lt|ge|gt)
        | clock(_hi|64)? | pm[0-7](_64)? | envreg\d\d? | globaltimer(_lo|_hi)?
        | (total|aggr|dynamic)_smem_size | reserved_smem_offset_\w+ | current_graph_exec
        | is_explicit_cluster | cluster_n?cta(id|rank) )""",
    re.VERBOSE,
)
_MAX_INDEX_DIGITS = 20

# A Group is a vector of registers.
Meaning = Register | Group | Variable | Function


def is_special(name: str) -> bool:
    return _SPECIAL.fullmatch(name) is not None


@attrs.frozen
class RegisterKind:
    type: str
    vector_length: int | None


@attrs.define
class Scope:
    meanings: dict[str, Meaning] = attrs.Factory(dict)
    # For %r<N>. A register is made when it is first used, as N may be huge.
    families: dict[str, tuple[int, RegisterKind]] = attrs.Factory(dict)


class Names:
    """The names that a function can see: those of its open scopes, and the module's."""

    def __init__(self, module: dict[str, Meaning]) -> None:
        self._scopes = [Scope(module), Scope()]
        self._uses: Counter[str] = Counter()

    def open_scope(self) -> None:
        self._scopes.append(Scope())

    def close_scope(self) -> None:
        self._scopes.pop()

    def unique(self, name: str) -> str:
        self._uses[name] += 1
        count = self._uses[name] + (name in self._scopes[0].meanings)
        return name if count == 1 else f"{name}#{count}"

    def is_in_this_scope(self, name: str) -> bool:
        return name in self._scopes[-1].meanings

    def add(self, name: str, meaning: Meaning) -> None:
        self._scopes[-1].meanings[name] = meaning

    def add_family(self, prefix: str, count: int, kind: RegisterKind) -> None:
        self._scopes[-1].families[prefix] = (count, kind)

    def new_register(self, name: str, kind: RegisterKind) -> Register | Group:
        name = self.unique(name)
        if kind.vector_length is None:
            return Register(name, kind.type)
        parts = COMPONENTS if kind.vector_length <= len(COMPONENTS) else "01234567"
        items: list[Operand] = [Register(f"{name}.{part}", kind.type) for part in parts]
        return Group(tuple(items[: kind.vector_length]))

    def find(self, name: str) -> Meaning | None:
        for scope in reversed(self._scopes):
            if name in scope.meanings:
                return scope.meanings[name]
            if scope.families and (kind := _family_of(name, scope)):
                scope.meanings[name] = self.new_register(name, kind)
                return scope.meanings[name]
        return None


def _family_of(name: str, scope: Scope) -> RegisterKind | None:
    """A prefix may itself end in digits."""
    first_digit = max(len(name.rstrip("0123456789")), len(name) - _MAX_INDEX_DIGITS)
    for cut in range(first_digit, len(name)):
        family = scope.families.get(name[:cut])
        if family and int(name[cut:]) < family[0] and (name[cut] != "0" or cut == len(name) - 1):
            return family[1]
    return None

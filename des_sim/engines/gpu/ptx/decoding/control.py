"""Branches, exits, calls on the runtime, and the instructions that change no value."""

from collections.abc import Callable

from des_sim.engines.gpu.ptx.ops import Decoding, Op, Unit
from des_sim.engines.gpu.ptx.program import REMOVED_BRANCH
from des_sim.engines.gpu.ptx.running.kinds import Control
from des_sim.engines.gpu.ptx.syntax import Group, Label, Statement

# Every access is seen at once by every thread, and has no cache to steer.
_WITHOUT_EFFECT = (
    *("membar", "fence", "nanosleep", "pmevent", "griddepcontrol", "setmaxnreg"),
    *("prefetch", "prefetchu", "applypriority", "discard", REMOVED_BRANCH),
)
_ABOUT_COPIES = ("commit_group", "wait_group", "wait_all")


def targets_of(statement: Statement) -> list[str]:
    """The op of a branch is complete once these have been filled in."""
    last = statement.operands[-1:] if statement.opcode in ("bra", "brx") else ()
    listed = [item for each in last for item in (each.items if isinstance(each, Group) else [each])]
    return [item.name for item in listed if isinstance(item, Label)]


def is_about_copies(statement: Statement) -> bool:
    return statement.opcode == "cp" and statement.modifiers in [("async", m) for m in _ABOUT_COPIES]


def about_copies(decoding: Decoding) -> Op:
    given = decoding.operands(int("wait_group" in decoding.left))
    if not 0 <= (groups := sum(map(decoding.number, given))) < 2**31:
        raise decoding.statement.refusal(f"cannot leave {groups} groups of copies pending")
    return _plain(decoding, Control.NOTHING)._replace(immediate=groups)


def _plain(decoding: Decoding, kind: Control) -> Op:
    decoding.left.clear()
    return Op(Unit.CONTROL, kind)


def _branch_indexed(decoding: Decoding) -> Op:
    index = decoding.source(decoding.operands(2)[0], "u32")
    return _plain(decoding, Control.BRANCH_INDEXED)._replace(sources=(index,))


def _with_result(decoding: Decoding, kind: Control) -> Op:
    result = decoding.result(decoding.operands(1, 2, 3, 4)[0])
    return _plain(decoding, kind)._replace(results=(result,))


def _print(decoding: Decoding) -> Op:
    sources = tuple(decoding.source(each, "u64") for each in decoding.operands(3)[1:])
    return _with_result(decoding, Control.PRINT)._replace(sources=sources)


def _fail_assertion(decoding: Decoding) -> Op:
    sources = tuple(decoding.source(each, "u64") for each in decoding.operands(3))
    return _plain(decoding, Control.FAIL_ASSERTION)._replace(sources=sources)


DECODERS: dict[str, Callable[[Decoding], Op]] = {
    "bra": lambda decoding: _plain(decoding, Control.BRANCH),
    "brx": _branch_indexed,
    "exit": lambda decoding: _plain(decoding, Control.EXIT),
    **dict.fromkeys(("trap", "brkpt"), lambda decoding: _plain(decoding, Control.TRAP)),
    **dict.fromkeys(_WITHOUT_EFFECT, lambda decoding: _plain(decoding, Control.NOTHING)),
    "activemask": lambda decoding: _with_result(decoding, Control.ACTIVE_MASK),
    "createpolicy": lambda decoding: _with_result(decoding, Control.NOTHING),
    "vprintf": _print,
    "assertfail": _fail_assertion,
}

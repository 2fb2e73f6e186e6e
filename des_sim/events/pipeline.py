"""numba's compiler pipeline, changed for code made of many short functions and loops.

Array indices are unsigned. numba lets a negative index count from the end, which adds a test to
every access. The models never use that: -1 means "none" in them. Here the test is gone, and under
NUMBA_BOUNDSCHECK=1 such an index is an error instead of a silent read of the last element.

Loops are not vectorised. Most make a handful of trips, where setting up vectors only costs time.

Only a function that Python calls is optimised as a whole and turned into machine code. numba does
that for every callee too, with all that it calls in turn, which takes most of the time to compile.
"""

from typing import Any

from numba import config, types
from numba.core import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonRewrites


def _unsigned(index_type: Any) -> Any:
    """Return the unsigned form of an index's type, or None if it is not made of integers."""
    if isinstance(index_type, types.Integer):
        return types.uintp
    if isinstance(index_type, types.BaseTuple) and all(map(_unsigned, index_type)):
        return types.UniTuple(types.uintp, len(index_type))
    return None


def _indexing(statement: Any) -> Any:
    if isinstance(statement, ir.SetItem):
        return statement
    value = statement.value if isinstance(statement, ir.Assign) else None
    return value if isinstance(value, ir.Expr) and value.op == "getitem" else None


class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
    _name = "des_sim_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            block.body = [new for old in block.body for new in self._rewritten(state, block, old)]
        return True

    def _rewritten(self, state: Any, block: Any, statement: Any) -> list[Any]:
        access = _indexing(statement)
        signature = state.calltypes[access] if access else None
        if not signature or not isinstance(signature.args[0], types.Array):
            return [statement]
        array_type, index_type, *rest = signature.args
        unsigned = _unsigned(index_type)
        if unsigned is None:
            return [statement]
        # Assigning to a variable of another type is a cast.
        index = block.scope.redefine("$unsigned_index", statement.loc)
        state.typemap[index.name] = unsigned
        cast = ir.Assign(access.index, index, statement.loc)
        access.index = index
        del state.calltypes[access]
        state.calltypes[access] = signature.replace(args=(array_type, unsigned, *rest))
        return [cast, statement]


register_pass(mutates_CFG=False, analysis_only=False)(_UnsignedIndices)


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into its callers."""

    @property
    def codegen(self) -> Any:
        return _WithoutEnvironment(self._codegen)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WithoutEnvironment:
    """A function's environment holds Python objects, and a callee uses none."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: object) -> None:
        pass


class Pipeline(CompilerBase):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        if state.flags.no_cpython_wrapper:
            state.library = _CalleeLibrary(state.targetctx.codegen(), function.__qualname__)
        # There is only a global switch, but numba holds its compiler lock throughout.
        users_setting, config.LOOP_VECTORIZE = config.LOOP_VECTORIZE, 0
        try:
            return super().compile_extra(function)
        finally:
            config.LOOP_VECTORIZE = users_setting

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndices, NopythonRewrites)
        passes.finalize()
        return [passes]

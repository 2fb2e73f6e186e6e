"""Turns a Python function into a kernel. Each core runs it in a greenlet."""

import contextlib
import functools
import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import greenlet

from des_sim.engines.ascend.program import (
    RAISE_LIMIT,
    Cores,
    Place,
    Program,
)
from des_sim.engines.ascend.python.core import Core
from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError, Location, quoted, suggestion

_OUR_FOLDER = str(Path(__file__).parent)


class PythonKernel:
    def __init__(self, cores: Cores, function: Callable[..., object]) -> None:
        self.cores, self.function = cores, function
        self.name: str = function.__name__
        functools.update_wrapper(self, function)

    def __call__(self, core: Core, *arguments: Any) -> object:
        """One kernel may call another."""
        return self.function(core, *arguments)

    @property
    def file(self) -> Path:
        return Path(self.function.__code__.co_filename)


@attrs.frozen
class BoundKernel:
    name: str
    cores: Cores
    function: Callable[..., object]
    arguments: Sequence[object]
    most_instructions: int  # Of one core, in one block.

    def program(self, place: Place) -> Program:
        def run(_: None) -> None:
            made = self.function(Core(place), *self.arguments)
            if inspect.isgenerator(made) or inspect.iscoroutine(made):
                made.close()
                raise TypeError("a kernel is a plain function, with no `yield` or `async`")

        kernel, answer = greenlet.greenlet(run), None
        try:
            for _ in range(self.most_instructions + 1):
                kernel.parent = greenlet.getcurrent()
                # What a kernel prints must stay out of the result.
                with contextlib.redirect_stdout(sys.stderr):
                    instruction = kernel.switch(answer)
                if kernel.dead:
                    return
                answer = yield instruction
        except (Exception, SystemExit) as error:
            where = f"{_place_of(error) or self.name}: in block {place.block}"
            raise MachineFault(f"{where}, the kernel raised {_described(error)}") from error
        finally:
            if kernel:
                kernel.parent = greenlet.getcurrent()
                kernel.throw()
        raise MachineFault(
            f"{instruction.origin}: in block {place.block}, the kernel has issued "
            f"{self.most_instructions:,} instructions. {RAISE_LIMIT.format('instruction_limit')}"
        )


class PythonSource:
    def __init__(self, names: Mapping[str, object], most_instructions: int) -> None:
        self._most_instructions = most_instructions
        self._kernels = {name: k for name, k in names.items() if isinstance(k, PythonKernel)}
        self.kernel_names: Sequence[str] = list(self._kernels)

    def bind(self, name: str, arguments: Sequence[object]) -> BoundKernel:
        if not (kernel := self._kernels.get(name)):
            fix = "Mark it with @tiles.vector_kernel, @tiles.cube_kernel or @tiles.mixed_kernel"
            fix = suggestion(name, self._kernels) if self._kernels else fix
            raise InputError(f"the source has no kernel {quoted(name)}", field="kernel", fix=fix)
        signature = inspect.signature(kernel.function)
        try:
            signature.bind(None, *arguments)
        except TypeError as error:
            fix = f"It is {name}{signature}, and gets the first by itself"
            raise InputError(str(error), field="args", fix=fix) from None
        return BoundKernel(name, kernel.cores, kernel.function, arguments, self._most_instructions)


@contextlib.contextmanager
def importing_from(folders: Sequence[Path]) -> Iterator[None]:
    """Modules found there are then forgotten, since another source may have its own."""
    paths, known = {str(folder.absolute()): None for folder in folders}, set(sys.modules)
    sys.path[:0] = paths
    try:
        yield
    finally:
        for path in paths.keys() & set(sys.path):
            sys.path.remove(path)
        for name in sys.modules.keys() - known:
            file = getattr(sys.modules[name], "__file__", None) or ""
            if any(Path(file) == Path(path, f"{name}.py") for path in paths):
                del sys.modules[name]


def read_source(path: Path, defines: Mapping[str, object]) -> Mapping[str, object]:
    """Run a file, with `defines` among its globals, and return those."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return runpy.run_path(str(path), dict(defines), "des_sim_kernel")
    except SyntaxError as error:
        location = Location(error.filename or str(path), error.lineno)
        raise InputError(error.msg, location=location) from None
    except (Exception, SystemExit) as error:
        location = _place_of(error) or Location(str(path))
        raise InputError(f"raised {_described(error)}", location=location) from error


def _place_of(error: BaseException) -> Location | None:
    """Return the innermost line in the file of the user's outermost one."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not f.filename.startswith((_OUR_FOLDER, "<frozen"))]
    lines = [frame.lineno for frame in theirs if frame.filename == theirs[0].filename]
    return Location(theirs[0].filename, lines[-1]) if theirs else None


def _described(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()

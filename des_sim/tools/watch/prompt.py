"""Reads the debugger's commands from a terminal or a pipe."""

import contextlib
import sys
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import platformdirs

from des_sim.events.faults import MachineFault
from des_sim.inputs.errors import InputError
from des_sim.inputs.text import decoded_lines, printable
from des_sim.tools.watch import conditions, paths
from des_sim.tools.watch.commands import Commands
from des_sim.tools.watch.scene import Scene
from des_sim.tools.watch.session import Session

PROMPT = "(des-sim) "
_REPEATED = ("do_step", "do_back")
_HISTORY_LINES = 1000


class Prompt:
    def __init__(self, session: Session, write: Callable[[str], None]) -> None:
        self._session = session
        self._commands = Commands(session)
        self._write = write
        self._repeated = ""

    def run(self) -> None:
        """Raises, on leaving, whatever ended the run other than its last event."""
        on_terminal = bool(sys.stdin and sys.stdin.isatty())
        self._say(f"{self._session.title}: {self._session.position}. `help` lists the commands.")
        with contextlib.closing(self._typed() if on_terminal else self._piped()) as lines:
            for line in lines:
                try:
                    self.execute(line)
                except EOFError:
                    break
                except KeyboardInterrupt:
                    if not on_terminal:
                        raise
                    self._say(f"interrupted at {self._session.position}")
        if failure := self._session.cursor.player.failure:
            raise failure

    def execute(self, line: str) -> None:
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        if not word or word.startswith("#"):
            return
        try:
            command = self._commands.command(word)
            self._repeated = line if command.__name__ in _REPEATED else ""
            for text in command(rest.strip()):
                self._say(text)
        except (InputError, MachineFault) as error:
            self._say(f"error: {error}")
            if isinstance(error, MachineFault) and self._session.has_faulted_warp:
                self._say("`print fault`, `print last` and `list` show the warp at fault")

    def completions(self, before: str, text: str) -> list[str]:
        """Return the words that `text` could become, after what is `before` it on the line."""
        words, scene = before.split(), self._session.cursor.scene
        if not words or words == ["help"]:
            names = list(self._commands.table())
        elif words[-1] in ("layer", "kernel"):
            names = self._session.script.layer_names or []
        else:
            names = _names_in(scene, words, text) if scene else []
            if scene and text.startswith("%"):
                names = self._registers()
        return sorted({name for name in names if name.startswith(text)})

    def _registers(self) -> list[str]:
        try:
            warp = f"{self._session.current_warp()}."
        except InputError:
            return []
        found = paths.completions(paths.tree_of(self._session.scene), warp)
        return [path.removeprefix(warp) for path in found]

    def _say(self, text: str) -> None:
        self._write("".join(f"{printable(line)}\n" for line in text.split("\n")))

    def _piped(self) -> Generator[str, None, None]:
        for line in decoded_lines(sys.stdin.buffer) if sys.stdin else ():
            if line.strip():
                self._say(PROMPT + line.strip())
                yield line

    def _typed(self) -> Generator[str, None, None]:
        with self._line_editing():
            while True:
                try:
                    yield input(PROMPT).strip() or self._repeated
                except KeyboardInterrupt:
                    self._say("")
                except EOFError:
                    self._say("")
                    return

    @contextlib.contextmanager
    def _line_editing(self) -> Iterator[None]:
        try:
            import readline
        except ImportError:  # Windows has none, and its console keeps a history itself.
            yield
            return

        def complete(text: str, index: int) -> str | None:
            found = self.completions(readline.get_line_buffer()[: readline.get_begidx()], text)
            return found[index] if index < len(found) else None

        history = Path(platformdirs.user_state_dir("des_sim"), "debug_history")
        readline.set_completer(complete)
        readline.set_completer_delims(" \t")
        is_libedit = "libedit" in (readline.__doc__ or "")
        readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")
        readline.set_history_length(_HISTORY_LINES)
        with contextlib.suppress(OSError):
            readline.read_history_file(history)
        try:
            yield
        finally:
            with contextlib.suppress(OSError):
                history.parent.mkdir(parents=True, exist_ok=True)
                readline.write_history_file(history)


def _names_in(scene: Scene, words: list[str], text: str) -> list[str]:
    machine = scene.machine
    if words[-1] in ("queues", "queue", "full"):
        return [queues.name for queues in machine.queues]
    if words[-1] == "opcode":
        return [name for view in machine.views for name in view.opcodes()]
    if "print".startswith(words[0]):
        return paths.completions(paths.tree_of(scene), text)
    owner, names = text.rpartition(".")[0], [view.name for view in machine.views]
    for view in machine.views:
        if owner.partition("[")[0] == view.name:
            names += [f"{owner}.{part}" for part in view.PARTS]
    takes_condition = words in (["break"], ["b"], ["until"], ["u"])
    return [*names, *conditions.KEYWORDS, *scene.counters()] if takes_condition else names

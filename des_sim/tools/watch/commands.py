"""The debugger's commands. Each takes the rest of its line, and yields the lines to print."""

import contextlib
import re
from collections.abc import Callable, Iterator

from des_sim.events.view import source_listing
from des_sim.inputs.errors import InputError, quoted, suggestion
from des_sim.report import columns, table
from des_sim.tools.watch import conditions, paths, queue_table
from des_sim.tools.watch.conditions import AtCycle, Condition, OnEvent
from des_sim.tools.watch.reading import value_text
from des_sim.tools.watch.session import Session

Lines = Iterator[str]

_MOST_PRINTED_STEPS = 1000
_COUNT_AND_PART = re.compile(r"(-?\d\S*)?\s*(?:(?:in\s+)?(\S+))?")
_TABLE_WIDTH = 100
_ALIASES = {"b": "break", "q": "quit", "exit": "quit", "?": "help", "n": "step", "next": "step"}
_ALIASES["l"] = "list"


class Commands:
    """A method's docstring is its help: the usage, a summary, and then the details."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.breakpoints: dict[int, Condition] = {}
        self._made_breakpoints = 0

    def do_step(self, rest: str) -> Lines:
        """step [N] [in PART]
        Go forward by one event, or by N, and print each.
        State is always shown as at the end of the event's cycle."""
        count, part = self._count_and_part(rest)
        if (unprinted := count - _MOST_PRINTED_STEPS) > 0 and self.session.step(unprinted, part):
            yield f"({unprinted:,} events not shown)"
        for _ in range(min(count, _MOST_PRINTED_STEPS)):
            if not (event := self.session.step(1, part)):
                yield from self._ending()
                return
            yield str(event)

    def do_back(self, rest: str) -> Lines:
        """back [N] [in PART]
        Go back by one event, or by N.
        The layer, or the whole of a trace or a launch file, is run again up to there."""
        yield str(self.session.back(*self._count_and_part(rest)) or "at the start of the run")

    def do_until(self, rest: str) -> Lines:
        """until CYCLE
        Run to the start of a cycle, or to a breakpoint before that.
        Cycles count from the start of the run, and +100 from here. An earlier one goes back.
        It also takes any condition that `break` does."""
        stop = self._goal(rest)
        goes_back = isinstance(stop, AtCycle) and stop.cycle < self.session.cursor.cycle
        yield from self._run([stop] if goes_back else [stop, *self._armed()])

    def do_continue(self, rest: str) -> Lines:
        """continue
        Run to the next breakpoint, or to the end. Ctrl-C stops it where it is."""
        _no_more(rest)
        yield from self._run(self._armed())

    def do_break(self, rest: str) -> Lines:
        """break [CONDITION]
        Set a breakpoint, or list them.
        break sm[3].warp[2]            any event of a component, or of a part of it
        break layer layer2.*           the beginning of a layer or a kernel
        break opcode HMMA [in sm[0]]   an instruction, or a DRAM command such as ACTIVATE
        break pc 0x40 [in sm[0]]
        break line kernel.cu:19        an instruction of a launch, by its source line, or ptx:45
        break stall 200 [in sm[0]]     an instruction that has stalled for so many cycles or more
        break address 0x1000[-0x1fff]  an access to it in L1, L2 or DRAM
        break full [QUEUE]             a queue filling up; `queues` names them
        break dram_read_bytes > 1e6    a counter, or any number that `print` shows, coming to that
        break cycle 12000"""
        if rest:
            condition = self.session.condition(rest)
            self._made_breakpoints += 1
            self.breakpoints[self._made_breakpoints] = condition
        shown = list(self.breakpoints.items())[-1 if rest else 0 :]
        yield from [f"breakpoint {n}: {each.text}" for n, each in shown] or ["no breakpoints"]
        if rest and _never_in_this_kernel(condition, self.session):
            yield "(the present kernel has no such instruction, but a later one may)"

    def do_delete(self, rest: str) -> Lines:
        """delete [N]...
        Remove some breakpoints, or all."""
        numbers = {conditions.whole_number(word) for word in rest.split()} or set(self.breakpoints)
        if unknown := numbers - set(self.breakpoints):
            raise InputError(f"there is no breakpoint {min(unknown)}", fix="`break` lists them")
        self.breakpoints = {n: each for n, each in self.breakpoints.items() if n not in numbers}
        yield f"{len(self.breakpoints)} breakpoint(s) left"

    def do_focus(self, rest: str) -> Lines:
        """focus [PART | off]
        Confine `step` and `back` to a part of the machine.
        For example: sm[3], sm[0-7], sm[3].warp[2], sm[3].sub_core[1], sm[3].tensor, sm.load_store,
        block[5].warp[1] (of a CUDA launch), dram[2], dram[2].bank[5], array, dma, core0,
        core0.veccore1, core0.cubecore0.MTE1, MTE2."""
        if rest:
            part = "" if rest.lower() in ("off", "none", "all") else rest
            self.session.confinement(part)
            self.session.focus = part
        yield f"stepping through {self.session.focus or 'the whole machine'}"

    def do_print(self, rest: str) -> Lines:
        """print [PATH]
        Show the state of a component, a queue or a counter, or the names to start from.
        print sm[3]           each warp's next instruction, and what it waits for
        print dram[2]         a channel's banks
        print array           the PE array's wavefront
        print core0.veccore0  its pipes and flags; go on with .VECTOR.dst or .ub[0x40].fp16[4,16]
        print buffers.x[0:8]  a launch's global memory
        print %r1             a PTX register in the current warp's lanes; or %r1[3], .fp32, .hex
        print last            that warp's last statement, with its lanes and its operands
        print shared[0x40].fp32[4,8], shared.tile.fp32, local[0].int32[4]
        print block[5].warp[1].%r1
        print fault           after one in a CUDA kernel, the warp at fault
        print counters        the run's totals so far
        print sm[3].warp[2].waits_for"""
        value = self.session.read(rest)
        yield "  ".join(value) if not rest else value_text(value, paths.keys_of(rest)[-1])

    def do_list(self, rest: str) -> Lines:
        """list [WARP]
        Show the source round the last instruction of a launch.
        For CUDA, the PTX follows, in the order of issue and with the machine's instructions.
        It is that of the current warp, or of one such as block[5].warp[1]."""
        event = self.session.cursor.event
        details = event.details if event else {}
        if "block" in self.session.read(""):
            yield self.session.read(f"{rest or 'warp'}.listing")
        elif details.get("line") and not rest:
            yield from source_listing(details["file"], details["line"])
        else:
            fix = "Stop at an instruction of a CUDA or an Ascend kernel"
            raise InputError("there is no source here", fix=fix)

    def do_queues(self, rest: str) -> Lines:
        """queues [NAME]
        Show how full each kind of queue is, or each queue of one kind.
        A link's depth counts the messages that are still on their way."""
        yield from queue_table.lines(self.session.scene.machine, rest)

    def do_where(self, rest: str) -> Lines:
        """where
        Show the cycle, the layer, the last event, and the state of the part in focus."""
        _no_more(rest)
        yield self.session.position
        if event := self.session.cursor.event:
            yield str(event)
        if self.session.focus:
            yield f"stepping through {self.session.focus}"
            with contextlib.suppress(InputError):  # A pipe or a range has no state of its own.
                yield value_text(self.session.read(self.session.focus))

    def do_layers(self, rest: str) -> Lines:
        """layers
        Show the steps that have ended, as `run` does."""
        _no_more(rest)
        result = self.session.cursor.player.result
        yield table.render(result, _TABLE_WIDTH).rstrip() if result.steps else "none has ended yet"

    def do_help(self, rest: str) -> Lines:
        """help [COMMAND]
        List the commands, or explain one."""
        if rest:
            yield from _help(self.command(rest))
            return
        usages, summaries = zip(*(_help(each)[:2] for each in self.table().values()), strict=True)
        yield from columns.lines([columns.Column(usages), columns.Column(summaries)])
        yield "A command may be cut short, as in s, c and p. An empty line repeats step or back."

    def do_quit(self, rest: str) -> Lines:
        """quit
        Leave."""
        raise EOFError

    def table(self) -> dict[str, Callable[[str], Lines]]:
        return {name[3:]: getattr(self, name) for name in vars(Commands) if name.startswith("do_")}

    def command(self, word: str) -> Callable[[str], Lines]:
        known, name = self.table(), _ALIASES.get(word.lower(), word.lower())
        starting = [each for each in known if each.startswith(name)]
        if len(starting) == 1:
            return known[starting[0]]
        fix = f"Did you mean {' or '.join(starting)}?" if starting else suggestion(word, known)
        raise InputError(f"there is no command {quoted(word)}", fix=fix)

    def _count_and_part(self, rest: str) -> tuple[int, str]:
        found = _COUNT_AND_PART.fullmatch(rest)
        if not found or not (count := conditions.whole_number(found[1] or "1")):
            raise InputError(f"cannot go by {quoted(rest)}", fix="Write it like: step 10 in sm[3]")
        return count, found[2] or self.session.focus

    def _goal(self, rest: str) -> Condition:
        if not rest:
            raise InputError("until what?", fix="Give a cycle, as in: until 12000")
        if rest[0] not in "+-0123456789":
            return self.session.condition(rest)
        cycle, now = conditions.whole_number(rest.lstrip("+-")), self.session.cursor.cycle
        return AtCycle(rest, {"+": now + cycle, "-": max(now - cycle, 0)}.get(rest[0], cycle))

    def _armed(self) -> list[Condition]:
        now, every = self.session.cursor.cycle, self.breakpoints.values()
        return [each for each in every if not (isinstance(each, AtCycle) and each.cycle <= now)]

    def _run(self, stops: list[Condition]) -> Lines:
        if not (hit := self.session.run(stops)):
            yield from self._ending()
            return
        for number, each in self.breakpoints.items():
            if each is hit.condition:
                yield f"breakpoint {number}: {each.text}"
        yield self.session.position
        if hit.event:
            yield str(hit.event)

    def _ending(self) -> Lines:
        yield from self.do_layers("")
        yield from (f"warning: {text}" for text in self.session.cursor.player.result.warnings)
        yield f"the run has {self.session.position}"


def _never_in_this_kernel(condition: Condition, session: Session) -> bool:
    with contextlib.suppress(InputError):  # It is for another engine, or the run has ended.
        if isinstance(condition, OnEvent):
            return not any(choice.kinds for choice in condition.check(session.scene))
    return False


def _help(command: Callable[[str], Lines]) -> list[str]:
    return [line.strip() for line in (command.__doc__ or "\n").split("\n")]


def _no_more(rest: str) -> None:
    if rest:
        raise InputError(f"it takes nothing more, and was given {quoted(rest)}")

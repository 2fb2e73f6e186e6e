"""A sub-core: a warp scheduler that issues at most one instruction a cycle to its pipes."""

from des_sim.engines.gpu.isa import FRACTION_BITS, STORES_REGISTER, Action, Pipe, Route
from des_sim.engines.gpu.sm import access_queue, blocks
from des_sim.engines.gpu.sm.moves import report_move
from des_sim.engines.gpu.sm.probes import record_end, record_issue, record_plain_issue
from des_sim.engines.gpu.sm.scoreboard import (
    copy_register,
    expect_instruction,
    instruction_at,
    is_streamed,
    look_ahead,
    pending_load,
    set_results,
    word_of,
)
from des_sim.engines.gpu.sm.state import (
    CAUSE_BITS,
    CAUSE_MASK,
    UNKNOWN_WAIT,
    Cause,
    Move,
    SmEvent,
    wait_until,
)
from des_sim.engines.gpu.sm.warp_policies import PRIORITY, PRIORITY_BITS, is_greedy
from des_sim.engines.gpu.streams import words
from des_sim.events.clock import NEVER
from des_sim.events.jit import Record, inline, jit
from des_sim.events.span import INT, items

_TENSOR = int(Pipe.TENSOR)
_EXPECTED_AHEAD = 3  # Instructions.
_priority = PRIORITY.function()


@jit
def run_sub_core(sm: Record, number: int, until: int) -> None:
    core = sm["sub_cores"][number]
    while True:
        cycle, position = _choose_warp(sm, core)
        if cycle >= until:
            core["wake_cycle"] = cycle
            return
        _issue(sm, core, position, cycle, until)


@inline
def _ready_cycle(core: Record, warp: Record) -> int:
    cycle = max(warp["wait"] >> CAUSE_BITS, core["pipe_ready_cycle"][warp["pipe"]])
    return int(max(cycle, core["next_slot_cycle"]))


@inline
def _choose_warp(sm: Record, core: Record) -> tuple[int, int]:
    """Return the next cycle in which a warp can issue, and the position of the one that will."""
    if core["warp_count"] == 1:
        return _ready_cycle(core, sm["warps"][core["warps"][0]]), 0
    best, chosen = NEVER << PRIORITY_BITS, 0
    for position in range(core["warp_count"]):
        warp = sm["warps"][int(core["warps"][position])]
        rank = _ready_cycle(core, warp) << PRIORITY_BITS
        rank |= _priority(sm["config"]["scheduler"], core, position)
        chosen = position if rank < best else chosen
        best = min(best, rank)
    return best >> PRIORITY_BITS, chosen


@inline
def _issue(sm: Record, core: Record, position: int, cycle: int, until: int) -> None:
    slot = int(core["warps"][position])
    warp = sm["warps"][slot]
    instruction = instruction_at(sm, warp["pc"])
    record_issue(sm, core, slot, cycle)
    warp["next_cycle"] = cycle + 1
    core["last_position"] = position
    core["last_warp"] = slot
    if sm["launch"]["instruction_cycles"]["length"]:
        _charge_instruction(sm, core, warp, cycle)
    _charge_slots(core, warp, cycle)
    _hold_pipe(sm, core, warp, int(instruction["interval"]), cycle)
    if instruction["action"] == Action.COMPUTE:
        _issue_arithmetic(sm, slot, instruction, cycle)
        if instruction["plain_run"]:
            _issue_plain_run(sm, core, slot, instruction, until)
    elif instruction["action"] <= Action.COPY:
        _issue_access(sm, core, slot, instruction, cycle)
    elif instruction["action"] != Action.EXIT:
        _issue_control(sm, slot, instruction, cycle)
    if _follow_stream(sm, warp) if is_streamed(sm) else instruction["action"] != Action.EXIT:
        expect_instruction(sm, slot, warp["pc"] + _EXPECTED_AHEAD)
        look_ahead(sm, slot, instruction_at(sm, warp["pc"]))
    else:
        blocks.exit_warp(sm, core, position, cycle)


@inline
def _follow_stream(sm: Record, warp: Record) -> bool:
    """Go to the stream's next instruction, and return whether there is one."""
    warp["cursor"] = words.after(items(sm["launch"]["words"], INT), warp["cursor"])
    warp["pc"] = words.instruction_of(word_of(sm, warp))
    return bool(warp["cursor"] != 0)


@inline
def _issue_arithmetic(sm: Record, slot: int, instruction: Record, cycle: int) -> None:
    cause = Cause.TENSOR.value if instruction["pipe"] == _TENSOR else Cause.DEPENDENCY.value
    wait = wait_until(cycle + int(instruction["latency_cycles"]), cause)
    set_results(sm, slot, int(instruction["result"]), int(instruction["result_count"]), wait)
    sm["warps"][slot]["pc"] += 1


@inline
def _issue_plain_run(sm: Record, core: Record, slot: int, first: Record, until: int) -> None:
    """Go on through instructions that wait only for the pipe, while no other warp could win."""
    warp, pipe, interval = sm["warps"][slot], int(first["pipe"]), int(first["interval"])
    until = min(until, _rival_cycle(sm, core, slot))
    free, next_slot, issued = core["pipe_free"][pipe], core["next_slot_cycle"], 0
    while issued < first["plain_run"]:
        cycle = max(free >> FRACTION_BITS, next_slot)
        if cycle >= until:
            break
        record_plain_issue(sm, slot, warp["pc"] + issued, cycle, cycle - next_slot)
        free = max(free, cycle << FRACTION_BITS) + interval
        next_slot = cycle + 1
        issued += 1
    warp["pc"] += issued
    core["instructions"][pipe] += issued
    core["pipe_held"][pipe] += issued * interval
    core["pipe_wait_cycles"][pipe] += next_slot - core["next_slot_cycle"] - issued
    core["next_slot_cycle"] = warp["next_cycle"] = next_slot
    core["pipe_free"][pipe] = free
    core["pipe_ready_cycle"][pipe] = free >> FRACTION_BITS


@inline
def _rival_cycle(sm: Record, core: Record, slot: int) -> int:
    """Return a cycle before which the scheduler stays with a warp that waits only for its pipe."""
    greedy, cycle = is_greedy(sm["config"]["scheduler"]), NEVER
    if core["warp_count"] > 1:
        for position in range(core["warp_count"]):
            rival = sm["warps"][core["warps"][position]]
            # One that wants the same pipe can at best tie.
            loses = greedy and rival["pipe"] == sm["warps"][slot]["pipe"]
            if not loses and core["warps"][position] != slot:
                cycle = min(cycle, _ready_cycle(core, rival) + greedy)
    return cycle


@inline
def _charge_slots(core: Record, warp: Record, cycle: int) -> None:
    """Charge the empty slots since the last issue to what this warp was waiting for."""
    first_cycle = core["next_slot_cycle"]
    operands_cycle = max(warp["wait"] >> CAUSE_BITS, first_cycle)
    core["operand_wait_cycles"][warp["wait"] & CAUSE_MASK] += operands_cycle - first_cycle
    core["pipe_wait_cycles"][warp["pipe"]] += cycle - operands_cycle
    core["instructions"][warp["pipe"]] += 1
    core["next_slot_cycle"] = cycle + 1


@inline
def _charge_instruction(sm: Record, core: Record, warp: Record, cycle: int) -> None:
    """The same slots, but for those in which its block had yet to start."""
    first_cycle = core["next_slot_cycle"]
    if warp["wait"] & CAUSE_MASK == Cause.IDLE:
        first_cycle = max(warp["wait"] >> CAUSE_BITS, first_cycle)
    items(sm["launch"]["instruction_cycles"], INT)[warp["pc"]] += cycle + 1 - first_cycle


@inline
def _hold_pipe(sm: Record, core: Record, warp: Record, interval: int, cycle: int) -> None:
    pipe = warp["pipe"]
    free = max(core["pipe_free"][pipe], cycle << FRACTION_BITS) + interval
    core["pipe_held"][pipe] += interval
    core["pipe_free"][pipe] = free
    core["pipe_ready_cycle"][pipe] = free >> FRACTION_BITS
    if sm["config"]["tensor_sharers"] > 1 and pipe == _TENSOR:
        _hold_shared_tensor_cores(sm, warp["sub_core"], free)


@jit
def _hold_shared_tensor_cores(sm: Record, number: int, free: int) -> None:
    sharers = sm["config"]["tensor_sharers"]
    first = number - number % sharers
    for sharer in range(first, first + sharers):
        sm["sub_cores"][sharer]["pipe_free"][_TENSOR] = free
        sm["sub_cores"][sharer]["pipe_ready_cycle"][_TENSOR] = free >> FRACTION_BITS
    sm["sub_cores"][first]["first_sharer"] = (number + 1) % sharers


@inline
def _issue_access(sm: Record, core: Record, slot: int, instruction: Record, cycle: int) -> None:
    first, count = int(instruction["result"]), int(instruction["result_count"])
    is_global = instruction["action"] != Action.SHARED
    if is_global and _has_no_lane(sm, slot, instruction):
        # It never reaches the load/store unit.
        warp, cycles = sm["warps"][slot], int(instruction["latency_cycles"])
        record_end(sm, SmEvent.SERVED.value, warp["sub_core"], slot, warp["pc"], cycle, cycles)
        if first != STORES_REGISTER:
            _issue_arithmetic(sm, slot, instruction, cycle)
        return
    if instruction["action"] == Action.COPY:
        first, count = copy_register(sm["warps"][slot]["copy_groups"]), 1
    set_results(sm, slot, first, count, UNKNOWN_WAIT)
    if is_global:
        # The instruction itself counts as a part, so it cannot end before its last line is sent.
        load = pending_load(sm, slot, first)
        load["parts"] += 1
        load["registers"] = count
    blocks.block_of(sm, slot)["accesses_in_flight"] += 1
    access_queue.enqueue(sm, core, slot, first, cycle)
    sm["warps"][slot]["pc"] += 1


@inline
def _has_no_lane(sm: Record, slot: int, instruction: Record) -> bool:
    if is_streamed(sm):
        return words.operand_of(word_of(sm, sm["warps"][slot])) == 0
    return bool(instruction["route"] == Route.BULK and not blocks.is_first_warp(sm, slot))


@jit
def _issue_control(sm: Record, slot: int, instruction: Record, cycle: int) -> None:
    warp, action = sm["warps"][slot], instruction["action"]
    warp["pc"] += 1
    if action <= Action.ARRIVE:
        operand = words.operand_of(word_of(sm, warp)) if is_streamed(sm) else 0
        if operand != words.NO_BARRIER:
            move = Move.WAIT.value if action == Action.BARRIER else Move.ARRIVE.value
            report_move(sm, slot, move, operand, cycle)
            if action == Action.BARRIER:
                warp["own_wait"] = UNKNOWN_WAIT
    elif action == Action.COMMIT:
        warp["copy_groups"] += 1
    elif action != Action.AWAIT:
        _issue_branch(sm, slot, instruction, cycle)


@inline
def _issue_branch(sm: Record, slot: int, instruction: Record, cycle: int) -> None:
    """A stream has the outcome already, and sets the next instruction itself."""
    warp = sm["warps"][slot]
    if instruction["action"] == Action.NEXT_TILE:
        jumps = blocks.end_tile(sm, slot, cycle)
    else:
        warp["iteration"] += 1
        jumps = (warp["iteration"] < warp["loop_end"]) == (instruction["action"] == Action.REPEAT)
    if jumps:
        warp["pc"] = instruction["operand"]
    resolved_cycle = cycle + int(instruction["latency_cycles"])
    warp["own_wait"] = wait_until(resolved_cycle, Cause.DEPENDENCY.value)

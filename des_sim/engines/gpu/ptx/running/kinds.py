"""What the ops of memory, of control and of the warp as a whole can be."""

import enum

from des_sim.engines.gpu.streams.words import ADDRESS_LIMIT


class Space(enum.IntEnum):
    GENERIC = 0
    GLOBAL = 1  # And const.
    SHARED = 2
    LOCAL = 3
    PARAM = 4


# Where the last three lie among generic addresses. No 32-bit offset reaches from one to the next.
WINDOWS = ADDRESS_LIMIT >> 2
WINDOW_STEP = 1 << 40
SHARED_BASE, LOCAL_BASE, PARAM_BASE, WORKSPACE_BASE = (WINDOWS + n * WINDOW_STEP for n in range(4))


class Access(enum.IntEnum):
    """An op's `variant` is the Space, `dtype` an element's bytes, and `immediate` the offset from
    the address, which is the first source.
    """

    LOAD = 0
    STORE = 1
    ATOMIC = 2  # `rounding` is the Update, and `source_dtype` the format of a float.
    COPY = 3  # The other sources: the shared address, an offset from that, and the bytes to read.
    LOAD_MATRICES = 4
    STORE_MATRICES = 5
    MOVE_ADDRESS = 6  # By `immediate`.
    IS_IN_SPACE = 7


# The flags of an access.
SIGNED, NARROW_ADDRESS, POLLS, TRANSPOSED, PAIRED, IGNORES_SOURCE = (1 << bit for bit in range(6))


class Update(enum.IntEnum):
    ADD = 0
    ADD_FLOATS = 1
    INCREMENT = 2
    DECREMENT = 3
    MIN = 4
    MAX = 5
    AND = 6
    OR = 7
    XOR = 8
    EXCHANGE = 9
    COMPARE_AND_SWAP = 10
    # Of an mbarrier:
    INIT = 11
    ARRIVE = 12
    ARRIVE_AND_DROP = 13
    TEST_PHASE = 14
    TEST_PARITY = 15


class Control(enum.IntEnum):
    NOTHING = 0  # But what it issues, whose operand is `immediate`.
    BRANCH = 1  # To `immediate`.
    BRANCH_INDEXED = 2  # To one of `variant` targets, from number `immediate` on.
    EXIT = 3
    ACTIVE_MASK = 4
    CLOCK = 5
    PRINT = 6
    TRAP = 7
    FAIL_ASSERTION = 8


class Exchange(enum.IntEnum):
    """The first source has the lanes that take part; with none, it is those that are there."""

    SYNC = 0
    SHUFFLE = 1  # `variant` is the Shuffle.
    COMBINE = 2  # Votes, matches and reductions: `variant` is the Combine.
    # The other sources are the barrier, its threads and a predicate. `immediate` is its bit.
    BARRIER = 3
    BARRIER_ARRIVE = 4
    BARRIER_REDUCE = 5  # `variant` is ADD, ALL or ANY.


NEGATED = 2  # A flag of an exchange, beside SIGNED. `dtype` has the bits of its value.


class Shuffle(enum.IntEnum):
    UP = 0
    DOWN = 1
    BUTTERFLY = 2
    INDEX = 3


class Combine(enum.IntEnum):
    ALL = 0
    ANY = 1
    UNIFORM = 2
    BALLOT = 3
    MATCH_ANY = 4
    MATCH_ALL = 5
    ELECT = 6
    ADD = 7
    MIN = 8
    MAX = 9
    AND = 10
    OR = 11
    XOR = 12

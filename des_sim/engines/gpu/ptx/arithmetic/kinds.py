"""What the fields of an arithmetic Op mean. Many instructions are special cases of one Kind.

An integer's dtype is its number of bits, negative if it is signed. A float's is its Format.
Sources are called a, b, c and d here.
"""

import enum

S32, U32, U64 = -32, 32, 64


class Kind(enum.IntEnum):
    # Integers and bits, for all lanes at once.
    F32_FUSED = enum.auto()  # FUSED, to nearest and without flags.
    ADD = enum.auto()
    MULTIPLY_ADD = enum.auto()  # (a * b >> immediate) + c
    MOVE = enum.auto()
    LOGIC = enum.auto()  # The immediate is lop3's table.
    SHIFT_LEFT = enum.auto()
    SHIFT_RIGHT = enum.auto()
    SELECT = enum.auto()
    EXTREME = enum.auto()
    ABSOLUTE = enum.auto()
    FUNNEL_SHIFT = enum.auto()
    EXTRACT = enum.auto()
    PERMUTE = enum.auto()  # The immediate has a mode's four selectors, or is 0.
    PACK = enum.auto()
    UNPACK = enum.auto()
    COPY = enum.auto()  # Each source to its result.

    # Each result is one of the last two sources. The variant has the Relations of a to b that count
    # as true, and the immediate has the outcome for each such truth t, at bit 2 * t + c.
    COMPARE = enum.auto()
    COMPARE_FLOATS = enum.auto()

    # Floats, for all lanes at once. With PAIR, the upper element has sources of its own, from the
    # fourth on, in which it lies at the bit that the immediate gives.
    FUSED = enum.auto()
    DIVIDE = enum.auto()
    ROOT = enum.auto()
    FUNCTION = enum.auto()  # The variant is a Function.
    FLOAT_EXTREME = enum.auto()  # Of three.
    CONVERT = enum.auto()
    TO_WHOLE = enum.auto()
    FROM_INTEGER = enum.auto()
    TO_INTEGER = enum.auto()

    # The others go lane by lane.
    QUOTIENT = enum.auto()
    REMAINDER = enum.auto()
    LONG_ADD = enum.auto()  # Half of a * b, plus c, with the carry d. Its second result is a carry.
    DISTANCE = enum.auto()
    COUNT_ONES = enum.auto()
    LEADING_ZEROS = enum.auto()
    FIND_TOP = enum.auto()
    FIND_NTH = enum.auto()
    REVERSE = enum.auto()
    INSERT = enum.auto()
    EXTEND = enum.auto()
    MASK = enum.auto()
    PACK_SATURATED = enum.auto()
    CLASSIFY = enum.auto()  # The variant has the Classes that count as true.
    DIRECTED_F64 = enum.auto()  # The variant is FUSED, DIVIDE or ROOT.
    # In these the source dtype is that of a's elements, and the immediate that of b's.
    DOT = enum.auto()
    VIDEO = enum.auto()  # The variant is a Video.
    VIDEO_MULTIPLY_ADD = enum.auto()  # The variant is the final shift.


class Flag(enum.IntEnum):
    SATURATE = 1 << 0
    RELU = 1 << 1
    FINITE = 1 << 2
    FLUSH_SOURCES = 1 << 3
    FLUSH_RESULT = 1 << 4
    PAIR = 1 << 5
    GREATEST = 1 << 6
    KEEP_NAN = 1 << 7
    MAGNITUDES = 1 << 8
    XOR_SIGN = 1 << 9
    APPROXIMATE = 1 << 10
    HIGH = 1 << 11  # The upper half of a product, of a funnel, of dp2a's b or of a float64.
    WRAP = 1 << 12  # A count is taken modulo 32, and not clamped.
    INVERT = 1 << 13
    FROM_TOP = 1 << 14
    PLUS_ONE = 1 << 15
    # What a video instruction does with c, and lop3 with d.
    THEN_ADD = 1 << 16
    THEN_MIN = 1 << 17
    THEN_MAX = 1 << 18


class Relation(enum.IntEnum):
    LESS = 1
    EQUAL = 2
    GREATER = 4
    UNORDERED = 8


class Class(enum.IntEnum):
    NORMAL = 1  # Zero too.
    SUBNORMAL = 2
    INFINITE = 4
    NAN = 8


class Function(enum.IntEnum):
    RSQRT = enum.auto()
    SIN = enum.auto()
    COS = enum.auto()
    LG2 = enum.auto()
    EX2 = enum.auto()
    TANH = enum.auto()


class Video(enum.IntEnum):
    """A comparison is given by its Relations, which all lie below these."""

    ADD = 16
    SUB = enum.auto()
    AVRG = enum.auto()
    ABSDIFF = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    SHL = enum.auto()
    SHR = enum.auto()

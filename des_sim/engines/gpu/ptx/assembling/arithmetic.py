"""The recipes of arithmetic. Where ptxas has a slow path for rare values, this is the fast one."""

from des_sim.engines.gpu.ptx.syntax import TYPE_BITS

# A division of integers is a reciprocal, which depends on the divisor alone, and then the rest.
RECIPROCAL = "I2F.U32.RP, MUFU.RCP, IADD3, F2I.U32 MOV, IADD3, IMAD, IMAD.HI.U32"
QUOTIENT = "IMAD.HI.U32, IADD3, IMAD, ISETP, IADD3 IADD3, ISETP ISETP, IADD3, LOP3.LUT"
# An approximate division of floats has the same two parts.
FLOAT_DIVISIONS = {
    "approx": ("FSETP, FMUL, MUFU.RCP", "FMUL, FMUL"),
    "approx.ftz": ("MUFU.RCP", "FMUL"),
    "full": ("FSETP FSETP, FMUL, FMUL, MUFU.RCP", "FMUL, FMUL, FMUL"),
    "full.ftz": ("FSETP, FMUL, MUFU.RCP", "FMUL, FMUL"),
}
_NEWTON_64 = "IMAD.WIDE.U32, IMAD IADD3, IMAD IMAD.HI.U32, IADD3.X, IMAD.WIDE.U32, IMAD IMAD.HI.U32"
_DIVISION_64 = (
    f"CALL.REL, I2F.U64.RP, MUFU.RCP, IADD3, F2I.U64, {f'{_NEWTON_64}, IADD3 IADD3.X MOV, ' * 3}"
    f"{'IADD3 ISETP IADD3.X, ISETP.EX IADD3 IADD3.X, SEL SEL SEL SEL, ' * 2}ISETP, RET.REL SEL SEL"
)

_WORDS = {
    **dict.fromkeys(("add", "sub", "neg"), "IADD3"),
    **dict.fromkeys(("addc", "subc"), "IADD3.X"),
    **dict.fromkeys(("mul", "mad", "madc"), "IMAD"),
    **dict.fromkeys(("mul24", "mad24"), "SGXT SGXT, IMAD"),
    **dict.fromkeys(("div", "rem"), f"{RECIPROCAL}, {QUOTIENT}"),
    **dict.fromkeys(("min", "max"), "IMNMX"),
    **dict.fromkeys(("and", "or", "xor", "not", "lop3"), "LOP3.LUT"),
    **dict.fromkeys(("shl", "shr", "shf"), "SHF"),
    **dict.fromkeys(("set", "slct", "cnot"), "ISETP, SEL"),
    **dict.fromkeys(("dp4a", "dp2a"), "IDP"),
    "abs": "IABS",
    "setp": "ISETP",
    "selp": "SEL",
    "mov": "MOV",
    "prmt": "PRMT",
    "sad": "VABSDIFF",
    "popc": "POPC",
    "clz": "FLO.U32, IADD3",
    "bfind": "FLO",
    "brev": "BREV",
    "bfe": "SHF, SGXT",
    "bfi": "SHF, LOP3.LUT",
    "bmsk": "BMSK",
    "szext": "SGXT",
    "isspacep": "QSPC.E",
}
_PAIRS = {
    **dict.fromkeys(("add", "sub", "neg", "addc", "subc"), "IADD3 IADD3.X"),
    **dict.fromkeys(("mul", "mad", "madc"), "IMAD IMAD.WIDE.U32, IMAD IADD3"),
    **dict.fromkeys(("div", "rem"), _DIVISION_64),
    **dict.fromkeys(("min", "max", "set", "slct", "cnot"), "ISETP ISETP.EX, SEL SEL"),
    **dict.fromkeys(("and", "or", "xor", "not"), "LOP3.LUT LOP3.LUT"),
    **dict.fromkeys(("shl", "shr"), "SHF.U64.HI SHF.U32"),
    **dict.fromkeys(("clz", "bfind"), "ISETP, SEL, FLO.U32, IADD3"),
    **dict.fromkeys(("bfe", "bfi"), "SHF.U64.HI SHF.U32, LOP3.LUT LOP3.LUT"),
    "abs": "IADD3 ISETP IADD3.X, SEL SEL",
    "setp": "ISETP ISETP.EX",
    "selp": "SEL SEL",
    "mov": "MOV MOV",
    "popc": "POPC POPC, IADD3",
    "brev": "BREV BREV",
}
_HIGH_64 = "IMAD.WIDE.U32, IMAD.WIDE.U32 IMAD.WIDE.U32, IADD3 IADD3.X MOV, IMAD.WIDE.U32.X"
_SINGLES = {
    **dict.fromkeys(("add", "sub", "neg", "abs"), "FADD"),
    **dict.fromkeys(("fma", "mad"), "FFMA"),
    **dict.fromkeys(("min", "max"), "FMNMX"),
    **dict.fromkeys(("setp", "testp"), "FSETP"),
    "mul": "FMUL",
    "set": "FSET",
    "selp": "FSEL",
    "slct": "FSETP, FSEL",
    "mov": "MOV",
    "copysign": "LOP3.LUT",
    "div": "BSSY MUFU.RCP FCHK, FFMA, FFMA, FFMA, FFMA, BRA BSYNC FFMA",
    "rcp": "BSSY IADD3, LOP3.LUT, ISETP, BRA MUFU.RCP, FFMA, FADD, BSYNC FFMA",
    "sqrt": "BSSY IADD3 MUFU.RSQ, ISETP, BRA FMUL FMUL, FFMA, BSYNC FFMA",
}
# Without .ftz, the argument and the result are scaled so that subnormal numbers survive.
_APPROXIMATE = {
    "rcp": ("MUFU.RCP", "FSETP FSETP, FSEL FSEL, FMUL, MUFU.RCP, FMUL"),
    "sqrt": ("MUFU.SQRT", "FSETP, FMUL, MUFU.SQRT, FMUL"),
    "rsqrt": ("MUFU.RSQ", "FSETP, FMUL, MUFU.RSQ, FMUL"),
    "ex2": ("MUFU.EX2", "FSETP, FMUL, MUFU.EX2, FMUL"),
    "lg2": ("MUFU.LG2", "FSETP, FMUL, MUFU.LG2, FADD"),
    "sin": ("FMUL.RZ, MUFU.SIN",) * 2,
    "cos": ("FMUL.RZ, MUFU.COS",) * 2,
    "tanh": ("MUFU.TANH",) * 2,
}
_DOUBLES = {
    **dict.fromkeys(("add", "sub", "neg", "abs"), "DADD"),
    **dict.fromkeys(("fma", "mad"), "DFMA"),
    **dict.fromkeys(("min", "max"), "DSETP MOV, SEL FSEL, LOP3.LUT"),
    **dict.fromkeys(("setp", "testp"), "DSETP"),
    "mul": "DMUL",
    "set": "DSETP, SEL",
    "selp": "FSEL FSEL",
    "mov": "MOV MOV",
    "copysign": "LOP3.LUT",
    "div": "BSSY MUFU.RCP64H MOV FSETP, DFMA, DFMA, DFMA, DFMA, DFMA, DMUL, DFMA, DFMA, FFMA, "
    "FSETP, BRA BSYNC",
    "rcp": "BSSY MUFU.RCP64H IADD3, FSETP DFMA, DFMA, DFMA, DFMA, BRA BSYNC DFMA",
    "sqrt": "BSSY MUFU.RSQ64H IADD3 MOV MOV, ISETP DMUL, DFMA, DFMA DMUL, DFMA, DMUL IADD3 MOV, "
    "DFMA, BRA BSYNC DFMA",
    "rsqrt": "BSSY MUFU.RSQ64H IADD3 MOV, ISETP DMUL, DFMA, DFMA DMUL, BRA BSYNC DFMA",
}
_HALVES = {
    **dict.fromkeys(("add", "sub", "neg", "abs"), "HADD2"),
    **dict.fromkeys(("min", "max"), "HMNMX2"),
    "mul": "HMUL2",
    "fma": "HFMA2",
    "setp": "HSETP2",
    "set": "HSET2",
}
_HALF_TYPES = ("f16", "bf16", "f16x2", "bf16x2")
OPCODES = frozenset((*_WORDS, *_SINGLES, *_APPROXIMATE, "cvt", "cvta", "fns"))
_TO_INTEGER = {"rni", "rzi", "rmi", "rpi"}


def types_of(modifiers: tuple[str, ...]) -> list[str]:
    return [each for each in modifiers if each in TYPE_BITS]


def is_integer(type_name: str) -> bool:
    return type_name[0] in "bsu" and type_name[1].isdigit()


def recipe_of(opcode: str, modifiers: tuple[str, ...]) -> str:
    types = types_of(modifiers) or ["b32"]
    if opcode == "cvt":
        return _conversion(types[0], types[-1], modifiers)
    dtype = types[-1]
    if dtype == "pred":
        return "PLOP3.LUT"
    if is_integer(dtype):
        return _integer(opcode, dtype, modifiers)
    if dtype in _HALF_TYPES:
        if opcode in _APPROXIMATE:
            one = f"MUFU.{opcode.upper()}.F16"
            return f"{one} {one}, PRMT" if dtype.endswith("x2") else one
        return _HALVES.get(opcode, "MOV")
    if dtype == "f64":
        return "MUFU.RCP64H" if "ftz" in modifiers else _DOUBLES.get(opcode, "DADD")
    if opcode in _APPROXIMATE and "approx" in modifiers:
        return _APPROXIMATE[opcode]["ftz" not in modifiers]
    return _SINGLES.get(opcode, "FADD")


def _integer(opcode: str, dtype: str, modifiers: tuple[str, ...]) -> str:
    if TYPE_BITS[dtype] > 32:
        return _HIGH_64 if "hi" in modifiers else _PAIRS.get(opcode, "MOV MOV")
    if "wide" in modifiers and TYPE_BITS[dtype] == 32:
        return "IMAD.WIDE"
    if "hi" in modifiers and opcode in ("mul", "mad", "madc"):
        return "IMAD.HI"
    return _WORDS.get(opcode, "MOV")


def _conversion(result: str, source: str, modifiers: tuple[str, ...]) -> str:
    if is_integer(result) and is_integer(source):
        if "sat" in modifiers:
            return "I2I.SAT"
        return "SHF.R.S32.HI" if TYPE_BITS[source] == 32 else "PRMT"
    if is_integer(result) or is_integer(source):
        return f"{'F2I' if is_integer(result) else 'I2F'}.{result.upper()}.{source.upper()}"
    if _TO_INTEGER & set(modifiers):
        return "FRND"
    if "f64" in (result, source):
        return f"F2F.{result.upper()}.{source.upper()}"
    if result == "tf32":
        return "FSETP, IADD3"
    if result == "f32":
        return {"f16": "HADD2.F32", "bf16": "PRMT"}.get(source, "FADD")
    return "F2FP.PACK_AB"

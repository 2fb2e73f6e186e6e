"""Instructions that older GPUs lack."""

from des_sim.engines.gpu.ptx.program import Program

# The first sm_version that has each, by its opcode or by a modifier of an mma.
_OF_OPCODE = {
    **dict.fromkeys(("ldmatrix", "movmatrix"), 75),
    **dict.fromkeys(("cp", "mbarrier", "redux"), 80),
    **dict.fromkeys(("stmatrix", "elect"), 90),
}
_OF_PRODUCT = {"m16n8k8": 75, "m8n8k16": 75, "m16n8k16": 80, "m16n8k32": 80}


def too_new(program: Program, sm_version: int | None) -> str | None:
    """Return a warning if the program could not run on such a GPU."""
    for statement in (each for block in program.blocks for each in block.statements):
        shapes = statement.modifiers if statement.opcode == "mma" else ()
        first = max([_OF_OPCODE.get(statement.opcode, 0), *(_OF_PRODUCT.get(m, 0) for m in shapes)])
        if first > (sm_version or first):
            return (
                f"{statement.origin.location}: {statement.mnemonic} needs sm_{first}, and the "
                f"architecture is sm_{sm_version}; it ran on the units that this GPU has"
            )
    return None

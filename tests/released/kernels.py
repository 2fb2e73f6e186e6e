from des_sim import tiles
from des_sim.tiles import MTE2, MTE3, V


def apply(core, instruction, x, y, number):
    tile = core.ub(x.size, x.dtype)
    core.TLOAD(tile, x)
    core.set_flag(MTE2, V, 0)
    core.wait_flag(MTE2, V, 0)
    instruction(tile, tile, number)
    core.set_flag(V, MTE3, 0)
    core.wait_flag(V, MTE3, 0)
    core.TSTORE(y, tile)


@tiles.vector_kernel
def scale(core, x, y, factor, unused):
    x, y = (each.reshape(core.blocks, -1)[core.block] for each in (x, y))
    apply(core, core.TMULS, x, y, factor * globals()["EXTRA"])


@tiles.vector_kernel
def shift(core, fields):
    apply(core, core.TADDS, fields[0], fields[0], fields[1])

"""What to do about whole families of instructions that are not supported."""

import re

from des_sim.engines.gpu.ptx.syntax import Statement

_FIXES = {
    r"wgmma|tcgen05|tensormap|\.bulk|_tx\b": (
        "wgmma, tcgen05 and bulk copies are not modelled. Compile for sm_80 (-arch=sm_80)"
    ),
    r"cluster|mapa|getctarank|multimem": "Clusters of blocks are not modelled. Do without them",
    r"^(tex|tld4|txq|su(ld|st|red|q))\.": "Textures and surfaces are not modelled. Use a pointer",
}


def fix_for(statement: Statement) -> str:
    """Return "" for a statement of no such family."""
    names = [statement.mnemonic, *re.findall(r"%n?cluster\w*", statement.origin.text)]
    return next((fix for family, fix in _FIXES.items() if re.search(family, " ".join(names))), "")

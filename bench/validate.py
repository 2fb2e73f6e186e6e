"""Runs each reference set that is present, and prints its table of errors."""

import reference
import validate_ascend
import validate_dram
import validate_kerncraft
import validate_ptx
import validate_scalesim
import validate_silicon
import validate_traces

# Each set's folder, and the checks that use it.
SETS = {
    "accelsim": [validate_traces, validate_ptx],
    "ascend": [validate_ascend],
    "dram": [validate_dram],
    "kerncraft": [validate_kerncraft],
    "scalesim": [validate_scalesim],
    "silicon": [validate_silicon],
}

if __name__ == "__main__":
    for folder, modules in SETS.items():
        print(f"\n== {folder} ==\n")
        if (reference.ROOT / folder).is_dir():
            for module in modules:
                module.main(reference.ROOT)
        else:
            print(f"Skipped: {reference.ABSENT}")

"""What has been released, in released/. Run this file to add what is new to it."""

import contextlib
import io
import json
import tempfile
from pathlib import Path

import public_interface
from des_sim.cli.main import main

RELEASED = Path(__file__).with_name("released")
PINS = RELEASED / "interface.txt"

# Each runs in RELEASED. What it printed with --json is in printed/, under its name.
RUNS = {
    "layers_on_two_engines": "two_engines.yaml layers.yaml --jobs 1",
    "layers_on_ascend": "ascend.yaml small.yaml --jobs 1",
    "transformer": "systolic.yaml transformer.yaml --jobs 1",
    "onnx": "systolic.yaml onnx.yaml --jobs 1",
    "trace": "gpu.yaml trace.yaml",
    "requests": "dram.yaml requests.yaml",
    "loop": "cpu.yaml loop.yaml",
    "ascend_launch": "ascend.yaml ascend_launch.yaml",
    "cuda_launch": "gpu.yaml cuda_launch.yaml",
}
COMMANDS = {name: f"run {arguments}" for name, arguments in RUNS.items()} | {
    "analysis": "analyze -m cpu.yaml copy.c -D N 100000 -P LC",
    "comparison": "compare systolic.yaml times.csv --jobs 1",
    "profile": "compare gpu.yaml profile.csv small.yaml --assign assignment.csv --jobs 1",
    "calibration": "calibrate systolic.yaml times.csv --jobs 1 --out OUT/fitted.yaml",
}
# What each wrote, other than pages, is in saved/.
SAVING = {"run": "run systolic.yaml small.yaml", "sweep": "sweep sweep.yaml"}


def command(line, out=""):
    """Return what it prints, with paths relative to the samples."""
    words = [word.replace("OUT", str(out)) for word in line.split()]
    stdout = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True)
    with contextlib.chdir(RELEASED), contextlib.redirect_stdout(stdout):
        assert main(words) == 0, line
    printed = stdout.buffer.getvalue().decode().replace(str(RELEASED), ".")
    return printed.replace(str(out), "OUT") if out else printed


def printed_now(name, out):
    return json.loads(command(f"{COMMANDS[name]} --json", out))


def save_now(name, out):
    command(f"{SAVING[name]} --jobs 1 --out OUT", out)


def record(scratch):
    pinned = set(PINS.read_text().splitlines()) if PINS.exists() else set()
    PINS.write_text("".join(f"{fact}\n" for fact in sorted(pinned | public_interface.facts())))
    for name in COMMANDS:
        if not (path := RELEASED / "printed" / f"{name}.json").exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(printed_now(name, scratch)) + "\n")
    for name in SAVING:
        if not (folder := RELEASED / "saved" / name).exists():
            save_now(name, folder)
            for page in folder.glob("*.html"):
                page.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(scratch)

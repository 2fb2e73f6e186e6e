"""The examples of docs/extending.md, applied to a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/extending.md").read_text()


def apply_page(folder):
    for name, diff in re.findall(r"```diff\n--- (\S+)\n(.*?)```", PAGE, re.DOTALL):
        for hunk in diff.split("@@\n"):
            apply_hunk(folder / name, hunk.splitlines(keepends=True))
    additions = r"(?:Add to|Create) `(\S+)`:\n\n```python\n(.*?)```"
    for name, code in re.findall(additions, PAGE, re.DOTALL):
        with (folder / name).open("a") as file:
            file.write(code)


def apply_hunk(path, lines):
    old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
    assert path.read_text().count(old) == 1, f"the diff no longer fits {path.name}"
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("des_sim", "arch"):
        shutil.copytree(ROOT / name, folder / name)
    apply_page(folder)
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(folder)}
    command = [sys.executable, ROOT / "tests/extended_runs.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_new_scheduler_lets_the_youngest_warp_go_first(seen):
    assert seen["issuing_warps"] == {"gto": [0, 0, 1, 1, 2, 2], "youngest": [2, 2, 1, 1, 0, 0]}


def test_the_new_policy_keeps_all_ways_but_one_of_a_loop_that_is_too_large(seen):
    assert seen["hits_in_4_ways"] == {"lru": [0, 0, 0], "lip": [0, 3, 3]}


def test_the_new_component_takes_its_time_and_is_seen(seen):
    output_bytes = 32
    fast, slow = seen["cipher"]["32"], seen["cipher"]["2"]
    assert fast["counters"]["cipher_bytes"] == slow["counters"]["cipher_bytes"] == output_bytes
    assert slow["cycles"] - fast["cycles"] == output_bytes // 2 - output_bytes // 32
    assert sum(slow["breakdown"].values()) == slow["cycles"]
    assert seen["cipher_event"] == f"encrypts {output_bytes} B"

import errno
import os
from pathlib import Path, PurePath

import pytest

from des_sim.formats import whole_files
from des_sim.toolchain.cache import BuildCache


def contents(root):
    return {str(p.relative_to(root)): p.is_file() and p.read_text() for p in root.rglob("*")}


def save(root, text):
    with whole_files.Drafts() as drafts:
        drafts.write(root / text / "deep", {"a": text})
        drafts.replace_folder(root / "folder", [(PurePath(text), text)])
        drafts.remove(root / "old/deep/a" if text == "new" else root / "absent")
        drafts.write(root, {"b": text, "c": [text.encode()]})


def fail_once(monkeypatch, owner, name, *, on_call, failure):
    real, calls = getattr(owner, name), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == on_call:
            raise failure
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
@pytest.mark.parametrize("file", [1, 2, 3])
def test_a_failed_write_changes_nothing(tmp_path, monkeypatch, failure, file):
    save(tmp_path, "old")
    before = contents(tmp_path)
    fail_once(monkeypatch, os, "fsync", on_call=file, failure=failure)
    with pytest.raises(type(failure)):
        save(tmp_path, "new")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("move", range(1, 7))
def test_ctrl_c_waits_until_all_files_are_in_place(tmp_path, monkeypatch, move):
    save(tmp_path, "old")
    fail_once(monkeypatch, Path, "replace", on_call=move, failure=KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, "new")
    files = {name: text for name, text in contents(tmp_path).items() if text}
    assert files == dict.fromkeys(["new/deep/a", "folder/new", "b", "c"], "new")


def test_a_process_that_ends_at_once_leaves_no_draft(tmp_path):
    with whole_files.Drafts() as drafts:
        drafts.write(tmp_path / "out", {"a": "text"})
        whole_files.Drafts.discard_all()
        assert not contents(tmp_path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        whole_files.write(tmp_path, {"pipe": "text"})
        assert reader.read() == "text"


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("wh")])
def test_a_damaged_build_is_made_again(tmp_path, damage):
    builds = []

    def built():
        def fill(folder):
            builds.append((folder / "program").write_text("whole"))

        return BuildCache(tmp_path).folder("key", fill) / "program"

    damage(built())
    assert (built().read_text(), built().read_text(), len(builds)) == ("whole", "whole", 2)

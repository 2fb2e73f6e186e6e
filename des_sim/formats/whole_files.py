"""Writes files whole or not at all, whether the disk fills or the user interrupts."""

import contextlib
import errno
import itertools
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import ClassVar, Self, TypeAlias

# A file that is too large to hold comes in pieces, which are taken as they are written.
Contents: TypeAlias = Mapping[str, str | Iterable[bytes]]


def check(folder: Path, names: Iterable[str]) -> None:
    """Raise OSError if the files could not be written in `folder`. Leaves nothing behind."""
    with _reported_as(folder):
        nearest = next(path for path in (folder, *folder.parents) if _is_taken(path))
        tempfile.TemporaryFile(dir=nearest).close()
    for name in names:
        if (folder / name).is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(folder / name))


def write(folder: Path, contents: Contents) -> None:
    """Write the files, in order. None replaces an older one until all are safely on disk."""
    with Drafts() as drafts:
        drafts.write(folder, contents)


class Drafts:
    """Files that take their places together as the `with` block ends, unless it raises."""

    _open: ClassVar[set["Drafts"]] = set()

    def __init__(self) -> None:
        self._moves: list[tuple[Path, Path]] = []
        self._moved = 0
        self._temporary: list[Path] = []
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        self._open.add(self)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                _despite_ctrl_c(self._move_into_place)
        finally:
            _despite_ctrl_c(self._discard)

    @classmethod
    def discard_all(cls) -> None:
        """For a process that must end without leaving its `with` blocks."""
        for drafts in [*cls._open]:
            drafts._discard()

    def write(self, folder: Path, contents: Contents) -> None:
        self._make(folder)
        for name, content in contents.items():
            path, pieces = (
                folder / name,
                [content.encode()] if isinstance(content, str) else content,
            )
            with _reported_as(path):
                if path.is_char_device() or path.is_fifo():  # Such as /dev/null, which must stay.
                    with path.open("wb") as stream:
                        stream.writelines(pieces)
                    continue
                draft = self._draft_beside(path)
                with draft.open("xb") as file:
                    file.writelines(pieces)
                    file.flush()
                    os.fsync(file.fileno())
            self._moves.append((draft, path))

    def replace_folder(self, folder: Path, texts: Iterable[tuple[PurePath, str]]) -> None:
        """Make these a folder's only files. With none there is no folder."""
        self._make(folder.parent)
        draft = self._draft_beside(folder)
        for path, text in texts:
            with _reported_as(folder / path):
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                (draft / path).write_bytes(text.encode())
        self.remove(folder)
        self._moves.append((draft, folder))

    def remove(self, path: Path) -> None:
        """For an earlier run's file, which would pass for this one's."""
        self._moves.append((path, self._draft_beside(path)))

    def _make(self, folder: Path) -> None:
        missing = itertools.takewhile(lambda path: not _is_taken(path), (folder, *folder.parents))
        self._new_folders += reversed([*missing])
        folder.mkdir(parents=True, exist_ok=True)

    def _draft_beside(self, path: Path) -> Path:
        self._temporary.append(path.parent / f".{uuid.uuid4().hex}.tmp")
        return self._temporary[-1]

    def _move_into_place(self) -> None:
        while self._moved < len(self._moves):
            source, target = self._moves[self._moved]
            if _is_taken(source):
                with _reported_as(target):
                    source.replace(target)
            self._moved += 1

    def _discard(self) -> None:
        for path in self._temporary:
            shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                path.unlink()
        for folder in reversed(self._new_folders):
            with contextlib.suppress(OSError):  # It has got its files.
                folder.rmdir()
        self._open.discard(self)


def _despite_ctrl_c(finish: Callable[[], None]) -> None:
    try:
        finish()
    except KeyboardInterrupt:
        finish()
        raise


def _is_taken(path: Path) -> bool:
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True


@contextlib.contextmanager
def _reported_as(path: Path) -> Iterator[None]:
    """Name the path that the user knows, not a temporary file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None

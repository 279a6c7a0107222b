"""One target's part of the work folder."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock

from covfuzz.errors import UsageError
from covfuzz.store.corpus import Corpus, digest
from covfuzz.store.files import visible, write_atomically
from covfuzz.store.record import Record

_MOST_HARNESS_ERRORS = 50


class WorkFolder:
    def __init__(self, path: Path, extension: str = "*") -> None:
        self.path = path
        self._extension = extension
        self.corpus = Corpus(path / "corpus", extension)
        self.scratch = path / "scratch"
        self.harness_errors = path / "harness-errors"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Exclusive use, with an empty scratch folder."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / "lock").acquire(blocking=False)
        except filelock.Timeout:
            raise UsageError(f"another campaign is using {self.path}: stop it, or pass --work") from None
        except OSError as error:
            raise UsageError(f"{self.path}: {error.strerror}: pass another --work") from None
        with lock:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            try:
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def records(self) -> list[Record]:
        return [Record.load(path) for path in visible(self.path / "findings", "*/finding.json")]

    def folder(self, record: Record) -> Path:
        return self.path / "findings" / record.id

    def input(self, record: Record) -> Path:
        """The smallest program known to show the finding."""
        inputs = visible(self.folder(record), f"input.{self._extension}")
        if not inputs:
            raise UsageError(
                f"{self.folder(record)}: its input file is missing: restore it or delete the folder"
            )
        return inputs[0]

    def save(self, record: Record, files: Mapping[str, str] | None = None) -> None:
        """The record goes last, so a finding that is listed has its files."""
        for name, content in (files or {}).items():
            write_atomically(self.folder(record) / name, content)
        record.save(self.folder(record) / "finding.json")

    def remove(self, record: Record) -> None:
        (self.folder(record) / "finding.json").unlink()
        shutil.rmtree(self.folder(record))

    def save_harness_error(self, text: str, message: str) -> None:
        if len(visible(self.harness_errors, "*.log")) < _MOST_HARNESS_ERRORS:
            write_atomically(self.harness_errors / f"{digest(text)}.{self._extension}", text)
            write_atomically(self.harness_errors / f"{digest(text)}.log", message)

"""One target's part of the work folder."""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import filelock

from covfuzz.errors import Damaged, UsageError
from covfuzz.store.corpus import Corpus, digest
from covfuzz.store.files import PARTIAL, visible, write_atomically
from covfuzz.store.record import Record
from covfuzz.store.status import Status

_MOST_HARNESS_ERRORS = 50
_MOST_LOG_BYTES = 1 << 20
_LEAST_FREE_BYTES = 64 << 20
_LOCK_PATIENCE = 2.0

OnDamage = Callable[[Path, str], object]


class WorkFolder:
    def __init__(self, path: Path, extension: str = "*") -> None:
        self.path = path
        self._extension = extension
        self.corpus = Corpus(path / "corpus", extension)
        self.scratch = path / "scratch"
        self.harness_errors = path / "harness-errors"
        self.status_file = path / "status.json"
        self.feature_cache = path / "features.npz"
        self.coverage_pages = path / "coverage"
        self.coverage_summary = path / "coverage.json"
        self.log_file = path / "campaign.log"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Exclusive use, with no leftovers before or after."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / "lock").acquire(timeout=_LOCK_PATIENCE)
            with self.writing():
                pass
        except filelock.Timeout:
            raise UsageError(f"another campaign is using {self.path}: stop it, or pass --work") from None
        except OSError as error:
            raise UsageError(f"{self.path}: {error.strerror}: pass another --work") from None
        with lock:
            self.remove_leftovers()
            try:
                yield
            finally:
                self.remove_leftovers()

    def writing(self) -> filelock.BaseFileLock:
        """For a child of the process that holds the lock. It may outlive its parent by a moment."""
        return filelock.FileLock(self.path / "writer.lock", timeout=_LOCK_PATIENCE)

    def is_in_use(self) -> bool:
        if not (self.path / "lock").exists():
            return False
        try:
            with filelock.FileLock(self.path / "lock", blocking=False):
                return False
        except filelock.Timeout:
            return True
        except OSError:
            # A folder that cannot be written.
            return False

    def remove_leftovers(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        for path in list(self.path.rglob(f".*{PARTIAL}")):
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)

    def corpus_size(self) -> int:
        """Quicker than listing its files."""
        folder = self.corpus.folder
        return sum(not name.startswith(".") for name in os.listdir(folder)) if folder.exists() else 0  # noqa: PTH208

    def require_room(self) -> None:
        """On a full disk a compiler fails in ways that are not its fault."""
        usage = shutil.disk_usage(self.path)
        if usage.free < min(_LEAST_FREE_BYTES, usage.total // 10):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.path))

    def set_aside(self, path: Path) -> Path:
        (self.path / "damaged").mkdir(exist_ok=True)
        places = (self.path / "damaged" / f"{f'{number}-' * bool(number)}{path.name}" for number in count())
        return path.rename(next(place for place in places if not place.exists()))

    def log(self, line: str) -> None:
        with suppress(OSError), self.log_file.open("a", errors="backslashreplace") as log:
            log.write(f"{time.strftime('%F %T')} {line}\n")
        rotate(self.log_file)

    def status(self, on_damage: OnDamage) -> Status | None:
        try:
            return Status.load(self.status_file) if self.status_file.exists() else None
        except Damaged as error:
            on_damage(self.status_file, str(error))
            return None

    def records(self, on_damage: OnDamage = lambda path, cause: None) -> list[Record]:
        """`on_damage` gets the folder of each finding that cannot be read, and the cause."""
        records = []
        for folder in filter(Path.is_dir, visible(self.path / "findings")):
            try:
                record = Record.load(folder / "finding.json")
                if record.id != folder.name:
                    raise Damaged(f"{folder}: holds the finding {record.id}")
                self.input(record)
                records.append(record)
            except Damaged as error:
                # A running campaign may just have merged it into another.
                if folder.exists():
                    on_damage(folder, str(error))
        return records

    def folder(self, record: Record) -> Path:
        return self.path / "findings" / record.id

    def input(self, record: Record) -> Path:
        """The smallest program known to show the finding."""
        inputs = visible(self.folder(record), f"input.{self._extension}")
        if not inputs:
            raise Damaged(f"{self.folder(record)}: its input file is missing")
        return inputs[0]

    def save(self, record: Record, files: Mapping[str, str | bytes] | None = None) -> None:
        """A new finding's folder appears whole."""
        folder = self.folder(record)
        place = folder if folder.exists() else _hidden(folder)
        for name, content in (files or {}).items():
            write_atomically(place / name, content)
        record.save(place / "finding.json")
        place.rename(folder)

    def remove(self, record: Record) -> None:
        shutil.rmtree(self.folder(record).rename(_hidden(self.folder(record))))

    def muted(self, on_damage: OnDamage = lambda path, cause: None) -> list[Record]:
        """Apart from the findings, so that muting needs no lock and outlasts merges."""
        records = []
        for path in visible(self.path / "muted", "*.json"):
            try:
                records.append(Record.load(path))
            except Damaged as error:
                on_damage(path, str(error))
        return records

    def mute_file(self, record: Record) -> Path:
        return self.path / "muted" / f"{record.id}.json"

    def save_harness_error(self, text: str, message: str) -> None:
        if len(visible(self.harness_errors, "*.log")) < _MOST_HARNESS_ERRORS:
            write_atomically(self.harness_errors / f"{digest(text)}.{self._extension}", text)
            write_atomically(self.harness_errors / f"{digest(text)}.log", message)


def work_folders(root: Path) -> list[WorkFolder]:
    """One for each target that has been fuzzed there."""
    parts = ("status.json", "findings", "corpus")
    return [WorkFolder(path) for path in visible(root) if any((path / part).exists() for part in parts)]


def rotate(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > _MOST_LOG_BYTES:
            log.replace(log.with_suffix(".old.log"))


def _hidden(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}{PARTIAL}")

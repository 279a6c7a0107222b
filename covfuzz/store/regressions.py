"""The committed programs of a target: a corpus that passes, and inputs that once showed a bug."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from covfuzz.store.corpus import Corpus
from covfuzz.store.files import visible, write_atomically
from covfuzz.store.record import Record

_RECORD_SUFFIX = ".outcome"


@dataclass(frozen=True)
class Committed(Corpus):
    shipped: Path | None = None
    """A second folder, which is only read."""

    def files(self) -> list[Path]:
        return _merged([self.shipped, self.folder], f"*.{self.extension}")

    def regressions(self) -> dict[Path, Record]:
        """Some may be in the compiler's own format."""
        inputs = _merged([self.shipped, self.folder], "regressions/*")
        inputs = [path for path in inputs if path.suffix != _RECORD_SUFFIX]
        inputs = [
            path for path in inputs if path.suffix == f".{self.extension}" or _record_path(path).exists()
        ]
        return {path: record_of(path) for path in inputs}

    def keep(self, record: Record, program: bytes) -> Path:
        path = self.folder / "regressions" / f"{record.id}.{self.extension}"
        # Details and context quote the paths of the machine that found it.
        finding = replace(record.finding, details="", context={})
        replace(record, finding=finding, hits=1, merged=[], hits_from={}).save(_record_path(path))
        write_atomically(path, program)
        return path


def programs_in(folder: Path) -> list[Path]:
    """The entries and then the regressions, for a caller that has not loaded the target."""
    paths = [*visible(folder), *visible(folder / "regressions")]
    return [path for path in paths if path.is_file() and path.suffix != _RECORD_SUFFIX]


def is_regression(program: Path) -> bool:
    return program.parent.name == "regressions"


def record_of(regression: Path) -> Record:
    return Record.load(_record_path(regression))


def known_bugs(*folders: Path | None) -> list[Record]:
    return [Record.load(path) for path in _merged(folders, f"regressions/*{_RECORD_SUFFIX}")]


def _merged(folders: Iterable[Path | None], pattern: str) -> list[Path]:
    """Of two files with one name, the later folder's."""
    return list({path.name: path for each in folders if each for path in visible(each, pattern)}.values())


def _record_path(program: Path) -> Path:
    return program.with_suffix(_RECORD_SUFFIX)

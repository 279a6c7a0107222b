"""The committed programs of a target: a corpus that passes, and inputs that once showed a bug."""

from dataclasses import dataclass, replace
from pathlib import Path

from covfuzz.store.corpus import Corpus
from covfuzz.store.files import visible, write_atomically
from covfuzz.store.record import Record

_RECORD_SUFFIX = ".outcome"


@dataclass(frozen=True)
class Committed(Corpus):
    def regressions(self) -> dict[Path, Record]:
        """Some may be in the compiler's own format."""
        inputs = [path for path in visible(self.folder / "regressions") if path.suffix != _RECORD_SUFFIX]
        inputs = [
            path for path in inputs if path.suffix == f".{self.extension}" or _record_path(path).exists()
        ]
        return {path: Record.load(_record_path(path)) for path in inputs}

    def keep(self, record: Record, program: bytes) -> Path:
        path = self.folder / "regressions" / f"{record.id}.{self.extension}"
        # Details and context quote the paths of the machine that found it.
        finding = replace(record.finding, details="", context={})
        replace(record, finding=finding, hits=1, merged=[]).save(_record_path(path))
        write_atomically(path, program)
        return path


def known_bugs(folder: Path) -> list[Record]:
    return [Record.load(path) for path in visible(folder / "regressions", f"*{_RECORD_SUFFIX}")]


def _record_path(program: Path) -> Path:
    return program.with_suffix(_RECORD_SUFFIX)

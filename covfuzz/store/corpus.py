"""Programs on disk, as text."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from covfuzz.errors import UsageError
from covfuzz.grammar import Node, first_unbound, is_verbatim, verbatim
from covfuzz.grammar.grammar import position, read_text
from covfuzz.store.files import visible, write_atomically
from covfuzz.target import Target


def digest(text: str, length: int = 16) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


@dataclass(frozen=True)
class Corpus:
    """A folder of programs, each named by its content."""

    folder: Path
    extension: str

    def files(self) -> list[Path]:
        return visible(self.folder, f"*.{self.extension}")

    def add(self, text: str) -> Path:
        path = self.folder / f"{digest(text)}.{self.extension}"
        if not path.exists():
            write_atomically(path, text)
        return path


def read_program(target: Target, path: Path) -> Node:
    """The program in a file, exactly as written."""
    if target.read:
        return target.read(path)
    if not target.takes_tree:
        return verbatim(read_text(path, exactly=True))
    tree = target.language.parse(read_text(path), str(path))
    if problem := first_unbound(target.language, tree):
        name, cause = problem
        raise UsageError(f"{position(path, name)}: {name} {cause}")
    return tree


def check_seed(target: Target, path: Path) -> str:
    """Why the seed does not parse, if it can only be used as text. Raises if it cannot be used at all."""
    program = read_program(target, path)
    if is_verbatim(program):
        try:
            target.language.parse_saved(program.children[0], str(path))
        except UsageError as error:
            return str(error)
    return ""


def program_files(target: Target, paths: Iterable[Path]) -> list[Path]:
    """The files among `paths`, and the target's programs under the folders."""
    files = []
    extensions = {target.extension, *target.own_files}
    for path in paths:
        inside = (file for extension in extensions for file in visible(path, f"**/*.{extension}"))
        found = sorted(inside) if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path}: holds no *.{target.extension} files")
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder")
        files += found
    return files

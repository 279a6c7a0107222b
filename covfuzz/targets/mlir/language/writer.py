"""Collects the lines of one MLIR function."""

from collections.abc import Iterator
from contextlib import contextmanager

from covfuzz.targets.mlir.language.values import Type, Value, joined


class Writer:
    def __init__(self) -> None:
        self._constants: dict[str, str] = {}
        self._lines: list[str] = []
        self._temporaries = 0

    def add(self, line: str) -> None:
        self._lines.append(line)

    def fresh(self) -> str:
        self._temporaries += 1
        return f"%{self._temporaries - 1}"

    def define(self, expression: str) -> str:
        name = self.fresh()
        self._lines.append(f"{name} = {expression}")
        return name

    def index(self, number: int) -> str:
        return self._constant(f"%c{number}", f"{number} : index")

    def integer(self, number: int) -> str:
        return self._constant(f"%c{number}_i32", f"{number} : i32")

    def truth(self, is_true: bool) -> str:
        word = str(is_true).lower()
        return self._constant(f"%{word}", word)

    def sizes(self, type_: Type) -> str:
        """The operands that give the dynamic sizes."""
        return joined(self.index(size) for size, hidden in zip(*type_, strict=True) if hidden)

    def cast(self, value: Value, type_: Type) -> Value:
        if value.type == type_:
            return value
        return Value(self.define(f"tensor.cast {value} : {value.type} to {type_}"), type_)

    @contextmanager
    def region(self) -> Iterator[list[str]]:
        """The lines that are added meanwhile go to this list."""
        outer, self._lines = self._lines, []
        yield self._lines
        self._lines = outer

    def body(self) -> str:
        return braced([*self._constants.values(), *self._lines])

    def _constant(self, name: str, attribute: str) -> str:
        self._constants[name] = f"{name} = arith.constant {attribute}"
        return name


def braced(lines: list[str], arguments: str = "") -> str:
    opening = f"{{ ^bb0({arguments}):" if arguments else "{"
    return "\n".join([opening, *lines]).replace("\n", "\n  ") + "\n}"

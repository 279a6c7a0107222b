"""Just enough of 64-bit little-endian ELF to find a library's functions and to load one object file."""

import mmap
import struct
from collections.abc import Iterator
from typing import NamedTuple

_SYMBOL_TABLE, _RELOCATIONS = 2, 4
_FUNCTION = 2


class Section(NamedTuple):
    type: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
    name: bytes
    is_function: bool
    section: int
    """0 if it is not defined here."""
    value: int
    size: int


class Relocation(NamedTuple):
    place: int
    """An offset in the file."""
    type: int
    symbol: int
    addend: int


class Elf:
    def __init__(self, data: bytes | mmap.mmap) -> None:
        self._data = data
        start, count = struct.unpack_from("<40xQ12xH", data)
        headers = struct.iter_unpack("<4xI8xQQQII16x", data[start : start + 64 * count])
        self.sections = [Section(*header) for header in headers]

    def symbols(self) -> Iterator[Symbol]:
        for table in self.sections:
            if table.type == _SYMBOL_TABLE:
                names = self._content(self.sections[table.link])
                for start, info, section, value, size in struct.iter_unpack("<IBxHQQ", self._content(table)):
                    name = names[start : names.index(0, start)]
                    yield Symbol(name, info & 15 == _FUNCTION, section, value, size)

    def relocations(self) -> Iterator[Relocation]:
        for table in self.sections:
            if table.type == _RELOCATIONS:
                for place, type_, symbol, addend in struct.iter_unpack("<QIIq", self._content(table)):
                    yield Relocation(self.sections[table.info].offset + place, type_, symbol, addend)

    def offset_of(self, symbol: Symbol) -> int:
        """Where in the file a symbol is."""
        section = self.sections[symbol.section]
        return section.offset + symbol.value - section.address

    def _content(self, section: Section) -> bytes:
        return self._data[section.offset : section.offset + section.size]

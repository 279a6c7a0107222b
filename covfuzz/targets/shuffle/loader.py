"""Makes x86-64 object code callable in this process. A JIT engine for each program costs more than
compiling the program does."""

import ctypes
import mmap
import struct

from covfuzz.target import HarnessError
from covfuzz.targets.shuffle.elf import Elf

_RELATIVE_32_BIT = (2, 4)


class Arena:
    """Private, page-aligned memory that holds one object file or one block of data at a time."""

    def __init__(self, size: int) -> None:
        protection = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        self.bytes = mmap.mmap(-1, size, mmap.MAP_PRIVATE, protection)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))

    def load(self, image: bytes) -> int | None:
        """The address of `entry`, or None if the code calls a library."""
        elf = Elf(image)
        symbols = list(elf.symbols())
        if any(symbol.name and not symbol.section for symbol in symbols):
            return None
        # Sections are aligned within the file, so it runs as it lies.
        self.bytes[: len(image)] = image
        for place, type_, symbol, addend in elf.relocations():
            if type_ not in _RELATIVE_32_BIT:
                raise HarnessError(f"cannot apply a relocation of type {type_}")
            struct.pack_into("<i", self.bytes, place, elf.offset_of(symbols[symbol]) + addend - place)
        return self.address + next(elf.offset_of(symbol) for symbol in symbols if symbol.name == b"entry")

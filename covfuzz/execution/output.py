"""What a process prints, in files that a flood cannot fill."""

import os
from pathlib import Path

_TAIL = 1 << 16
_MOST_BYTES = 1 << 22


class Output:
    def __init__(self, folder: Path) -> None:
        flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC
        self.stdout, self.stderr = (os.open(folder / name, flags) for name in ("stdout.txt", "stderr.txt"))

    def close(self) -> None:
        os.close(self.stdout)
        os.close(self.stderr)

    def clear(self) -> None:
        for file in (self.stdout, self.stderr):
            if os.lseek(file, 0, os.SEEK_END):
                os.ftruncate(file, 0)

    def trim(self) -> None:
        """Call now and then while the process runs."""
        for file in (self.stdout, self.stderr):
            if os.fstat(file).st_size > _MOST_BYTES:
                tail = _tail(file)
                os.ftruncate(file, 0)
                os.write(file, tail)

    def texts(self) -> dict[str, str]:
        """The end of each, by file name."""
        files = {"stdout.txt": self.stdout, "stderr.txt": self.stderr}
        return {name: _tail(file).decode(errors="replace") for name, file in files.items()}


def _tail(file: int) -> bytes:
    return os.pread(file, _TAIL, max(os.fstat(file).st_size - _TAIL, 0))

"""The files of a user's own target, for machines that share no file system with the client."""

from pathlib import Path
from typing import Any

from covfuzz.campaign.messages import Subject
from covfuzz.errors import UsageError

_MOST_BYTES = 32 << 20


def packed(subject: Subject) -> tuple[str, dict[str, Any], dict[str, bytes]]:
    """The target's name and options as they hold there, and the files by name.

    A harness travels with the Python files, packages and grammars beside it. All else must be installed.
    """
    spec, options = subject.spec, dict(subject.options)
    source, _, name = spec.rpartition(":")
    paths: dict[str, Path] = {}
    folder, top = Path(source).parent, source.partition(".")[0]
    if source.endswith(".py") or (top and (Path(f"{top}.py").exists() or Path(top, "__init__.py").exists())):
        places = [folder, *(package.parent for package in folder.glob("*/__init__.py"))]
        for place in places:
            for pattern in ("*.py", "*.lark"):
                found = place.glob(pattern) if place is folder else place.rglob(pattern)
                paths |= {str(path.relative_to(folder)): path for path in found}
        spec = f"{Path(source).name}:{name}"
    if "grammar" in options:
        grammar = Path(options["grammar"])
        paths |= {f"grammar/{path.name}": path for path in [grammar, *grammar.parent.glob("*.lark")]}
        options["grammar"] = f"grammar/{grammar.name}"
    if sum(path.stat().st_size for path in paths.values()) > _MOST_BYTES:
        raise UsageError(
            f"{folder.resolve()} has over {_MOST_BYTES >> 20} MiB of code to send to each worker: "
            "give the harness a folder of its own, and install the rest on the cluster"
        )
    return spec, options, {name: path.read_bytes() for name, path in paths.items()}

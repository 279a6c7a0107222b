"""From a file to JSON values, and back. Reading runs nothing that the file holds."""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import Any

from covfuzz.errors import UsageError
from covfuzz.targets.sdfg import versions
from covfuzz.targets.sdfg.files import graphs
from covfuzz.targets.sdfg.files.graphs import Part

MAX_BYTES = 256 << 20
MAX_NESTING = 200

_GZIP = b"\x1f\x8b"
# Pickles of protocol 2 and later start with its number. Older ones start with a module and a name in it.
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n[\w.]+\n")


def read_graph(path: Path) -> Part:
    """Without the history of transformations, which is a second graph and needs their classes to load."""
    data = _content(path)
    if _PICKLE.match(data):
        raise UsageError(
            f"{path}: is a pickle, which covfuzz never opens, since that runs code. If you trust it, save it "
            "as JSON: dace.SDFG.from_file(old).save(new)"
        )
    if not data.strip():
        raise UsageError(f"{path}: is empty")
    try:
        graph = json.loads(data)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}:{error.colno}: {_cause(error)}") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text, as a saved SDFG is") from None
    except RecursionError:
        raise too_deep(path) from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    if not isinstance(graph, dict) or graph.get("type") != "SDFG":
        raise UsageError(f'{path}: is JSON, but no SDFG: its top level lacks "type": "SDFG"')
    level: list[Any] = [graph]
    for _ in range(MAX_NESTING):
        inside = (value.values() if type(value) is dict else value for value in level)
        level = [item for items in inside for item in items if type(item) in (dict, list)]
    if level:
        raise too_deep(path)
    for part in graphs.objects(graph):
        if part.get("type") == "SDFG" and isinstance(part.get("attributes"), dict):
            for key in ("orig_sdfg", "transformation_hist"):
                part["attributes"].pop(key, None)
            # DaCe drops the other version's name for this, and its passes then take regions for states.
            if any(map(part["attributes"].get, versions.REGIONS_FLAGS)):
                part["attributes"][versions.REGIONS_FLAG] = True
    return graph


def too_deep(path: Path) -> UsageError:
    return UsageError(f"{path}: nested too deeply: covfuzz takes SDFGs to at least 15 levels")


def file_content(text: str, path: Path) -> bytes:
    return gzip.compress(text.encode(), mtime=0) if path.suffix.lower() == ".sdfgz" else text.encode()


def _content(path: Path) -> bytes:
    """As in DaCe, the content tells whether a file is compressed, and its name does not."""
    try:
        with path.open("rb") as file:
            data = (gzip.open(file) if file.peek(2)[:2] == _GZIP else file).read(MAX_BYTES + 1)  # noqa: SIM115
    except EOFError:
        raise UsageError(
            f"{path}: is truncated: its compressed data ends early. Save or copy it again"
        ) from None
    except (zlib.error, gzip.BadGzipFile) as error:
        raise UsageError(f"{path}: its compressed data is damaged ({error}). Save or copy it again") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path}: holds more than {MAX_BYTES >> 20} MiB of JSON: cut the graph down first")
    return data


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not error.doc.lstrip().startswith(("{", "[")):
        return f"is no saved SDFG, which is JSON or gzipped JSON: it starts with {rest[:24]!a}"
    ends_early = error.msg.startswith("Unterminated") or (
        error.msg != "Extra data" and re.fullmatch(r"[\w.+-]*", rest)
    )
    if ends_early:
        return "is truncated: the JSON ends early. Save or copy it again"
    return f"is not valid JSON: {error.msg.removesuffix(' at')}, at {rest[:24]!a}"

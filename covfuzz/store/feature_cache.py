"""What each corpus entry reaches, so that a resumed campaign need not wait for a replay. Safe to delete."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from covfuzz.store.files import write_atomically


class Entry(NamedTuple):
    """A passing program that is worth mutating."""

    data: bytes
    features: np.ndarray[Any, Any]
    seconds: float = 0.0


def save(path: Path, fingerprint: str, entries: Mapping[str, Entry]) -> None:
    content = io.BytesIO()
    np.savez(
        content,
        fingerprint=fingerprint,
        names=list(entries),
        seconds=[entry.seconds for entry in entries.values()],
        data=np.frombuffer(b"".join(entry.data for entry in entries.values()), np.uint8),
        data_ends=np.cumsum([len(entry.data) for entry in entries.values()]),
        features=np.concatenate([entry.features for entry in entries.values()], dtype=np.int32),
        feature_ends=np.cumsum([len(entry.features) for entry in entries.values()]),
    )
    write_atomically(path, content.getvalue())


def load(path: Path, fingerprint: str) -> dict[str, Entry]:
    try:
        with np.load(path) as stored:
            if stored["fingerprint"] != fingerprint:
                return {}
            datas = map(bytes, np.split(stored["data"], stored["data_ends"][:-1]))
            features = np.split(stored["features"], stored["feature_ends"][:-1])
            entries = map(Entry, datas, features, stored["seconds"].tolist())
            return dict(zip(stored["names"].tolist(), entries, strict=True))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return {}

"""What travels between the client and a cluster's machine. No path in it means anything on the other side."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from covfuzz.campaign.messages import Orders, Report, Settings, Start


@dataclass
class Hello:
    """All that a machine needs to load the target and start a worker."""

    spec: str
    options: dict[str, Any]
    extension: str
    generates: bool
    harness: dict[str, bytes]
    """By name, the files of a user's own target."""
    compiler: str
    fingerprint: str
    settings: Settings
    start: Start


@dataclass
class Slice:
    orders: Orders
    contents: dict[Path, bytes]
    """Of the files to replay."""
    seconds: float
    is_stopped: bool


@dataclass
class Harvest:
    report: Report = field(default_factory=Report)
    has_left: bool = False
    refusal: str = ""

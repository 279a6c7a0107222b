"""Replays every committed program, one case a file."""

from covfuzz.pytest_plugin import replay
from covfuzz.targets import BUILT_IN, corpus_folder

test_replay = replay(*(name for name in BUILT_IN if corpus_folder(name).is_dir()))

"""The checks of a file that do not run it: `load`, `validate` and `roundtrip`."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping

import dace
import numpy as np

from covfuzz import feedback
from covfuzz.grammar import Node
from covfuzz.target import Finding, Passed, Rejected
from covfuzz.targets.sdfg import copying, stages, validation
from covfuzz.targets.sdfg.building import FAILURES, Built
from covfuzz.targets.sdfg.files import loading, syntax
from covfuzz.targets.sdfg.roundtrip import WAYS

_VALIDATE = "sdfg.validate()"
_SAVE_AND_RELOAD = {
    "to_json": "GRAPH = dace.serialize.dumps(sdfg.to_json())\n",
    "from_json": "reloaded = load()\nreloaded.validate()\n",
}
_UNLESS_REFUSED = """\
try:
    sdfg = load()
    sdfg.validate()
except Exception as error:
    print("Refused:", repr(error))
    raise SystemExit from None
"""
_FURTHER_SHARE = 0.6
_seconds: defaultdict[str, float] = defaultdict(float)
_reached: set[int] = set()


def prepare() -> None:
    example = dace.SDFG("example")
    example.add_state()
    load(syntax.tree_of(json.loads(dace.serialize.dumps(example.to_json()))))


def load(tree: Node, wanted: Finding | None = None) -> Passed | None:
    """What validates can be saved, reloaded and taken to code generation."""
    text = syntax.compact_text(tree)
    return _take_further(_validated(text), text, wanted)


def explore(tree: Node) -> Passed | None:
    """What follows validation costs several times as much, and most mutants change nothing that it sees.
    So it is done for each that has reached something new, and for others while it has not had its share."""
    text, started = syntax.compact_text(tree), time.process_time()
    try:
        built = _validated(text)
    finally:
        _seconds["validating"] += time.process_time() - started
    reached = set(np.frombuffer(feedback.counters, bool).nonzero()[0].tolist())
    if reached <= _reached and _seconds["further"] > _FURTHER_SHARE * _seconds["validating"]:
        return None
    started = time.process_time()
    try:
        result = _take_further(built, text)
    finally:
        _seconds["further"] += time.process_time() - started
    _reached.update(reached)
    return result


def _validated(text: str) -> Built:
    built = loading.loaded(text)
    feedback.tick("stage", "loaded")
    loading.require_valid(built, text)
    feedback.tick("stage", "validated")
    return built


def _take_further(built: Built, text: str, wanted: Finding | None = None) -> Passed | None:
    built.source = _UNLESS_REFUSED
    for culprit, source in _SAVE_AND_RELOAD.items():
        loading.allow_time(text)
        try:
            built.run(source)
        except FAILURES as error:
            raise built.blame(error, culprit) from None
    feedback.tick("stage", "saved and reloaded")
    if wanted and not wanted.context.get("generates"):
        return None
    if obstacle := obstacle_to_generating(built):
        return Passed(obstacle)
    loading.allow_time(text)
    try:
        stages.generate(built, is_well_formed=False)
    except Rejected as refusal:
        return Passed(str(refusal))
    feedback.tick("stage", "generated code")
    return None


def obstacle_to_generating(built: Built) -> str:
    for node, _ in built.sdfg.all_nodes_recursive():
        if isinstance(node, dace.nodes.UnregisteredLibraryNode):
            name = node.original_json.get("classpath")
            return f"no code was generated: the library node {name} cannot be imported (set PYTHONPATH)"
    return ""


def validate(tree: Node) -> None:
    text = syntax.compact_text(tree)
    if rejection := validation.verdict_on(loading.loaded(text), _VALIDATE, is_thorough=True):
        raise loading.refusal(text, rejection)


def roundtrip(tree: Node) -> None:
    text = syntax.compact_text(tree)
    built = loading.loaded_valid(text)
    for way in WAYS:
        loading.allow_time(text)
        # DaCe changes source positions in most graphs that have been loaded, and they are no part of one.
        copying.check_copies(built, [way], ignored=["hash: debuginfo"])


def is_valid(tree: Node) -> bool:
    return is_valid_text(syntax.compact_text(tree))


def is_valid_text(text: str) -> bool:
    try:
        loading.loaded_valid(text)
    except (Rejected, Finding):
        return False
    return True


def unpack(tree: Node, finding: Finding | None) -> Mapping[str, str]:
    return loading.files(syntax.compact_text(tree), finding, f"{_VALIDATE}\n")

"""The `roundtrip` target."""

import zlib
from collections.abc import Collection, Iterable

from covfuzz import feedback
from covfuzz.grammar import Node, encode
from covfuzz.target import Finding
from covfuzz.targets.sdfg import reproducer, versions
from covfuzz.targets.sdfg.building import Built, build, build_valid
from covfuzz.targets.sdfg.language.syntax import EXAMPLE, GRAMMAR, Program
from covfuzz.targets.sdfg.roundtrip import WAYS, differences


def check(tree: Node) -> None:
    """Every way that the program names with `via`, or all of them."""
    versions.forget_symbols()
    built = build_valid(tree)
    feedback.tick("stage", "built")
    check_copies(built, _named_ways(tree) or WAYS)
    feedback.tick("stage", "copied")


def check_copies(built: Built, ways: Iterable[str], ignored: Collection[str] = ()) -> None:
    for way in ways:
        for finding in differences(built.sdfg, way):
            if finding.site in ignored:
                continue
            finding.context["script"] = f"{built.source}\n{finding.context.pop('check')}"
            raise finding


def explore(tree: Node) -> None:
    """One way for each program, so that a frequent fault of one way does not hide those of the others."""
    if not _named_ways(tree):
        way = WAYS[zlib.crc32(encode(GRAMMAR.start, tree)) % len(WAYS)]
        Program.of(tree).settings.append(GRAMMAR.node("via", GRAMMAR.node(f"way.{way}")))
    check(tree)


def prepare() -> None:
    differences(build(GRAMMAR.parse(EXAMPLE)).sdfg, "json")


def unpack(tree: Node, finding: Finding | None) -> dict[str, str]:
    return reproducer.files(tree, finding, "dace.SDFG.from_json(sdfg.to_json()).validate()\n")


def _named_ways(tree: Node) -> list[str]:
    return [way for way in WAYS if Program.of(tree).has(way)]

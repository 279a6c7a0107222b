"""Puts the code of generated kernels into a user's, behind an argument that is always 0."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from covfuzz.grammar import Generator
from covfuzz.target import Rejected, Target
from covfuzz.targets.opencl.language.builder import Builder
from covfuzz.targets.opencl.language.source import Source
from covfuzz.targets.opencl.launch import Argument, Launch
from covfuzz.targets.opencl.types import UINT

_GUARD = "covfuzz_dead"
_MOST_PLACES = 4
_NO_CODE = re.compile(
    r"""//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|^[ \t]*#(?:\\\n|.)*""", re.M
)
# These would need declarations outside the block, or a device that has them.
_LEFT_OUT = (
    "shared",
    "publish",
    "neighbour",
    "atomically",
    "struct",
    "field",
    "call",
    "function",
    "all_function",
)


def with_dead_code(launch: Launch, generated: Target) -> Launch | None:
    """None if the kernel's text cannot be found, as when a macro writes it."""
    source = launch.source
    code = _NO_CODE.sub(lambda match: " " * len(match[0]), source)
    header = re.search(rf"\bvoid\s+{launch.kernel}\s*\(((?:[^(){{}};]|\([^{{}};]*?\))*?)\)\s*\{{", code)
    if not header:
        return None
    places = list(_places(code, header.end()))
    places = places[:: -(-len(places) // _MOST_PLACES)]
    # The dead code seems to write to the kernel's own results.
    memory = next((argument.name for argument in launch.arguments if argument.is_output), _GUARD)
    blocks = islice(_blocks(generated, memory, launch.kernel), len(places))
    for place, block in reversed(list(zip(places, blocks, strict=True))):
        source = f"{source[:place]}\n{block}\n{source[place:]}"
    kept = f"{source[header.start(1) : header.end(1)]}, " if launch.arguments else ""
    source = f"{source[: header.start(1)]}{kept}global uint *{_GUARD}{source[header.end(1) :]}"
    return replace(
        launch, source=source, arguments=(*launch.arguments, Argument(_GUARD, UINT, "global", bytes(4)))
    )


def _places(code: str, start: int) -> Iterator[int]:
    """The start of the body, and the end of each of its outermost statements that ends in a semicolon."""
    yield start
    depth = 0
    for token in re.compile(r"[(){}]|;(?!\s*(?:else|while)\b)").finditer(code, start):
        depth += (token[0] in "({") - (token[0] in ")}")
        if depth < 0:
            return
        if depth == 0 and token[0] == ";":
            yield token.end()


def _blocks(generated: Target, memory: str, seed: str) -> Iterator[str]:
    weights = {**generated.weights, **dict.fromkeys(_LEFT_OUT, 0)}
    generator = Generator(generated.language, random.Random(seed), weights, generated.size // 2)
    while True:
        try:
            source = Source(Builder(generated.make_valid(generator.program())).kernel)
        except Rejected:
            continue
        text = "\n".join(source.parameters + source.body)
        if source.prelude or not source.body or re.search(r"double|\blocal ", text):
            continue
        lines = [f"if ({_GUARD}[0]) {{", f"  global char *{_GUARD}_memory = (global char *){memory};"]
        for parameter in source.parameters:
            type_ = re.sub(r"\w+$", "", parameter)
            lines.append(
                f"  {parameter} = " + (f"({type_}){_GUARD}_memory;" if "*" in type_ else f"{_GUARD}[0];")
            )
        yield "\n".join([*lines, *(f"  {line}" for line in source.body), "}"])

"""Join programs into one translation unit, and tell from g++'s output which of them are at fault."""

import re
from collections.abc import Mapping

from covfuzz.targets.sdfg.native.jobs import Failure, Source

ENTRY_POINTS = ("__dace_init", "__program", "__dace_exit")

_SEAM = "seam"
_HARMLESS_DIRECTIVE = re.compile(r'#\s*(pragma (omp|unroll)|include [<"](cstring|cstdio|cmath|numeric)[>"])')
_CONSTANT = re.compile(r"^constexpr [^=(]*?(\w+)(?:\[\w*\])? =", re.MULTILINE)
_ERROR = re.compile(r"^\S+ (?:fatal |internal compiler )?(?:error|sorry, unimplemented): (.*)")
_PLACE = re.compile(rf"(?:program(\d+)\.cpp|{_SEAM}):\d+")
_ABSTRACTIONS = (
    (r"; did you mean .*| \[-[fW].*\]| \{aka '[^']*'\}", ""),
    # Quoted punctuation and operators are part of the complaint. Names and types are not.
    (r"'([^']*)'", lambda match: match[0] if re.fullmatch(r"(operator)?\W+", match[1]) else "'_'"),
    (r'"[^"]*"|\S*/\w\S*', "_"),
    (r"\b\d+\b", "N"),
)


def can_share_unit(source: Source) -> bool:
    """Whether a namespace is enough to keep this program from affecting those after it."""
    code = source.code
    directives = re.findall(r"^\s*(#.*)", code, re.MULTILINE)
    return (
        all(code.count(opening) == code.count(closing) for opening, closing in ("{}", "()", "[]"))
        and all(_HARMLESS_DIRECTIVE.match(directive) for directive in directives)
        and "/*" not in code
        and 'extern "C"' not in code
        and code.count("DACE_EXPORTED") == len(ENTRY_POINTS)
    )


def symbol_name(entry_point: str, index: int) -> str:
    return f"{entry_point}_job{index}"


def join(sources: Mapping[int, Source]) -> str:
    """The text of the unit. A program on its own stays in the global namespace, as in a stock build."""
    parts, checks = [], []
    for index, source in sources.items():
        code = f'#line 1 "program{index}.cpp"\n{source.code}'
        for entry_point in ENTRY_POINTS:
            code = re.sub(rf"{entry_point}_{source.name}\b", symbol_name(entry_point, index), code)
        if len(sources) == 1:
            return code
        parts.append(f'namespace job{index} {{\n{code}#line 1 "{_SEAM}"\nstruct End;\n}}\n')
        # This fails if the parser lost its way in the program and ran on into the next.
        checks.append(f'#line 1 "{_SEAM}"\nusing End{index} = ::job{index}::End;\n')
        # In a stock build, a global constant clashes with a name of the C library, such as y0.
        for constant in _CONSTANT.finditer(code):
            if code.count("{", 0, constant.start()) == code.count("}", 0, constant.start()):
                checks.append(f'#line 1 "program{index}.cpp"\nnamespace {constant[1]} {{}}\n')
    return "".join(parts + checks)


def attribute_errors(output: str) -> dict[int, Failure]:
    """The first error of each program that is certainly at fault. Empty if that cannot be told."""
    failures: dict[int, Failure] = {}
    requester: re.Match[str] | None = None
    # g++ reports a faulty instantiation once, so after one, a program's first error may be missing.
    masked = False
    for line in output.splitlines():
        place = _PLACE.match(line)
        if place and "required from" in line:
            requester = place
        elif re.search(r": (In|At) ", line):
            requester = None
        elif _ERROR.match(line):
            # An error inside a template belongs to the program that instantiated it.
            in_template, place = place is None, place or requester
            if place and place[1] is None:
                return {}
            if place and not masked:
                failures.setdefault(int(place[1]), _failure(line))
            masked = masked or in_template
    return failures


def first_error(output: str) -> Failure | None:
    return next((_failure(line) for line in output.splitlines() if _ERROR.match(line)), None)


def _failure(line: str) -> Failure:
    message = re.sub(r"\bjob\d+::|_job\d+\b", "", _ERROR.findall(line)[0])
    site = message
    for pattern, replacement in _ABSTRACTIONS:
        site = re.sub(pattern, replacement, site)
    place = re.match(r"program\d+\.cpp:(\d+)", line)
    return Failure("build", message.partition("; did you mean")[0], site, int(place[1]) if place else 0)

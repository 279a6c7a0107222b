"""Turns a target's `reference` and `check` into wrong-result findings."""

import traceback
from collections.abc import Callable
from typing import Any

from covfuzz.grammar import is_in_language, verbatim
from covfuzz.target import Finding, HarnessError, Passed, Rejected, Target, Timeout

DIFFERS = "differs from the reference"
_LONGEST_VALUE = 70
_REFUSED = object()


# Reproducers hold a copy of this function, so it uses nothing outside itself.
def same(actual: object, expected: object) -> bool:
    """Equality, under which NaN equals NaN."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return actual.keys() == expected.keys() and all(same(actual[key], expected[key]) for key in actual)
    if isinstance(actual, list | tuple) and isinstance(expected, type(actual)):
        return len(actual) == len(expected) and all(map(same, actual, expected))
    return bool(actual == expected or (actual != actual and expected != expected))


def with_checks(target: Target) -> Target:
    """In place."""
    if target.reference or target.check:
        target.run = _checked(target, target.run)
        target.explore = target.explore and _checked(target, target.explore)
        target.recheck = target.recheck and _checked(target, target.recheck)
    return target


def _checked(target: Target, run: Callable[..., object]) -> Callable[..., object]:
    def checked(program: Any, *rest: Any) -> object:
        # First, so that the compiler is not blamed for a program that never ends.
        expected = _expected(target, program)
        result = run(program, *rest)
        if expected is not _REFUSED:
            _compare(target, result, expected)
        if target.check:
            _check(target, target.check, program, result)
        return Passed("the reference refused it") if target.reference and expected is _REFUSED else None

    return checked


def _expected(target: Target, program: Any) -> object:
    try:
        return target.reference(program) if target.reference else _REFUSED
    except (Rejected, Finding):
        raise
    except tuple(target.rejects):
        return _REFUSED
    except (Timeout, MemoryError, RecursionError):
        raise Rejected("the reference ran out of time, memory or stack") from None
    except Exception as error:
        if _is_outside_the_language(target, program):
            return _REFUSED
        raise HarnessError(f"the reference raised {error!r}: fix it, or add that to `rejects`") from error


def _compare(target: Target, actual: object, expected: object) -> None:
    try:
        if same(actual, expected):
            return
    except Exception as error:
        raise HarnessError(f"results do not compare with ==, so compare them in `check`: {error}") from error
    wanted, got = _shown(expected), _shown(actual)
    summary = f"expected {_cut(wanted)}, actual {_cut(got)}"
    details = f"expected: {wanted}\nactual:   {got}"
    raise Finding("wrong-result", target.name, summary, DIFFERS, details, precision="vague")


def _check(target: Target, check: Callable[[Any, Any], object], program: Any, result: object) -> None:
    try:
        verdict = check(program, result)
    except (Finding, Rejected):
        raise
    except Exception as error:
        _, own, *deeper = traceback.extract_tb(error.__traceback__)
        innermost = (deeper or [own])[-1]
        if isinstance(error, AssertionError) and innermost.filename == own.filename:
            site, message = innermost.line or "assert", _cut(str(error).partition("\n")[0])
            summary = site if message in site else f"{site}: {message}"
        elif _is_outside_the_language(target, program):
            return
        elif isinstance(error, tuple(target.rejects)):
            # As when a parser refuses what its own printer wrote.
            refusal = Finding.from_exception(error, target.name)
            site, summary = refusal.site, f"`check` met a refusal: {refusal.summary}"
        elif deeper:
            raise
        else:
            raise HarnessError(f"`check` itself raised {error!r}: let it assert, or return false") from error
        lines = [*traceback.format_list([own, *deeper]), *traceback.format_exception_only(error)]
        details = f"{''.join(lines)}result: {_shown(result)}"
        raise Finding("wrong-result", target.name, summary, site, details, precision="vague") from None
    if verdict is not None and not verdict:
        shown = _shown(result)
        summary = f"`check` fails on {_cut(shown)}"
        raise Finding("wrong-result", target.name, summary, details=f"result: {shown}")


def _is_outside_the_language(target: Target, program: Any) -> bool:
    """As an edited text mostly is. A reference and a check may count on the grammar."""
    return not is_in_language(target.language, verbatim(program) if isinstance(program, str) else program)


def _shown(value: object) -> str:
    try:
        return repr(value)[:4000]
    except Exception as error:
        return f"<{type(value).__name__}, whose repr raises {type(error).__name__}>"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."

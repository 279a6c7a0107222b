"""Reads what LLVM prints as it dies."""

import re

_ASSERTION = re.compile(r":\d+: (?:.*?([\w~]+)(?:<[^(]*>)?\(.*|.*): Assertion `(.*)' failed")
_UNREACHABLE = re.compile(r"(.*)\nUNREACHABLE executed at (?:.*/)?([\w.]+):")
_LONGEST_DETAILS = 3000


def failed_check(stderr: str) -> str:
    """The assertion that failed, or the unreachable place that was reached, without a line number."""
    if match := _ASSERTION.search(stderr):
        return f"assertion in {match[1] or 'LLVM'}: {match[2]}"
    if match := _UNREACHABLE.search(stderr):
        return f"unreachable in {match[2]}: {match[1]}"
    return ""


def last_words(stderr: str) -> str:
    """Without Python's own traceback and frames that are mere addresses, which say nothing about LLVM."""
    return re.split(r"Fatal Python error|Stack dump without symbol names", stderr)[0][
        :_LONGEST_DETAILS
    ].strip()

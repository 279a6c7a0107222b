"""A copy of an SDFG must keep its graph, types, hash, validity and generated code."""

import re
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dace

from covfuzz.target import Finding
from covfuzz.targets.sdfg.native import generate
from covfuzz.targets.sdfg.reproducer import called_probes
from covfuzz.targets.sdfg.roundtrip import probes
from covfuzz.targets.sdfg.roundtrip.compare import SYMBOL_TYPE, changes
from covfuzz.targets.sdfg.versions import SAVES_SYMBOL_TYPES

_COPIERS: dict[str, tuple[Callable[[dace.SDFG], dace.SDFG], str]] = {
    "json": (probes.through_json, "through_json(sdfg)"),
    "file": (probes.through_file, "through_file(sdfg)"),
    "compressed": (partial(probes.through_file, compress=True), "through_file(sdfg, compress=True)"),
    "deepcopy": (probes.through_deepcopy, "through_deepcopy(sdfg)"),
}
WAYS = tuple(_COPIERS)

_FREQUENT_SITES = (SYMBOL_TYPE, "hash: debuginfo")
"""DaCe 1 shows these on most graphs, so they are listed last."""
_UNHASHED = {"name", "hash", "orig_sdfg", "transformation_hist", "instrument", "guid", "cfg_list_id"}
_INTEGER_TYPE = re.compile(r"u?int\d*(_t)?|long|short|char|unsigned")


def differences(sdfg: dace.SDFG, way: str) -> list[Finding]:
    """What a copy made this way gets wrong: one finding for each site. The graph is not consumed.

    `context["check"]` of each is Python that fails while the bug is there, for a script that built `sdfg`.
    """
    try:
        copy = _COPIERS[way][0](sdfg)
    except Exception as error:
        return [_with_check(Finding.from_exception(error, _failed_step(error, way), "dace"), way, "")]

    findings: dict[str, Finding] = {}
    for change in changes(sdfg, copy):
        summary = f"{change.site} changed from {change.before} to {change.after}"
        finding = Finding("invalid-output", _culprit(way), summary[:200], change.site, change.expression)
        findings.setdefault(change.site, _with_check(finding, way, _comparison(change.expression)))

    # Any other change explains a different hash, verdict or code.
    if findings.keys() <= {SYMBOL_TYPE}:
        # DaCe 1 does not save the types of symbols, so they cannot be what changed its hash.
        consequences = [] if findings and SAVES_SYMBOL_TYPES else list(_hash_changes(sdfg, copy, way))
        consequences += _validity_changes(sdfg, copy, way) or _code_changes(sdfg, copy, way, bool(findings))
        findings = {finding.site: finding for finding in consequences} | findings
    return sorted(findings.values(), key=lambda finding: finding.site in _FREQUENT_SITES)


def _culprit(way: str) -> str:
    """Files hold JSON, so what they change is not told from what JSON changes."""
    return "deepcopy" if way == "deepcopy" else "from_json"


def _failed_step(error: Exception, way: str) -> str:
    if way == "deepcopy":
        return way
    functions = {frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)}
    steps = (step for step in ("to_json", "from_json", "save", "from_file") if step in functions)
    return next(steps, "to_json")


def _hash_changes(sdfg: dace.SDFG, copy: dace.SDFG, way: str) -> Iterator[Finding]:
    try:
        old, new = sdfg.to_json(), copy.to_json()
        if sdfg.hash_sdfg(old) == copy.hash_sdfg(new):
            return
    except Exception as error:
        check = "sdfg.hash_sdfg(), restored.hash_sdfg()\n"
        yield _with_check(Finding.from_exception(error, "to_json", "dace"), way, check)
        return
    for place, path, before, after in _json_changes(old, new, "SDFG", "g.to_json()"):
        # One property class saves the source positions of every kind of element.
        site = "debuginfo" if "'debuginfo'" in path else place
        summary = f"the hash changed, as {site} went from {before} to {after}"
        finding = Finding("invalid-output", _culprit(way), summary[:200], f"hash: {site}", path)
        yield _with_check(finding, way, _comparison(path))


def _json_changes(old: Any, new: Any, site: str, path: str) -> Iterator[tuple[str, str, Any, Any]]:
    """The site, the path and both values of each hashed field that differs."""
    if isinstance(old, list | tuple) and isinstance(new, list | tuple) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _json_changes(before, after, site, f"{path}[{index}]")
    elif isinstance(old, dict) and isinstance(new, dict):
        owner = old["type"] if isinstance(old.get("type"), str) else site
        keys = [key for key in old | new if key not in _UNHASHED]
        for key in keys:
            # The keys of other dictionaries are names from the program.
            is_field = key != "attributes" and ("type" in old or path.endswith("['attributes']"))
            inner = f"{owner}.{key}" if is_field else owner
            if key in old and key in new:
                yield from _json_changes(old[key], new[key], inner, f"{path}[{key!r}]")
            else:
                yield inner, f"{path}.get({key!r})", old.get(key), new.get(key)
        if old.keys() == new.keys() and list(old) != list(new):
            yield f"order of {owner}", f"list({path})", list(old), list(new)
    elif old != new:
        yield site, path, old, new


def _validity_changes(sdfg: dace.SDFG, copy: dace.SDFG, way: str) -> list[Finding]:
    try:
        copy.validate()
    except Exception as error:
        try:
            sdfg.validate()
        except Exception:
            return []
        finding = Finding.from_exception(error, _culprit(way), "dace", "invalid-output")
        return [_with_check(finding, way, "restored.validate()\n")]
    return []


def _code_changes(sdfg: dace.SDFG, copy: dace.SDFG, way: str, types_changed: bool) -> list[Finding]:
    if way == "deepcopy":
        return []  # DaCe only ever generates code from a deep copy.
    try:
        before = _vocabulary(sdfg)
    except Exception:
        return []
    try:
        changed = before ^ _vocabulary(copy)
    except Exception as error:
        finding = Finding.from_exception(error, _culprit(way), "dace", "invalid-output")
        return [_with_check(finding, way, "restored.generate_code()\n")]
    # Saving may put an expression into another form, such as `N * 0` into `0`.
    symbols = {name for graph in sdfg.all_sdfgs_recursive() for name in (*graph.symbols, *graph.arrays)}
    changed = set() if changed & symbols else changed - {"%"}
    if types_changed:
        changed = {word for word in changed if not _INTEGER_TYPE.fullmatch(word)}
    if not changed or _vocabulary(sdfg) != before:
        return []
    summary = f"the generated code differs in {' '.join(sorted(changed))}"
    check = _comparison(f"vocabulary(g.generate_code()[0].clean_code) & set({sorted(changed)})")
    return [
        _with_check(Finding("invalid-output", _culprit(way), summary[:200], "generated code"), way, check)
    ]


def _vocabulary(sdfg: dace.SDFG) -> set[str]:
    return probes.vocabulary(generate(probes.through_deepcopy(sdfg), validate=False).code)


def _comparison(expression: str) -> str:
    differ = "not equivalent(before, after)" if expression.startswith("describe(") else "before != after"
    return (
        f"before, after = ({expression} for g in (sdfg, restored))\n"
        f"if {differ}:\n"
        '    raise SystemExit(f"The copy has {after} in place of {before}")\n'
    )


def _with_check(finding: Finding, way: str, test: str) -> Finding:
    lines = f"restored = {_COPIERS[way][1]}\n{test}"
    body = "\n\n".join([*called_probes(probes, lines), lines])
    modules = [module for module in probes.IMPORTS if re.search(rf"\b{module}\.", body)]
    finding.context["check"] = f"import {', '.join(modules)}\nfrom typing import Any\n\n\n{body}"
    return finding

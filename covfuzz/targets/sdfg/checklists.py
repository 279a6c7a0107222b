"""What a campaign on DaCe should reach, for the report's list of what it did not."""

import ast
import inspect
import traceback
from functools import cache

from dace.sdfg import validation

from covfuzz.feedback import tick

STEPS = "Transformations and passes"
_RULES = "Validator rules"
_LONGEST_MESSAGE = 110


def of_target(name: str) -> dict[str, list[str]]:
    if name in ("validate", "load"):
        return {_RULES: list(set(_rules().values()))}
    # Only here, since `run validate` would spend a tenth of its time on importing the transformations.
    from covfuzz.targets.sdfg import steps

    names = {"simplify": ["simplify", *steps.simplify_passes()], "transform": list(steps.catalog())}
    return {STEPS: names[name]} if name in names else {}


def tick_rules(rejection: BaseException | None) -> None:
    """One rule may wrap the rejection of another."""
    while rejection:
        for frame, line in list(traceback.walk_tb(rejection.__traceback__))[-1:]:
            if frame.f_globals is vars(validation) and line in _rules():
                tick(_RULES, _rules()[line])
        rejection = rejection.__context__


@cache
def _rules() -> dict[int, str]:
    """By line, the message of each `raise` in the validator."""
    rules: dict[int, str] = {}
    for node in ast.walk(ast.parse(inspect.getsource(validation))):
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call) and node.exc.args:
            message = ast.unparse(node.exc.args[0]).removeprefix("f")[:_LONGEST_MESSAGE]
            rules |= dict.fromkeys(range(node.lineno, (node.end_lineno or node.lineno) + 1), message)
    return rules

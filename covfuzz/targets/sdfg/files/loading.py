"""Has DaCe load a graph, and writes the files that do the same without covfuzz."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import dace
from dace.sdfg import InvalidSDFGError

from covfuzz.execution.serving import restart_clock
from covfuzz.target import Finding, Rejected, Timeout
from covfuzz.targets.sdfg import checklists, reproducer
from covfuzz.targets.sdfg.building import Built, reset_settings
from covfuzz.targets.sdfg.files import graphs

LOAD = "sdfg = load()\n"

# Without the setting, DaCe puts a stand-in in the place of a part that it cannot read, and only warns.
_LOADER = """\
import json


def load():
    with dace.config.set_temporary("testing", "deserialize_exception", value=True):
        return dace.SDFG.from_json(json.loads(GRAPH))


"""
_BYTES_PER_TIMEOUT = 50_000
_VERSION = re.compile(r'"dace_version": ?"([\w.+-]{1,40})"')


def allow_time(text: str) -> None:
    """Before each part of a check. A large graph gets longer for it."""
    restart_clock(1 + len(text) / _BYTES_PER_TIMEOUT)


def loaded(text: str) -> Built:
    allow_time(text)
    reset_settings()
    built = Built({"dace": dace, "GRAPH": text}, has_regions='Region"' in text)
    exec(_LOADER, built.variables)
    try:
        built.run(LOAD)
    except (Timeout, MemoryError) as error:
        raise stuck(built, error, "from_json", "") from None
    except Exception as error:
        cause = Finding.from_exception(error, "", "dace").summary
        if other := _other_version(text):
            raise Rejected(
                f"saved by DaCe {other}, and DaCe {dace.__version__} cannot read it: {cause}"
            ) from None
        raise Rejected(f"DaCe cannot load it: {cause}") from None
    return built


def loaded_valid(text: str) -> Built:
    return require_valid(loaded(text), text)


def require_valid(built: Built, text: str) -> Built:
    try:
        with _without_saving():
            built.sdfg.validate()
    except (Timeout, MemoryError) as error:
        raise stuck(built, error, "validate", "sdfg.validate()\n") from None
    except Exception as error:
        checklists.tick_rules(error)
        raise refusal(text, error) from None
    _require_known_values(built.sdfg, text)
    return built


@contextmanager
def _without_saving() -> Iterator[None]:
    """The validator saves a graph that it rejects. That doubles its time, and may fail and hide the cause."""
    save, dace.SDFG.save = dace.SDFG.save, lambda *arguments, **keywords: None
    try:
        yield
    finally:
        dace.SDFG.save = save


def _require_known_values(sdfg: dace.SDFG, text: str) -> None:
    """DaCe reads a schedule or a storage of another version as `Undefined`, and does not say so."""
    parts = [
        *(node for node, _ in sdfg.all_nodes_recursive()),
        *(data for *_, data in sdfg.arrays_recursive()),
    ]
    for name in ("schedule", "storage", "lifetime"):
        if any(getattr(getattr(part, name, None), "name", "") == "Undefined" for part in parts):
            saved = f"saved by DaCe {other}, and " if (other := _other_version(text)) else ""
            raise Rejected(f"{saved}it has a {name} that DaCe {dace.__version__} does not know")


def refusal(text: str, error: Exception) -> Rejected:
    cause = Finding.from_exception(error, "", "dace").summary
    if isinstance(error, InvalidSDFGError):
        cause = str(error.message)
        with suppress(Exception):  # With its place, if DaCe can tell that.
            cause = str(error).partition("\n")[0]
    if other := _other_version(text):
        return Rejected(f"saved by DaCe {other}, and not valid in DaCe {dace.__version__}: {cause}")
    return Rejected(f"not valid: {cause}")


def stuck(built: Built, error: BaseException, culprit: str, call: str) -> Finding:
    """A fix may well refuse the graph, and the script must pass then."""
    finding = built.blame(error, culprit)
    lines = "".join(f"    {line}\n" for line in f"{LOAD}{call}".splitlines())
    ending = (
        'except MemoryError:\n    raise\nexcept Exception as error:\n    print("Refused:", repr(error))\n'
    )
    finding.context["script"] = f"try:\n{lines}{ending}"
    return finding


def files(text: str, finding: Finding | None, ending: str) -> Mapping[str, str]:
    """`ending` follows the loading in the script, unless the finding brings its own script."""
    text = graphs.text_of(json.loads(text))
    # An apostrophe can only be inside a string, where JSON has another way to write it.
    literal = "r'''\n" + text.replace("'", "\\u0027") + "'''"
    source = (finding.context.get("script") if finding else None) or LOAD + ending
    return {
        "program.sdfg": text,
        "repro.py": reproducer.script(f"{_LOADER}GRAPH = {literal}\n\n{source}", finding),
    }


def _other_version(text: str) -> str:
    saved = _VERSION.findall(text)[-1:]
    return saved[0] if saved and saved[0] != dace.__version__ else ""

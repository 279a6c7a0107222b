"""All that a target's author needs: what a target is, and how it gives its verdict."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import FrameType
from typing import Any, Literal, get_args

import lark

from covfuzz.grammar import Grammar, Node, bind, is_verbatim
from covfuzz.grammar.trial import load_by_trial

Kind = Literal[
    "wrong-result",
    "invalid-output",
    "build-error",
    "crash",
    "hang",
    "memory",
    "false-rejection",
    "missed-fault",
]


class Rejected(Exception):
    """The program was properly refused, or has no defined result. This is no finding."""


class HarnessError(Exception):
    """A defect of the target's own code, not of the compiler."""


class Timeout(BaseException):
    """Raised inside a target that has used up its CPU time."""

    def __init__(self, seconds: float, earlier_frames: Collection[FrameType]) -> None:
        super().__init__(f"no result after {seconds:g} CPU seconds")
        # The deepest frame that was already running at half time holds the endless loop.
        self.earlier_frames = earlier_frames


@dataclass
class Finding(Exception):
    """A fault of the compiler. Raise it from `run`, or return it from `check_batch`."""

    kind: Kind
    culprit: str
    """The step to blame, by the compiler's own name for it."""
    summary: str
    """One line for people."""
    site: str = ""
    """What tells this bug from others of its kind and culprit: no line number, address or generated name."""
    details: str = ""
    """For the report: a traceback, or the expected and actual values."""
    context: dict[str, Any] = field(default_factory=dict)
    """JSON values that `unpack` needs to write the reproducer."""

    precision: Literal["vague", "normal", "exact"] = "normal"
    """An exact site is one bug, whichever culprit reaches it. A vague or empty one may be several, and the
    `traits` of the reduced programs tell those apart."""

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            raise HarnessError(
                f"{self.kind!r} is no kind of finding: choose one of {', '.join(get_args(Kind))}"
            )

    @property
    def signature(self) -> str:
        return f"{self.kind}|{'' if self.precision == 'exact' else self.culprit}|{self.site}"

    @property
    def severity(self) -> int:
        """0 is the worst."""
        return get_args(Kind).index(self.kind)

    @property
    def is_vague(self) -> bool:
        return self.precision == "vague" or not self.site

    def __str__(self) -> str:
        return self.summary

    def __reduce__(self) -> tuple[type[Finding], tuple[Any, ...]]:
        return Finding, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @classmethod
    def from_exception(
        cls, error: BaseException, culprit: str, package: str = "", kind: Kind = "crash"
    ) -> Finding:
        """The finding for an exception, told from others by its type and its innermost frame in `package`."""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, Timeout):
            frames = [frame for frame in frames if frame in error.earlier_frames]
        places = [function_of(frame) for frame in frames]
        places = [place for place in places if place.startswith(package)] or places or [""]
        # Where the stack runs out is chance. The function that fills it is not.
        is_runaway = isinstance(error, RecursionError)
        place = max(sorted(set(places)), key=places.count) if is_runaway else places[-1]
        message = "".join(traceback.format_exception_only(error)).strip().partition("\n")[0]
        return cls(
            "hang" if isinstance(error, Timeout) else "memory" if isinstance(error, MemoryError) else kind,
            culprit,
            f"{re.sub(r'^[a-z_.]+[.]', '', message)[:160]} (in {place})",
            site=f"{type(error).__name__} in {place}",
            details="".join(traceback.format_exception(error, limit=-12)),
        )


def function_of(frame: FrameType) -> str:
    """The module and the function, as a site names them."""
    return f"{frame.f_globals.get('__name__', '')}.{frame.f_code.co_qualname.partition('.<')[0]}"


@dataclass(frozen=True)
class Deferred:
    """A slow check that `run` hands back, for `check_batch` to do with others of its kind."""

    work: Any
    """Anything that pickles."""
    key: bytes
    """A digest of the work. A campaign drops work that it has checked before."""


class Passed(str):
    """From `run`: the program passed, with this remark, such as a check that could not be made."""


class Reached(frozenset[int]):
    """From `check_batch`: the program passed, and the check reached these `feedback.slot`s."""


@dataclass(frozen=True)
class Outcome:
    """What came of one program."""

    status: Literal["ok", "rejected", "harness-error", "finding"]
    message: str = ""
    finding: Finding | None = None
    reached: Reached = field(default_factory=Reached)

    @property
    def passes(self) -> bool:
        return self.status in ("ok", "rejected")

    def shows(self, finding: Finding) -> bool:
        return self.finding is not None and self.finding.signature == finding.signature

    @property
    def label(self) -> str:
        return self.finding.kind if self.finding else self.status

    @property
    def summary(self) -> str:
        return self.finding.summary if self.finding else self.message.strip().rpartition("\n")[2]


@dataclass
class Target:
    """A compiler under test, with the language that it is fed. `docs/targets.md` describes each field."""

    grammar: str | os.PathLike[str] | lark.Lark | Grammar
    run: Callable[[Any], object]
    """Gets one program. Returns, returns a `Deferred`, or raises."""
    rejects: Sequence[type[Exception]] = ()
    instrument: Sequence[str] = ()
    """Modules and packages whose branches guide the campaign."""

    start: str | None = None
    """The grammar's start rule, if it is not `start`."""
    edits: float | None = None
    """The share of inputs that get a token or text edit after printing, which mostly makes them invalid.
    By default a quarter, and none if there is a `repair`, whose promises an edit would break."""

    name: str = "target"
    extension: str = "txt"
    takes_tree: bool = False
    """Give `run` the derivation tree in place of the text."""
    compiler: Callable[[], str] = lambda: ""
    """The compiler's name and version. Raises `UsageError`, saying what to install, if it is missing."""
    prepare: Callable[[], object] = lambda: None
    """Imports and warms up the compiler, once, in the process that executors are forked from."""
    reports_findings: bool = False
    """`run` raises `Finding` itself, so any other exception is a harness error."""
    timeout: float = 10.0
    """CPU seconds for one program."""
    reference: Callable[[Any], object] | None = None
    """Gets the same program as `run`, and gives what `run` must return."""
    check: Callable[[Any, Any], object] | None = None
    """Gets the program and what `run` returned. Fails an assertion or returns false if that is wrong."""

    own_files: Mapping[str, Callable[[], Target]] = field(default_factory=dict)
    """By extension, the target that stands in for this one on files in the compiler's own format."""
    read: Callable[[Path], Node] | None = None
    """Reads a file, in place of parsing its text."""
    write: Callable[[Node, Path], bytes] | None = None
    """What `tmin` writes to a file of that name, in place of the program's text."""
    is_valid: Callable[[Node], bool] | None = None
    """Asks the compiler, where `reduce` cannot keep a program valid by itself. For `tmin --test`."""
    generates: bool = True
    """Whether a campaign makes new programs, or only mutates its seeds."""

    weights: Mapping[str, float] = field(default_factory=dict)
    """Odds of rules and aliases, 1 by default. For a repeated rule, the odds of one more item."""
    names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By `def_` rule, the names to give out first."""
    size: int = 60
    """Nodes in a typical new program."""
    repair: Callable[[Node], None] | None = None
    """The language's own typing, in place, after names are bound. Idempotent."""
    quick_repair: Callable[[Node], None] | None = None
    """Stands in for `repair` while fuzzing, and may now and then leave work undone. A program that `repair`
    would still change is neither kept nor reported."""
    explore: Callable[[Any], object] | None = None
    """Stands in for `run` while fuzzing, and may amend the tree with choices that only the compiler can
    make. The amended program is what gets stored, and `run` must give the same verdict on it."""
    recheck: Callable[[Any, Finding], object] | None = None
    """Stands in for `run` while reducing, and may cut corners: triage checks the result with `run`."""
    shortcuts: Callable[[Node, Finding], Iterable[Node]] = lambda tree, finding: ()
    """Programs that may show the finding more directly. Reduction starts from the first that does."""
    reduce: Callable[[Node, Callable[[list[Node]], list[bool]]], Iterator[Node]] | None = None
    """In place of the grammar's reducer: gets a program and a test of candidates, and yields the best so
    far after every round of tests."""
    feature_slots: int = 4096
    checklists: Callable[[], Mapping[str, Collection[str]]] = dict
    """By title, things that a campaign should reach. The report lists those that `run` never ticked."""
    forget_features: Callable[[], object] = lambda: None
    """For a target that reports each feature only once in a process: makes it report them all again."""

    check_batch: Callable[[list[Any]], Sequence[Finding | Rejected | Reached | None]] | None = None
    """Gives a verdict on the work of each of several `Deferred`s. A batch that dies is bisected."""
    batch_size: int = 32
    explain_death: Callable[[str], Finding | None] = lambda stderr: None
    """Names the finding when the executor died, from what it had written to standard error."""
    traits: Callable[[Node], Collection[str]] = lambda tree: ()
    """The notable constructs of a program. A vague finding repeats an earlier one with the same
    signature if its program has every trait of that one's reduced program."""

    cannot_show: Callable[[Node, Finding], str] = lambda tree, finding: ""
    """Why this host cannot show that finding of that program, if it cannot. Such a regression is skipped."""

    lower: Callable[[Node], str] | None = None
    """What the compiler reads."""
    lowered_extension: str = "txt"
    unpack: Callable[[Node, Finding | None], Mapping[str, str]] = lambda tree, finding: {}
    """Files by name that show a program without covfuzz. `repro.py` or `repro.sh` among them confirms a
    finding: it exits with 0 once the bug is fixed, and with `CANNOT_REPRODUCE` if it cannot tell."""

    @cached_property
    def language(self) -> Grammar:
        if isinstance(self.grammar, Grammar):
            return self.grammar
        if isinstance(self.grammar, str | os.PathLike):
            load = Grammar.load if self.takes_tree else load_by_trial
            return load(Path(self.grammar), self.names, self.start)
        return Grammar(self.grammar, self.names, start=self.start)

    def for_file(self, path: Path) -> Target:
        """The target that takes this file."""
        extension = path.suffix[1:].lower()
        return self._stand_ins(self.own_files[extension]) if extension in self.own_files else self

    @cached_property
    def _stand_ins(self) -> Callable[[Callable[[], Target]], Target]:
        return cache(lambda make: make())

    def make_valid(self, tree: Node, quickly: bool = False) -> Node:
        """Bind names and repair, in place. A verbatim program stays as it is."""
        if is_verbatim(tree):
            return tree
        bind(self.language, tree)
        if repair := (quickly and self.quick_repair) or self.repair:
            repair(tree)
        return tree


CANNOT_REPRODUCE = 125

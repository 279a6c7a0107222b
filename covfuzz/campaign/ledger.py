"""A campaign's findings: merging duplicates, keeping their folders, and choosing what to triage next."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from covfuzz.campaign.messages import Failure, Subject, Task, Triaged
from covfuzz.errors import UsageError
from covfuzz.grammar import Node, decode, encode
from covfuzz.store import markdown
from covfuzz.store.corpus import digest, read_program
from covfuzz.store.files import visible
from covfuzz.store.record import Record

_ID_LENGTH = 8
_MOST_RETRIES = 2
_MOST_FILE_TASKS = 16
_HEAD_START = 2
"""Silent wrong results matter most, so each of their signatures gets this many reductions first."""


class Ledger:
    def __init__(self, subject: Subject, set_aside: Callable[[Path, str], Path]) -> None:
        self._subject, self._target, self._work = subject, subject.target, subject.work
        self._compiler, self._set_aside = subject.target.compiler(), set_aside
        self.salvaged: list[Path] = []
        """The programs of damaged findings."""
        self.records = {record.id: record for record in self._work.records(self._salvage)}
        self._muted = self._work.muted(set_aside)
        self._found: set[str] = set()
        self._by_signature: defaultdict[str, list[Record]] = defaultdict(list)
        for record in self.records.values():
            self._by_signature[record.finding.signature].append(record)
        self._without_files = [
            record.id
            for record in self.records.values()
            if not (record.reduced or (self._work.folder(record) / "report.md").exists())
        ]
        self._assigned: dict[str, object] = {}
        self._reductions: Counter[str] = Counter()
        self._retries: Counter[str] = Counter()
        self._recounted: set[str] = set()

    def _salvage(self, folder: Path, cause: str) -> None:
        self.salvaged += visible(self._set_aside(folder, cause), f"*.{self._target.extension}")

    @property
    def new_records(self) -> list[Record]:
        """What this run found that is neither a regression nor muted."""
        found = (self.records[name] for name in sorted(self._found & self.records.keys()))
        return [record for record in found if not self._is_known(record)]

    def _is_known(self, record: Record) -> bool:
        return record.is_among(self._subject.known) or record.is_among(self._muted)

    def add(self, failure: Failure) -> Node | None:
        """Returns the program, if the finding is a new one."""
        finding, grammar = failure.finding, self._target.language
        siblings = self._by_signature[finding.signature]
        tree: Node | None = None if siblings and not finding.is_vague else decode(grammar.start, failure.data)
        traits = self._traits(tree) if tree else []
        # Until it is reduced, nothing tells a finding from the next with its signature.
        same = next((r for r in siblings if r.reduced and r.explains(finding, traits)), None) or next(
            (r for r in siblings if not r.reduced), None
        )
        if same:
            self._add_hit(same, failure)
            return None
        assert tree
        text = grammar.print(tree)
        name = digest(self._target.name + finding.signature + text * finding.is_vague, _ID_LENGTH)
        if name in self.records:
            return None
        record = Record(name, self._subject.spec, self._compiler, finding, self._subject.options, traits)
        self._save_unreduced(record, text)
        self.records[name] = record
        self._found.add(name)
        siblings.append(record)
        return tree

    def _traits(self, program: Node) -> list[str]:
        tree = self._target.language.derivation(program)
        return sorted(self._target.traits(tree)) if tree else []

    def _add_hit(self, record: Record, failure: Failure) -> None:
        record.hits += 1
        self._recounted.add(record.id)
        if record.id in self._assigned:
            return
        if record.fixed_in is not None:
            self._found.add(record.id)
        elif not record.flaky or self._retries[record.id] >= _MOST_RETRIES:
            return
        # The bug is back, or another input may show reliably what the first showed only by chance.
        self._retries[record.id] += 1
        record.finding, record.compiler, record.options = (
            failure.finding,
            self._compiler,
            self._subject.options,
        )
        record.reduced, record.confirmed, record.fixed_in = False, False, None
        grammar = self._target.language
        self._save_unreduced(record, grammar.print(decode(grammar.start, failure.data)))

    def _save_unreduced(self, record: Record, text: str) -> None:
        extension = self._target.extension
        self._work.save(record, {f"original.{extension}": text, f"input.{extension}": text})
        self._without_files.append(record.id)

    def tasks(self, worker: object, may_reduce: bool) -> list[Task]:
        """Files for every new finding at once. Then one reduction: of the signature that has had fewest."""
        chosen = [self.records[name] for name in self._without_files[:_MOST_FILE_TASKS]]
        del self._without_files[:_MOST_FILE_TASKS]
        reduces = not chosen and may_reduce
        if reduces:
            waiting = [
                r for r in self.records.values() if not (r.reduced or r.fixed_in or r.id in self._assigned)
            ]
            chosen = sorted(waiting, key=self._priority)[:1]
            self._reductions.update(record.finding.signature for record in chosen)
        tasks = []
        for record in chosen:
            try:
                tree = read_program(self._target, self._work.input(record))
            except UsageError as error:
                self._set_aside(self._work.folder(record), str(error))
                self._forget(record)
                continue
            self._assigned[record.id] = worker
            tasks.append(Task(record.id, encode(self._target.language.start, tree), record.finding, reduces))
        return tasks if tasks or not chosen else self.tasks(worker, may_reduce)

    def _priority(self, record: Record) -> tuple[bool, int, int]:
        turn = self._reductions[record.finding.signature] - _HEAD_START * (
            record.finding.kind == "wrong-result"
        )
        return (
            self._is_known(record) and not record.finding.is_vague,
            turn,
            record.finding.severity,
        )

    def release(self, worker: object) -> bool:
        """Take back the tasks of a worker that died. Returns whether it had any."""
        count = len(self._assigned)
        self._assigned = {name: owner for name, owner in self._assigned.items() if owner is not worker}
        return len(self._assigned) < count

    def update(self, triaged: Triaged) -> None:
        del self._assigned[triaged.record_id]
        record, grammar = self.records[triaged.record_id], self._target.language
        tree = decode(grammar.start, triaged.data)
        text = grammar.print(tree)
        record.finding, record.traits = triaged.finding, self._traits(tree)
        record.reduced, record.confirmed = triaged.reduced, triaged.confirmed
        record.is_unconfirmable = triaged.is_unconfirmable
        files = {f"input.{self._target.extension}": text, "stdout.txt": "", "stderr.txt": ""} | triaged.files
        self._work.save(record, files | {"report.md": markdown.report(record, text, files)})
        if record.reduced:
            self._merge(record)

    def save_counts(self) -> None:
        for record in [self.records[name] for name in self._recounted & self.records.keys()]:
            if self._work.folder(record).exists():
                self._work.save(record)
            elif record.id not in self._assigned:
                # The user deleted it.
                self._forget(record)
        self._recounted.clear()
        self._muted = self._work.muted()

    def _merge(self, record: Record) -> None:
        """Reduction may show two findings to be one. The confirmed one stays, else the more general one."""
        for other in [
            r
            for r in self._by_signature[record.finding.signature]
            if r.reduced and r is not record and r.fixed_in is None
        ]:
            if other.subsumes(record):
                self._absorb(other, record)
                return
            if record.subsumes(other):
                self._absorb(record, other)

    def _absorb(self, keeper: Record, duplicate: Record) -> None:
        keeper.absorb(duplicate)
        if duplicate.id not in self._found:
            self._found.discard(keeper.id)
        self._work.save(keeper)
        self._work.remove(duplicate)
        self._forget(duplicate)

    def _forget(self, record: Record) -> None:
        self._by_signature[record.finding.signature].remove(record)
        self._without_files = [name for name in self._without_files if name != record.id]
        del self.records[record.id]

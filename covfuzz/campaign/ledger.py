"""A campaign's findings: merging duplicates, and keeping their folders."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from covfuzz.campaign.messages import Failure, Subject, Task, Triaged
from covfuzz.campaign.triage_queue import TriageQueue
from covfuzz.errors import UsageError
from covfuzz.execution.executor import Limits
from covfuzz.grammar import Node, decode, encode
from covfuzz.store import markdown
from covfuzz.store.corpus import digest, read_program
from covfuzz.store.files import visible
from covfuzz.store.record import Record
from covfuzz.store.work import WorkFolder
from covfuzz.target import Finding

_ID_LENGTH = 8
_MOST_RETRIES = 2
_MOST_HELD = 8


class Ledger:
    def __init__(
        self,
        subject: Subject,
        limits: Limits,
        set_aside: Callable[[Path, str], Path],
        new: Collection[str] = (),
    ) -> None:
        """`new` has the ids of stored findings that still count as this campaign's."""
        self._subject, self._target, self._work = subject, subject.target, subject.work
        self._limits, self._compiler, self._set_aside = limits, subject.target.compiler(), set_aside
        self.records = {record.id: record for record in self._work.records(self._salvage)}
        self._muted = self._work.muted(set_aside)
        self._found = set(new)
        self.queue = TriageQueue(self._is_known)
        self._by_signature: defaultdict[str, list[Record]] = defaultdict(list)
        self._held_traits: dict[str, list[set[str]]] = {}
        self._retries: Counter[str] = Counter()
        self._recounted: set[str] = set()
        for record in self.records.values():
            self._by_signature[record.finding.signature].append(record)
            if not (record.reduced or (self._work.folder(record) / "report.md").exists()):
                self.queue.without_files[record.id] = record

    def _salvage(self, folder: Path, cause: str) -> None:
        """In the corpus, its programs will show the bug again."""
        place = self._set_aside(folder, cause)
        self._work.corpus.folder.mkdir(exist_ok=True)
        for name in ("input", "original"):
            for program in visible(place, f"{name}.{self._target.extension}"):
                shutil.copyfile(program, self._work.corpus.folder / f"{folder.name}-{program.name}")

    @property
    def new_records(self) -> list[Record]:
        """What this run found that is neither a regression nor muted."""
        found = (self.records[name] for name in sorted(self._found & self.records.keys()))
        return [record for record in found if not self._is_known(record)]

    def _is_known(self, record: Record) -> bool:
        return record.is_among(self._subject.known) or record.is_among(self._muted)

    def add(self, failure: Failure) -> Node | None:
        """Returns the program, if the finding is a new one."""
        finding, siblings = failure.finding, self._by_signature[failure.finding.signature]
        if siblings and not finding.is_vague:
            self._add_hit(siblings[0], failure)
            return None
        tree: Node = decode(self._target.language.start, failure.data)
        traits = self._traits(tree)
        # What looks like a fixed bug may be another one, and only reduction tells.
        open_ones = [r for r in siblings if r.fixed_in is None and r.id not in self.queue.passed_over]
        if same := next((r for r in open_ones if r.reduced and r.explains(finding, traits)), None):
            self._add_hit(same, failure)
            return None
        if unreduced := next((r for r in open_ones if not r.reduced), None):
            self._add_hit(unreduced, failure)
            self._hold(unreduced, finding, tree, traits)
            return None
        record, files = self._record(finding, tree, traits)
        if record.id in self.records:
            self._add_hit(self.records[record.id], failure)
            return None
        self._save_new(record, files)
        siblings.append(record)
        self._found.add(record.id)
        return tree

    def _traits(self, program: Node) -> list[str]:
        tree = self._target.language.derivation(program)
        return sorted(self._target.traits(tree)) if tree else []

    def _record(self, finding: Finding, tree: Node, traits: list[str]) -> tuple[Record, dict[str, str]]:
        text = self._target.language.print(tree)
        name = digest(self._target.name + finding.signature + text * finding.is_vague, _ID_LENGTH)
        record = Record(name, self._subject.spec, self._compiler, finding, self._subject.options, traits)
        record.limits = self._limits.changed() if finding.kind in ("hang", "memory") else {}
        return record, {f"{stem}.{self._target.extension}": text for stem in ("original", "input")}

    def _save_new(self, record: Record, files: dict[str, str]) -> None:
        self._work.save(record, files)
        self.records[record.id] = self.queue.without_files[record.id] = record

    def _add_hit(self, record: Record, failure: Failure) -> None:
        record.hits += 1
        self._recounted.add(record.id)
        is_back = record.fixed_in is not None
        # Another input may show reliably what the first showed only by chance, or under other options.
        is_doubtful = record.flaky or record.id in self.queue.passed_over
        if is_back or (is_doubtful and self._retries[record.id] < _MOST_RETRIES):
            tree = decode(self._target.language.start, failure.data)
            fresh, files = self._record(failure.finding, tree, self._traits(tree))
            vars(record).update(vars(fresh), id=record.id, hits=record.hits, merged=record.merged)
            self._save_new(record, files)
            self._retries[record.id] += 1
            self.queue.passed_over.discard(record.id)
            self._found.update([record.id] * is_back)

    def _held(self, record: Record) -> WorkFolder:
        return WorkFolder(self._work.folder(record) / "held", self._target.extension)

    def _hold(self, unreduced: Record, finding: Finding, tree: Node, traits: list[str]) -> None:
        """Until it is reduced, nothing tells a finding from the next with its signature, so a few wait."""
        if unreduced.id not in self._held_traits:
            waiting = [unreduced, *self._held(unreduced).records()]
            self._held_traits[unreduced.id] = [set(record.traits) for record in waiting]
        held = self._held_traits[unreduced.id]
        if len(held) <= _MOST_HELD and not any(earlier <= set(traits) for earlier in held):
            held.append(set(traits))
            self._held(unreduced).save(*self._record(finding, tree, traits))

    def _release_held(self, record: Record) -> list[Failure]:
        held, failures = self._held(record), []
        for waiting in held.records():
            with suppress(UsageError):
                tree = read_program(self._target, held.input(waiting))
                failures.append(Failure(encode(self._target.language.start, tree), waiting.finding))
        self._held_traits.pop(record.id, None)
        record.hits = max(record.hits - len(failures), 1)
        return failures

    def tasks(self, worker: object, may_reduce: bool) -> list[Task]:
        chosen, reduces = self.queue.choose(self.records.values(), may_reduce)
        tasks = []
        for record in chosen:
            try:
                data = encode(
                    self._target.language.start, read_program(self._target, self._work.input(record))
                )
            except UsageError as error:
                self._salvage(self._work.folder(record), str(error))
                self._forget(record)
                continue
            self.queue.assigned[record.id] = worker
            tasks.append(Task(record.id, data, record.finding, reduces, record.limits))
        return tasks if tasks or not chosen else self.tasks(worker, may_reduce)

    def update(self, triaged: Triaged) -> None:
        del self.queue.assigned[triaged.record_id]
        record, grammar = self.records[triaged.record_id], self._target.language
        if json.dumps(record.options) != json.dumps(self._subject.options) and not triaged.confirmed:
            self.queue.passed_over.add(record.id)
            return
        tree = decode(grammar.start, triaged.data)
        text = grammar.print(tree)
        record.finding, record.traits = triaged.finding, self._traits(tree)
        record.reduced, record.confirmed = triaged.reduced, triaged.confirmed
        record.is_unconfirmable = triaged.is_unconfirmable
        held = self._release_held(record) if record.reduced else []
        files = {f"input.{self._target.extension}": text, "stdout.txt": "", "stderr.txt": ""} | triaged.files
        self._work.save(record, files | {"report.md": markdown.report(record, text, files)})
        if record.reduced:
            shutil.rmtree(self._held(record).path, ignore_errors=True)
            self._merge(record)
        for failure in held:
            self.add(failure)

    def save_counts(self) -> None:
        for record in [self.records[name] for name in self._recounted & self.records.keys()]:
            if self._work.folder(record).exists():
                self._work.save(record)
            elif record.id not in self.queue.assigned:
                # The user deleted it.
                self._forget(record)
        self._recounted.clear()
        self._muted = self._work.muted()

    def _merge(self, record: Record) -> None:
        """Reduction may show two findings to be one. The confirmed one stays, else the more general one."""
        for other in [
            r for r in self._by_signature[record.finding.signature] if r.reduced and r is not record
        ]:
            if other.fixed_in is None and other.subsumes(record):
                self._absorb(other, record)
                return
            if record.subsumes(other):
                self._absorb(record, other)

    def _absorb(self, keeper: Record, duplicate: Record) -> None:
        keeper.absorb(duplicate)
        if duplicate.id not in self._found and duplicate.fixed_in is None:
            self._found.discard(keeper.id)
        self._work.save(keeper)
        self._work.remove(duplicate)
        self._forget(duplicate)

    def _forget(self, record: Record) -> None:
        self._by_signature[record.finding.signature].remove(record)
        self.queue.without_files.pop(record.id, None)
        del self.records[record.id]

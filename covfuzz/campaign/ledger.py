"""A campaign's findings: merging duplicates, keeping their folders, and choosing what to triage next."""

from collections import Counter, defaultdict

from covfuzz.campaign.messages import Failure, Settings, Task, Triaged
from covfuzz.grammar import decode, encode
from covfuzz.store import markdown
from covfuzz.store.corpus import digest, read_program
from covfuzz.store.record import Record
from covfuzz.store.work import WorkFolder
from covfuzz.target import Target

_ID_LENGTH = 8
_MOST_RETRIES = 2
_HEAD_START = 2
"""Silent wrong results matter most, so each of their signatures gets this many reductions first."""


class Ledger:
    def __init__(self, target: Target, work: WorkFolder, settings: Settings) -> None:
        self._target, self._work, self._settings = target, work, settings
        self._compiler = target.compiler()
        self.records = {record.id: record for record in work.records()}
        self._old_ids = set(self.records)
        self._by_signature: defaultdict[str, list[Record]] = defaultdict(list)
        for record in self.records.values():
            self._by_signature[record.finding.signature].append(record)
        self._without_files: list[str] = []
        self._assigned: dict[str, object] = {}
        self._reductions: Counter[str] = Counter()
        self._retries: Counter[str] = Counter()
        self._recounted: set[str] = set()

    @property
    def new_records(self) -> list[Record]:
        """What this run found that no regression has."""
        found = (record for record in self.records.values() if record.id not in self._old_ids)
        return [record for record in found if not record.is_among(self._settings.known)]

    def add(self, failure: Failure) -> None:
        finding, grammar = failure.finding, self._target.language
        siblings = self._by_signature[finding.signature]
        tree = None if siblings and not finding.is_vague else decode(grammar.start, failure.data)
        traits = sorted(self._target.traits(tree)) if tree else []
        # Until it is reduced, nothing tells a finding from the next with its signature.
        same = next((r for r in siblings if r.reduced and r.explains(finding, traits)), None) or next(
            (r for r in siblings if not r.reduced), None
        )
        if same:
            same.hits += 1
            self._recounted.add(same.id)
            if same.flaky and self._retries[same.id] < _MOST_RETRIES:
                self._retry(same, failure)
            return
        assert tree
        text = grammar.print(tree)
        name = digest(self._target.name + finding.signature + text * finding.is_vague, _ID_LENGTH)
        record = Record(name, self._settings.spec, self._compiler, finding, self._settings.options, traits)
        if name not in self.records:
            self._save_unreduced(record, text)
            self.records[name] = record
            siblings.append(record)

    def _retry(self, record: Record, failure: Failure) -> None:
        """Another input may show reliably what the first showed only by chance."""
        self._retries[record.id] += 1
        grammar = self._target.language
        record.finding, record.compiler, record.reduced = failure.finding, self._compiler, False
        self._save_unreduced(record, grammar.print(decode(grammar.start, failure.data)))

    def _save_unreduced(self, record: Record, text: str) -> None:
        extension = self._target.extension
        self._work.save(record, {f"original.{extension}": text, f"input.{extension}": text})
        self._without_files.append(record.id)

    def tasks(self, worker: object, may_reduce: bool) -> list[Task]:
        """Files for every new finding at once. Then one reduction: of the signature that has had fewest."""
        chosen, self._without_files = [self.records[name] for name in self._without_files], []
        reduces = not chosen and may_reduce
        if reduces:
            waiting = [r for r in self.records.values() if not r.reduced and r.id not in self._assigned]
            chosen = sorted(waiting, key=self._priority)[:1]
            self._reductions.update(record.finding.signature for record in chosen)
        self._assigned |= {record.id: worker for record in chosen}
        start = self._target.language.start
        return [
            Task(r.id, encode(start, read_program(self._target, self._work.input(r))), r.finding, reduces)
            for r in chosen
        ]

    def _priority(self, record: Record) -> tuple[bool, int, int]:
        turn = self._reductions[record.finding.signature] - _HEAD_START * (
            record.finding.kind == "wrong-result"
        )
        return (
            record.is_among(self._settings.known) and not record.finding.is_vague,
            turn,
            record.finding.severity,
        )

    def release(self, worker: object) -> None:
        """Take back the tasks of a worker that died."""
        self._assigned = {name: owner for name, owner in self._assigned.items() if owner is not worker}

    def update(self, triaged: Triaged) -> None:
        del self._assigned[triaged.record_id]
        record, grammar = self.records[triaged.record_id], self._target.language
        tree = decode(grammar.start, triaged.data)
        text = grammar.print(tree)
        record.finding, record.traits = triaged.finding, sorted(self._target.traits(tree))
        record.reduced, record.confirmed = triaged.reduced, triaged.confirmed
        files = {f"input.{self._target.extension}": text, "stdout.txt": "", "stderr.txt": ""} | triaged.files
        self._work.save(record, files | {"report.md": markdown.report(record, text, files)})
        if record.reduced:
            self._merge(record)

    def save_counts(self) -> None:
        for name in self._recounted & self.records.keys():
            self._work.save(self.records[name])
        self._recounted.clear()

    def _merge(self, record: Record) -> None:
        """Reduction may show two findings to be one. The confirmed one stays, else the more general one."""
        for other in [
            r for r in self._by_signature[record.finding.signature] if r.reduced and r is not record
        ]:
            if other.explains(record.finding, record.traits) and other.confirmed >= record.confirmed:
                self._absorb(other, record)
                return
            if record.explains(other.finding, other.traits) and record.confirmed >= other.confirmed:
                self._absorb(record, other)

    def _absorb(self, keeper: Record, duplicate: Record) -> None:
        keeper.hits += duplicate.hits
        if duplicate.id in self._old_ids:
            self._old_ids.add(keeper.id)
        self._work.save(keeper)
        self._work.remove(duplicate)
        self._by_signature[duplicate.finding.signature].remove(duplicate)
        del self.records[duplicate.id]

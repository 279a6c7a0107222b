"""Takes in what the workers report, and keeps one target's work folder up to date."""

import random
import re
import time
from collections import Counter
from pathlib import Path

from covfuzz.campaign.ledger import Ledger
from covfuzz.campaign.messages import Failure, Report, Settings, Subject
from covfuzz.campaign.pool import Pool
from covfuzz.errors import UsageError
from covfuzz.execution import process
from covfuzz.grammar import Node, decode
from covfuzz.grammar.odds import Odds
from covfuzz.grammar.verbatim import EDITED
from covfuzz.store.feature_cache import Entry
from covfuzz.store.status import Status
from covfuzz.target import Outcome

PRODUCTIONS = "Productions"
_SAVE_SECONDS, _IDLE_SAVE_SECONDS = 1.0, 10.0
_CULL_SECONDS = 30.0


class Bookkeeper:
    def __init__(self, subject: Subject, settings: Settings, fingerprint: str, rng: random.Random) -> None:
        self._subject, self._settings = subject, settings
        self._work, self._grammar = subject.work, subject.target.language
        self._notices: list[str] = []
        self._seeds = dict.fromkeys(subject.seeds, "")
        """By file, the status of its outcome."""
        self._said: set[str] = set()
        last = self._work.status(self._set_aside)
        self.ledger = Ledger(
            subject, settings.limits, self._set_aside, last.new if last and settings.continues else ()
        )
        self.pool = Pool(subject, fingerprint, rng)
        self._status = self._resumed(last)
        self.run = self._status.run
        self.run.skipped.update(dict.fromkeys(settings.skip_exceptions, 0))
        self.run.seconds["cpu"] = process.cpu_seconds()
        if not (subject.target.instrument or subject.target.takes_tree):
            self.say("no module is instrumented, so only calls of covfuzz.feature guide the campaign")
        self.earlier_runs = self._status.earlier.runs
        self.ends: float | None = None
        self._started = self._saved = self._culled = time.monotonic()
        self._own_cpu = time.process_time()

    def _resumed(self, last: Status | None) -> Status:
        target = self._subject.target
        status = Status(target.name, self._subject.spec, target.compiler())
        if last:
            status.earlier, status.history = last.total, last.history
            status.last_discovery = last.last_discovery
        status.checklists = {title: sorted(items) for title, items in target.checklists().items()}
        if target.generates:
            productions = Odds(self._grammar, target.weights).reachable(self._grammar.start)
            status.checklists[PRODUCTIONS] = sorted(set(map(repr, productions)))
        return status

    def absorb(self, report: Report) -> list[Entry]:
        """Returns the entries that are new to the campaign."""
        self.run.add(report.tally)
        for notice in report.notices:
            self.note_restart(notice)
        for file, cause in report.unreadable.items():
            self._set_aside(file, cause) if file in self.pool.stored else self.say(f"skipped {cause}")
            self.pool.stored.discard(file)
        for file, outcome in report.replayed.items():
            self._note_replay(file, outcome)
        if report.failures or report.triaged:
            self._work.require_room()
        for failure in report.failures:
            self._add_failure(failure)
        for data, message in report.harness_errors:
            self._work.save_harness_error(self._grammar.print(decode(self._grammar.start, data)), message)
        for triaged in report.triaged:
            self.run.events["reduced"] += triaged.reduced
            self.run.events["confirmed"] += triaged.confirmed
            self.ledger.update(triaged)
        new = []
        for entry in report.entries:
            if self.pool.is_new(entry):
                stored = len(self.pool.stored)
                self._note_productions(self.pool.add(entry))
                new.append(entry)
                if len(self.pool.stored) > stored:
                    self._discovered("kept")
        for entry in report.smaller:
            self.pool.add(entry)
            self.run.events["shrunk"] += 1
        return new

    def _note_replay(self, file: Path, outcome: Outcome) -> None:
        if outcome.passes:
            self.pool.note_passed(file)
        if file in self._seeds:
            self._seeds[file] = outcome.status
            if outcome.passes and outcome.message:
                self.say(f"{file}: {outcome.status}: {outcome.summary}")
            target = self._subject.target
            is_stuck = not (target.generates or self.pool.stored or self._subject.committed)
            # A parser's own errors are worth fuzzing from. A graph that a compiler cannot even load is not.
            if is_stuck and target.takes_tree and set(self._seeds.values()) == {"rejected"}:
                raise UsageError(f"every seed is rejected, so there is nothing to mutate: {outcome.summary}")

    def _add_failure(self, failure: Failure) -> None:
        text = f"{failure.finding.summary}\n{failure.finding.details}"
        patterns = [pattern for pattern in self._settings.skip_exceptions if re.search(pattern, text)]
        self.run.skipped.update(patterns)
        if not patterns and (tree := self.ledger.add(failure)):
            self._note_productions(tree)
            self._discovered("found")

    def _discovered(self, event: str) -> None:
        self.run.events[event] += 1
        self._status.last_discovery = time.time()

    def _note_productions(self, program: Node) -> None:
        tree = None if program.production is EDITED else self._grammar.derivation(program)
        used = {node.production for node in tree.walk()} if tree else set()
        self.run.ticks[PRODUCTIONS] += Counter(map(repr, used))

    def note_restart(self, notice: str) -> None:
        self.run.events["restarts"] += 1
        self.say(notice)

    def _set_aside(self, path: Path, cause: str) -> Path:
        place = self._work.set_aside(path) if path.exists() else path
        self.say(f"{cause}: {f'set aside as {place}' if place != path else 'skipped'}")
        return place

    def say(self, notice: str) -> None:
        """The log has every one. The terminal has each once."""
        self._work.log(notice)
        if notice not in self._said:
            self._said.add(notice)
            self._notices.append(notice)

    def take_notices(self) -> list[str]:
        notices, self._notices = self._notices, []
        return notices

    def status(self, jobs: int) -> Status:
        status, own_cpu = self._status, time.process_time()
        for part in ("cpu", "own", "supervisor"):
            self.run.seconds[part] += own_cpu - self._own_cpu
        self._own_cpu = own_cpu
        self.run.seconds["wall"] = time.monotonic() - self._started
        status.features, status.corpus = self.pool.features, len(self.pool.stored)
        status.findings, status.new = len(self.ledger.records), [r.id for r in self.ledger.new_records]
        status.unreduced = sum(not record.reduced for record in self.ledger.records.values())
        status.jobs, status.updated, status.ends = jobs, time.time(), self.ends
        return status

    def keep_up(self, jobs: int) -> None:
        now = time.monotonic()
        if now - self._culled > _CULL_SECONDS and jobs:
            self._culled = now
            self.run.events["culled"] += self.pool.cull()
            self.pool.save_cache()
        if now - self._saved > (_SAVE_SECONDS if jobs or self._status.jobs else _IDLE_SAVE_SECONDS):
            self._saved = now
            self._work.require_room()
            self._save(jobs)

    def close(self) -> None:
        self.ends = None
        self._save(0)
        self.pool.save_cache()

    def _save(self, jobs: int) -> None:
        self.ledger.save_counts()
        self.status(jobs).sample()
        self._status.save(self._work.status_file)

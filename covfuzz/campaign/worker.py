"""One job of a campaign: libFuzzer's loop, with an executor of its own."""

import os
import random
import time
import traceback
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from covfuzz import feedback
from covfuzz.campaign import libfuzzer
from covfuzz.campaign.breeder import Breeder
from covfuzz.campaign.line import Line
from covfuzz.campaign.messages import Failure, Settings, Start
from covfuzz.campaign.parents import NOTHING, Parent, Parents
from covfuzz.campaign.rarity import Rarity
from covfuzz.errors import UsageError
from covfuzz.execution.executor import Executor, Ran, Slots
from covfuzz.grammar import decode, encode
from covfuzz.grammar.codec import TooDeep
from covfuzz.store.corpus import read_program
from covfuzz.store.feature_cache import Entry
from covfuzz.target import Deferred, Outcome

_BURST_SECONDS = 0.03
_FIRST_BURST, _LONGEST_BURST, _RUNS_PER_LONGER_BURST = 32, 192, 64
"""Bursts grow, since a young campaign gains more from changing parents than from fewer round trips."""
_REPLAY_SECONDS = 0.25
_LONGEST_BATCH_WAIT = 20.0
_MOST_REMEMBERED = 200_000
_ATTEMPTS = 8
_OVERHEAD_SECONDS, _MOST_COST = 0.00005, 20
_COST_RANGE = 3.0
"""A cheap parent gets up to this many times the mutants of a usual one, and a costly one that share."""


@dataclass(slots=True)
class _Program:
    data: bytes
    file: Path | None = None
    parent: Parent | None = None
    recipe: Any = None
    seconds: float = 0.0
    """To breed it."""


class Worker:
    def __init__(self, executor: Executor, line: Line, settings: Settings, start: Start) -> None:
        self._executor, self._line, self._settings, self._runs_left = executor, line, settings, start.runs
        self._target = executor.target
        feedback.is_blind = settings.blind
        self._rng = random.Random(f"{settings.seed} {start.name}")
        self._breeder = Breeder(self._target, self._rng, libfuzzer.mutate_bytes, settings.blind)
        self._parents = Parents(len(feedback.counters), self._rng)
        self._rarity = Rarity(len(feedback.counters))
        self._files: deque[Path] = deque()
        self._donor = b""
        self._runs = 0
        self._tried: set[int] = set()
        self._batch: list[tuple[_Program, Ran]] = []
        self._in_batch = np.zeros(len(feedback.counters), bool)
        self._batch_started = 0.0
        self._usual_seconds = _REPLAY_SECONDS
        for data in start.seeds:
            self._parents.add_seed(data)
        for entry in start.entries:
            self._parents.add(entry)

    def fuzz(self) -> NoReturn:
        seed = self._rng.getrandbits(31)
        libfuzzer.fuzz(self._step, self._parents.slots, seed, self._settings.libfuzzer_flags)

    def _step(self, number: int | None, donor: int | None) -> tuple[int, Slots]:
        if self._parents.to_show:
            return self._parents.to_show.popleft()
        if self._line.is_due() and not self._files:
            self._sync()
        if self._line.is_stopped() or self._runs_left == 0 or (self._line.is_retiring and not self._files):
            self._leave()
        if self._files:
            self._replay()
            return 0, NOTHING
        self._donor = self._parents.get(donor).data or self._donor
        programs = self._breed(self._parents.best_beside(number))
        runs = self._run(programs, exploring=True)
        if self._parents.to_show:
            # libFuzzer keeps the number under which it first sees a feature.
            return self._parents.to_show.popleft()
        # Mutants of a failing program would mostly fail the same way, so its parent gets no credit.
        sample = runs[-1].features if runs and _may_pass(runs[-1]) else NOTHING
        return 0, self._parents.known_to_libfuzzer(sample)

    def _count_for(self, seconds: float, most: int) -> int:
        return min(int(seconds / self._usual_seconds) + 1, most, self._runs_left or most)

    def _replay(self) -> None:
        started, programs = time.monotonic(), []
        for _ in range(self._count_for(_BURST_SECONDS, min(_FIRST_BURST, len(self._files)))):
            file = self._files.popleft()
            try:
                data = encode(self._target.language.start, read_program(self._target, file))
                programs.append(_Program(data, file))
            except UsageError as error:
                self._line.report.unreadable[file] = str(error)
        self._run(programs, exploring=False)
        self._line.report.tally.events["replayed"] += len(programs)
        self._line.report.tally.seconds["replay"] += time.monotonic() - started
        if not self._files:
            self._line.hurry()

    def _breed(self, parent: Parent) -> list[_Program]:
        cheapness = self._usual_seconds / parent.seconds if parent.seconds else 1.0
        share = min(max(cheapness, 1 / _COST_RANGE), _COST_RANGE)
        most = min(_FIRST_BURST + self._runs // _RUNS_PER_LONGER_BURST, _LONGEST_BURST)
        count = int(self._count_for(_BURST_SECONDS, most) * share + self._rng.random())
        bred = (self._offspring(parent) for _ in range(min(count, self._runs_left or count)))
        return [program for program in bred if program]

    def _offspring(self, parent: Parent) -> _Program | None:
        start, program, started = self._target.language.start, None, time.perf_counter()
        for _ in range(_ATTEMPTS):
            tree, recipe = self._breeder.breed(parent.data, self._donor)
            try:
                tree = self._target.make_valid(tree, quickly=True)
                program = _Program(encode(start, tree), None, parent, recipe, time.perf_counter() - started)
            except TooDeep:
                continue
            except Exception:
                self._line.add_harness_error(encode(start, tree), traceback.format_exc())
                self._runs_left = self._runs_left and self._runs_left - 1
                return None
            if self._is_first_time(program.data):
                break
        return program

    def _is_first_time(self, key: bytes) -> bool:
        if len(self._tried) > _MOST_REMEMBERED:
            self._tried.clear()
        count = len(self._tried)
        self._tried.add(hash(key))
        return len(self._tried) > count

    def _run(self, programs: list[_Program], exploring: bool) -> list[Ran]:
        programs = programs[: self._runs_left]
        runs = self._executor.run_all([program.data for program in programs], exploring)
        self._runs_left = self._runs_left and self._runs_left - len(runs)
        self._runs += len(runs)
        ticks = self._line.report.tally.ticks
        for program, ran in zip(programs, runs, strict=True):
            # A ratio, so that one hang does not outweigh a thousand quick runs.
            self._usual_seconds *= ((ran.seconds or self._usual_seconds) / self._usual_seconds) ** 0.1
            for checklist, item in ran.ticks:
                ticks[checklist][item] += 1
            self._parents.count_hits(ran.features)
            new = self._parents.new_among(ran.features)
            count = len(new) and int(np.count_nonzero(~self._in_batch[new])) * _may_pass(ran)
            if isinstance(ran.result, Outcome):
                self._settle(program, ran, ran.result, len(new) > 0)
            else:
                self._defer(program, ran, ran.result, count > 0)
            if exploring:
                # A mutant would be rare for its parent's sake.
                is_fresh = program.recipe.way == "generate" and _may_pass(ran)
                is_rare = is_fresh and self._rarity.count(ran.features)
                self._breeder.learn(program.recipe, count, program.seconds + self._cost(ran), is_rare)
        return runs

    def _cost(self, ran: Ran) -> float:
        """With the hand-over. One hang must not count against its ingredients for good."""
        return _OVERHEAD_SECONDS + min(ran.seconds, _MOST_COST * self._usual_seconds)

    def _defer(self, program: _Program, ran: Ran, deferred: Deferred, is_new: bool) -> None:
        if self._is_first_time(deferred.key) or is_new or program.file:
            if not self._batch:
                self._batch_started = time.monotonic()
            self._batch.append((program, ran))
            self._in_batch[ran.features] = True
            if len(self._batch) >= self._target.batch_size:
                self._line.hurry()
        else:
            self._line.report.tally.outcomes["repeat"] += 1

    def _finish_batch(self) -> None:
        batch, self._batch = self._batch, []
        works = [ran.result.work for _, ran in batch if isinstance(ran.result, Deferred)]
        self._line.report.tally.events["batched"] += len(works)
        for (program, ran), outcome in zip(batch, self._executor.finish(works), strict=True):
            features = np.union1d(ran.features, np.fromiter(outcome.reached, np.intp))
            self._settle(
                program, ran._replace(features=features), outcome, len(self._parents.new_among(features)) > 0
            )
        self._in_batch[:] = False

    def _settle(self, program: _Program, ran: Ran, outcome: Outcome, is_new: bool) -> None:
        report, parent = self._line.report, program.parent
        if program.file:
            report.replayed[program.file] = outcome
        is_smaller = outcome.status == "ok" and parent and parent.is_outdone_by(ran.data, ran.features)
        if parent and (is_new or is_smaller or not outcome.passes) and self._is_half_repaired(program.data):
            outcome, is_new, is_smaller = Outcome("rejected"), False, False
        if outcome.status == "harness-error":
            self._line.add_harness_error(ran.data, outcome.message)
            return
        report.tally.outcomes[outcome.status] += 1
        if outcome.finding:
            self._line.add_failure(Failure(ran.data, outcome.finding))
        elif is_new:
            self._parents.add(entry := Entry(ran.data, ran.features, ran.seconds))
            report.entries.append(entry)
        elif parent and is_smaller:
            parent.data, parent.seconds = ran.data, ran.seconds
            report.smaller.append(Entry(ran.data, ran.features, ran.seconds))

    def _is_half_repaired(self, data: bytes) -> bool:
        if not self._target.quick_repair:
            return False
        start = self._target.language.start
        try:
            return encode(start, self._target.make_valid(decode(start, data))) != data
        except Exception:
            self._line.add_harness_error(data, traceback.format_exc())
            return True

    def _sync(self) -> None:
        orders = self._line.exchange(appetite=self._count_for(_REPLAY_SECONDS, 1000))
        self._files += orders.files
        for entry in orders.entries:
            self._parents.add(entry)
        waited = time.monotonic() - self._batch_started
        if self._batch and (len(self._batch) >= self._target.batch_size or waited > _LONGEST_BATCH_WAIT):
            self._finish_batch()
            self._line.hurry()

    def _leave(self) -> NoReturn:
        if self._batch:
            # What is known already must not wait for a batch that a signal may cut short.
            self._line.exchange(takes_tasks=False)
            self._finish_batch()
        self._executor.stop()
        self._line.exchange(is_done=self._runs_left == 0)
        os._exit(0)


def _may_pass(ran: Ran) -> bool:
    return isinstance(ran.result, Deferred) or ran.result.passes

"""From the arguments of `fuzz` to the targets of a campaign."""

import inspect
import pkgutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from covfuzz.campaign.messages import Subject
from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen
from covfuzz.errors import UsageError
from covfuzz.report.terminal import say
from covfuzz.store.corpus import check_seed, program_files
from covfuzz.store.regressions import known_bugs
from covfuzz.target import Target
from covfuzz.targets import BUILT_IN, flag


def subjects(
    chosen: Chosen,
    seeds: Sequence[Path],
    work: Path,
    corpus: Path | None,
    no_seeds: bool,
    only_seeds: bool,
) -> list[Subject]:
    members = _members(chosen)
    files = _seed_files(members, seeds)
    found = []
    for member, taken in zip(members, files, strict=True):
        committed = member.committed(corpus)
        for taker, given in member.by_target(taken) or [(member, [])]:
            target = taker.target
            for notice in target.language.notices:
                say(notice, aside=True)
            own = [path for path in given if _is_usable(target, path, is_named=path in seeds)]
            target.generates &= not only_seeds
            # A stand-in has no committed corpus, and the user's seeds alone are what --only-seeds asks for.
            is_alone = no_seeds or taker is not member or (only_seeds and own)
            subject = Subject(
                target,
                taker.work(work),
                member.spec,
                member.options,
                own,
                [] if is_alone else committed.files(),
                known_bugs(committed.shipped, committed.folder),
            )
            if only_seeds and not (own or subject.committed or subject.work.corpus.files()):
                raise UsageError(f"{member.spec} has no seeds to mutate: name some files after the target")
            found.append(subject)
    if len({subject.target.name for subject in found}) < len(found):
        raise UsageError(f"two targets of {chosen.spec} have one name, and would share a folder: rename one")
    return found


def _is_usable(target: Target, seed: Path, is_named: bool) -> bool:
    """One odd file in a folder of seeds does not stop the campaign."""
    try:
        if problem := check_seed(target, seed):
            say(f"Using a seed as text, since it does not parse: {problem}", aside=True)
    except UsageError as error:
        if is_named or target.takes_tree:
            raise
        say(f"Leaving out a seed: {error}", aside=True)
        return False
    return True


def _members(chosen: Chosen) -> list[Chosen]:
    """Each gets the options that it takes. A group does without its members that cannot run here."""
    names = common.target_names(chosen.spec)
    if len(names) <= 1:
        members = [replace(chosen, spec=names[0])] if names and names != [chosen.spec] else [chosen]
        members[0].target.compiler()
        return members
    members = []
    for name in names:
        try:
            member = Chosen(name, _taken(name, chosen.options))
            member.target.compiler()
            members.append(member)
        except UsageError as error:
            if name in chosen.spec.replace(",", " ").split():
                raise
            say(f"Leaving out {name}: {error}", aside=True)
    if not members:
        raise UsageError(f"no target of {chosen.spec} can run here: see `covfuzz targets`")
    for option in chosen.options.keys() - {key for member in members for key in member.options}:
        raise UsageError(f"no target of {chosen.spec} takes {flag(option)}")
    return members


def _taken(name: str, options: dict[str, Any]) -> dict[str, Any]:
    if name not in BUILT_IN or not options:
        return {}
    parameters = inspect.signature(pkgutil.resolve_name(BUILT_IN[name])).parameters
    return {option: value for option, value in options.items() if option in parameters}


def _seed_files(members: list[Chosen], seeds: Sequence[Path]) -> list[list[Path]]:
    """Among several targets, a file goes to those that know its extension."""
    if len(members) == 1:
        return [program_files(members[0].target, seeds)]
    files: list[list[Path]] = [[] for _ in members]
    for seed in seeds:
        if not seed.exists():
            raise UsageError(f"{seed}: no such file or folder")
        inside = sorted(seed.rglob("*")) if seed.is_dir() else [seed]
        before = sum(map(len, files))
        for member, taken in zip(members, files, strict=True):
            taken += [
                path
                for path in inside
                if path.suffix[1:] in (member.target.extension, *member.target.own_files)
            ]
        if sum(map(len, files)) == before:
            raise UsageError(f"{seed}: none of the targets takes such files")
    return files

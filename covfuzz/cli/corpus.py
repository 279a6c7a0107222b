"""The commands that work on a whole corpus: `cmin` and `coverage`."""

from contextlib import suppress
from pathlib import Path

import click

from covfuzz.cli import common
from covfuzz.cli.chosen import Chosen, readable, target_command
from covfuzz.errors import UsageError


@target_command()
@click.option(
    "--limit", type=click.IntRange(1), help="Keep at most this many entries, even if coverage is lost."
)
@common.from_option
@common.timeout_option
@common.memory_option
@common.work_option
@common.corpus_option
def cmin(
    chosen: Chosen,
    limit: int | None,
    others: tuple[Path, ...],
    timeout: float | None,
    memory: int,
    work: Path,
    corpus: Path | None,
) -> None:
    """Merge the work corpus into the committed one: fewest and smallest entries, same coverage."""
    from covfuzz.campaign.minimize import cover, measure, union
    from covfuzz.execution.instrument import instrument
    from covfuzz.report.terminal import say
    from covfuzz.targets import DEFINING_OPTIONS

    committed = chosen.committed(corpus)
    old = committed.files()
    for other in others:
        if not chosen.work(other).corpus.files():
            raise UsageError(f"{other} has no corpus of {chosen.target.name}: give the work folder itself")
    by_content: dict[bytes, Path] = {}
    for path in [*(path for root in (*others, work) for path in chosen.work(root).corpus.files()), *old]:
        # A running campaign may cull it at any time.
        with suppress(FileNotFoundError):
            by_content[path.read_bytes()] = path
    files = {path: content for content, path in by_content.items()}
    if not files:
        raise UsageError(f"no corpus in {work} or {committed.folder}: run `covfuzz fuzz {chosen.spec}` first")
    instrument(chosen.target)
    with chosen.executor(timeout, memory) as executor:
        reached = measure(executor, readable(chosen.target, list(files), "Measuring"))
    if not any(reached.values()):
        raise UsageError(
            f"{chosen.spec} reports no features, so nothing tells entries apart: set its `instrument`"
        )
    chosen_files = cover(reached, {path: len(content) for path, content in files.items()}, limit)
    # New entries first, so that an interruption loses no coverage.
    kept = {path if path in old else committed.add(files[path].decode()) for path in chosen_files}
    is_narrowed = chosen.options.keys() - set(DEFINING_OPTIONS)
    for path in old:
        if path not in reached and path in files:
            say(f"{path} fails here, and was left alone", aside=True)
        elif path not in kept and path.parent == committed.folder and not is_narrowed:
            # Under a target's options, an entry may only seem to add nothing.
            path.unlink()
    features = union(reached[path] for path in chosen_files).bit_count()
    total = union(reached.values()).bit_count()
    say(f"{committed.folder}: {len(kept)} of {len(files)} entries, with {features:,} of {total:,} features")


@target_command()
@click.option(
    "--data-file", type=common.PATH, help="Where coverage.py's data goes. By default, the work folder."
)
@click.option(
    "--html",
    type=common.PATH,
    metavar="DIR",
    help="Where its pages go. By default, the report links to them.",
)
@common.work_option
def coverage(chosen: Chosen, data_file: Path | None, html: Path | None, work: Path) -> None:
    """Replay the work folder's corpus and findings under coverage.py, with branches and imports."""
    from covfuzz.report.coverage import replay_under_coverage, summarize
    from covfuzz.report.terminal import say
    from covfuzz.store.files import visible

    target, folder = chosen.target, chosen.work(work)
    target.compiler()
    files = folder.corpus.files()
    for name in ("original", "input"):
        files += visible(folder.path / "findings", f"*/{name}.{target.extension}")
    if not files:
        raise UsageError(f"no corpus in {folder.path}: run `covfuzz fuzz {chosen.spec}` first")
    data_file = data_file or folder.path / "coverage.sqlite"
    measured = replay_under_coverage(target, readable(target, files, "Replaying"), data_file)
    pages = html or folder.coverage_pages
    table = summarize(measured, target, folder, pages)
    say(f"{table}\nReplayed {len(files):,} programs. The data is in {data_file}")
    say(f"The pages start at {pages / 'index.html'}")

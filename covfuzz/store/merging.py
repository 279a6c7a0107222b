"""Takes in the findings of another work folder."""

from collections import Counter, defaultdict

from covfuzz.store.files import visible
from covfuzz.store.record import Record
from covfuzz.store.work import OnDamage, WorkFolder


def merge_findings(work: WorkFolder, other: WorkFolder, on_damage: OnDamage) -> Counter[str]:
    """How many were `added` and `merged`. The other folder is only read, and a second merge adds nothing."""
    by_signature: defaultdict[str, list[Record]] = defaultdict(list)
    for record in work.records(on_damage):
        by_signature[record.finding.signature].append(record)
    counts: Counter[str] = Counter()
    for record in other.records(on_damage):
        siblings, origin = by_signature[record.finding.signature], f"{other.path.resolve()}:{record.id}"
        hits, record.hits, record.hits_from = record.hits, 0, {}
        twin = next((own for own in siblings if record.id in (own.id, *own.merged)), None)
        keeper = next((own for own in siblings if own.subsumes(record)), None)
        if not keeper and twin and not record.subsumes(twin):
            keeper = twin
        duplicates = [] if keeper else [own for own in siblings if record.subsumes(own)]
        counts["merged" if keeper or duplicates else "added"] += 1
        if keeper:
            keeper.absorb(record)
            files = {}
        else:
            keeper = record
            paths = visible(other.folder(record))
            files = {
                path.name: path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()
            }
            del files["finding.json"]
            for duplicate in duplicates:
                keeper.absorb(duplicate)
                siblings.remove(duplicate)
            siblings.append(keeper)
        keeper.hits += hits - keeper.hits_from.get(origin, 0)
        keeper.hits_from[origin] = hits
        work.save(keeper, files)
        for duplicate in duplicates:
            if duplicate.id != keeper.id:
                work.remove(duplicate)
    return counts

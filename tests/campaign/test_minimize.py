from hypothesis import given
from hypothesis import strategies as st

from covfuzz.campaign.minimize import cover, union


@given(st.lists(st.integers(0, 1 << 12), max_size=12))
def test_the_cover_is_whole_and_has_nothing_to_spare(tmp_path_factory, sets):
    folder = tmp_path_factory.mktemp("cover")
    reached = {folder / str(number): bits for number, bits in enumerate(sets)}
    chosen = cover(reached, dict.fromkeys(reached, 1))
    assert union(map(reached.get, chosen)) == union(sets)
    for path in chosen:
        assert union(reached[other] for other in chosen if other != path) != union(sets)


def test_of_equal_entries_the_smaller_stays(tmp_path):
    sizes = {tmp_path / "a": 4, tmp_path / "b": 1}
    assert cover(dict.fromkeys(sizes, 3), sizes) == [tmp_path / "b"]

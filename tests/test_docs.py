from dataclasses import fields
from pathlib import Path

import covfuzz

PAGE = Path(__file__).parents[1] / "docs" / "targets.md"


def test_every_field_of_a_target_is_described():
    table = PAGE.read_text().partition("## Fields of `Target`")[2]
    assert [field.name for field in fields(covfuzz.Target) if f"`{field.name}`" not in table] == []

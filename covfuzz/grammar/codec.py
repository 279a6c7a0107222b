"""Bytes to trees and back.

Any bytes decode. Every choice takes a byte and missing bytes choose the shortest completion, so a tree's
size is bounded by the length of its bytes.
"""

from typing import Any

from covfuzz.grammar.rules import Repeat, Rule, Slot
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import MAX_DEPTH, Node, minimal
from covfuzz.grammar.verbatim import EDITED, SAVED, verbatim

_MORE = 255
"""A byte of this value adds to the next, so that a number has no upper limit."""
_MARKS = {SAVED: b"\xff\xfe\xff\xfdsaved", EDITED: b"\xff\xfe\xff\xfdedited"}
"""What starts the bytes of a verbatim program."""


class TooDeep(Exception):
    """The tree nests beyond `MAX_DEPTH`."""


def decode(slot: Slot, data: bytes) -> Any:
    for origin, mark in _MARKS.items():
        if data.startswith(mark):
            return verbatim(data[len(mark) :].decode(errors="replace"), origin)
    position, end = 0, len(data)

    def number() -> int:
        nonlocal position
        total = 0
        while position < end:
            byte = data[position]
            position += 1
            total += byte
            if byte != _MORE:
                break
        return total

    def read(slot: Any, depth: int) -> Any:
        nonlocal position
        kind = type(slot)
        if kind is Rule:
            productions = slot.productions
            if depth >= MAX_DEPTH:
                return minimal(slot)
            if len(productions) == 1:
                production = productions[0]
            elif position < end:
                production = productions[number() % len(productions)]
            else:
                return minimal(slot)
            return Node(production, [read(child, depth + 1) for child in production.slots])
        if kind is Repeat:
            items = [read(slot.item, depth) for _ in range(slot.low)]
            while len(items) < slot.high and number() & 1:
                items.append(read(slot.item, depth))
            return items
        length = number()
        raw = data[position : position + length]
        position += length
        text = raw.decode(errors="replace")
        if slot.accepts(text):
            return text
        choices = iter(raw)
        return slot.sample(lambda bound: next(choices, 0) % bound)

    return read(slot, 0)


def encode(slot: Slot, value: Any) -> bytes:
    if type(value) is Node and value.production in _MARKS:
        return _MARKS[value.production] + str(value.children[0]).encode()
    data = bytearray()

    def number(total: int) -> None:
        while total >= _MORE:
            data.append(_MORE)
            total -= _MORE
        data.append(total)

    def write(slot: Any, value: Any, depth: int) -> None:
        kind = type(slot)
        if kind is Rule:
            if depth >= MAX_DEPTH:
                if value != minimal(slot):
                    raise TooDeep
                return
            if len(slot.productions) > 1:
                number(slot.index[value.production])
            for child_slot, child in zip(value.production.slots, value.children, strict=True):
                write(child_slot, child, depth + 1)
        elif kind is Terminal:
            raw = value.encode()
            number(len(raw))
            data.extend(raw)
        else:
            for count, item in enumerate(value):
                if count >= slot.low:
                    data.append(1)
                write(slot.item, item, depth)
            if len(value) < slot.high:
                data.append(0)

    write(slot, value, 0)
    return bytes(data)

"""Bytes to trees and back.

Any bytes decode. Every choice takes a byte and missing bytes choose the shortest completion, so a tree's
size is bounded by the length of its bytes.
"""

from collections.abc import Callable
from io import BytesIO
from typing import Any

from covfuzz.grammar.rules import Production, Repeat, Rule, Slot
from covfuzz.grammar.specialising import Lazy, returning_node, specialised, unpacking
from covfuzz.grammar.terminal import Terminal
from covfuzz.grammar.tree import MAX_DEPTH, Node, minimal
from covfuzz.grammar.verbatim import EDITED, SAVED, verbatim

_MORE = 255
"""A byte of this value adds to the next, so that a number has no upper limit."""
_MARK = b"\xff\xfe\xff\xfd"
_MARKS = {SAVED: _MARK + b"saved", EDITED: _MARK + b"edited"}
"""What starts the bytes of a verbatim program."""
_VALUES = {b"": 0} | {bytes([value]): value for value in range(256)}
_MOST_REMEMBERED_BYTES = 1 << 22

_Read = Callable[[int], bytes]


class TooDeep(Exception):
    """The tree nests beyond `MAX_DEPTH`."""


def decode(slot: Slot, data: bytes) -> Any:
    if data.startswith(_MARK):
        for origin, mark in _MARKS.items():
            if data.startswith(mark):
                return verbatim(data[len(mark) :].decode(errors="replace"), origin)
    return _readers[_holders[slot]](BytesIO(data).read, -1).children[0]


def encode(slot: Slot, value: Any) -> bytes:
    if type(value) is Node and value.production in _MARKS:
        return _MARKS[value.production] + str(value.children[0]).encode()
    data = bytearray()
    _writers[_holders[slot]]([value], data, -1)
    return bytes(data)


def _number(total: int) -> bytes:
    return bytes([_MORE]) * (total // _MORE) + bytes([total % _MORE])


def _rest_of_number(read: _Read) -> int:
    total = byte = _MORE
    while byte == _MORE:
        total += (byte := _VALUES[read(1)])
    return total


class _Tokens(dict[bytes, str]):
    """A terminal's texts by their bytes. Bytes that are none of its texts choose one."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._size = terminal, 0

    def __missing__(self, raw: bytes) -> str:
        text = raw.decode(errors="replace")
        if not self._terminal.matches(text):
            choices = iter(raw)
            text = self._terminal.sample(lambda bound: next(choices, 0) % bound)
        if self._size > _MOST_REMEMBERED_BYTES and len(self) > 8:
            self.clear()
            self._size = 0
        self._size += len(raw) + 200
        self[raw] = text
        return text


def _choices(rule: Rule) -> Lazy:
    """By a choice's first byte, the function that reads on."""
    productions = rule.productions

    def reader(byte: bytes) -> Any:
        if not byte:
            return lambda read, depth: minimal(rule)
        if byte[0] < _MORE:
            return _readers[productions[byte[0] % len(productions)]]
        return lambda read, depth: _readers[productions[_rest_of_number(read) % len(productions)]](
            read, depth
        )

    return Lazy(reader)


def _reader(production: Production) -> Any:
    constants = {"new": object.__new__, "Node": Node, "production": production, "kind": production.kind}
    body = ["depth += 1"]
    for number, slot in enumerate(production.slots):
        item = slot.item if isinstance(slot, Repeat) else slot
        if isinstance(item, Terminal):
            constants |= {f"s{number}": _tokens[item], "values": _VALUES, "rest": _rest_of_number}
            value = f"s{number}[read(size if (size := values[read(1)]) < {_MORE} else rest(read))]"
        else:
            is_choice = len(item.productions) > 1
            constants |= {f"r{number}": item, "minimal": minimal}
            constants[f"s{number}"] = _choosers[item] if is_choice else _readers
            key = "read(1)" if is_choice else f"r{number}.shortest"
            value = f"s{number}[{key}](read, depth) if depth < {MAX_DEPTH} else minimal(r{number})"
        if isinstance(slot, Repeat):
            constants |= {"values": _VALUES, f"low{number}": slot.low, f"high{number}": slot.high}
            count = f"len(c{number})"
            is_wanted = f"{count} < low{number} or " * bool(slot.low)
            body += [f"c{number} = []", f"while {is_wanted}{count} < high{number} and values[read(1)] & 1:"]
            body += [f" c{number}.append({value})"]
        else:
            body += [f"c{number} = {value}"]
    return specialised("read, depth", body + returning_node(len(production.slots)), constants)


def _require_minimal(rule: Rule, node: Node) -> None:
    if node != minimal(rule):
        raise TooDeep


def _writer(production: Production) -> Any:
    constants: dict[str, Any] = {"writers": _writers}
    body = ["depth += 1", *unpacking(len(production.slots))]
    for number, slot in enumerate(production.slots):
        item = slot.item if isinstance(slot, Repeat) else slot
        value = "item" if isinstance(slot, Repeat) else f"c{number}"
        if isinstance(item, Terminal):
            constants["numbers"] = _numbers
            lines = [f"raw = {value}.encode()", "data += numbers[len(raw)]", "data += raw"]
        else:
            constants |= {f"r{number}": item, f"s{number}": _indices[item], "require": _require_minimal}
            lines = [
                f"if depth < {MAX_DEPTH}:",
                f" data += s{number}[{value}.production]",
                f" writers[{value}.production]({value}.children, data, depth)",
                f"else: require(r{number}, {value})",
            ]
        if isinstance(slot, Repeat):
            constants |= {f"low{number}": slot.low, f"high{number}": slot.high}
            if slot.low:
                body += [
                    f"for count, item in enumerate(c{number}):",
                    f" if count >= low{number}: data.append(1)",
                ]
            else:
                body += [f"for item in c{number}:", " data.append(1)"]
            body += [*(f" {line}" for line in lines), f"if len(c{number}) < high{number}: data.append(0)"]
        else:
            body += lines
    return specialised("children, data, depth", body, constants)


_holders = Lazy(lambda slot: Production("", "", [slot]))
_readers, _choosers, _tokens = Lazy(_reader), Lazy(_choices), Lazy(_Tokens)
_writers, _numbers = Lazy(_writer), Lazy(_number)
_indices = Lazy(
    lambda rule: {production: _number(n) * (len(rule.index) > 1) for production, n in rule.index.items()}
)

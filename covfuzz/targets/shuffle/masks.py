"""From a pattern and its edits to the lanes of a shuffle mask."""

from collections.abc import Sequence

from covfuzz.grammar import Node
from covfuzz.targets.shuffle.vectors import VectorType

POISON = -1


def shuffle_mask(pattern: Node, edits: Sequence[Node], source: VectorType, length: int) -> list[int]:
    """For each lane of the result, its place among the lanes of both operands, or `POISON`."""
    mask = _expand(pattern, source.lanes, length, source.element.bits)
    return _edited(mask, edits, 2 * source.lanes)


def select_mask(digits: str, edits: Sequence[Node], length: int) -> list[int]:
    """For each lane 1, 0 or `POISON`."""
    return _edited(_bits(digits, length), edits, 2)


def hex_bytes(digits: str) -> bytes:
    return bytes.fromhex(digits[2:] + "0" * (len(digits) % 2))


def _bits(digits: str, length: int) -> list[int]:
    """The bits of a hexadecimal number from the lowest on, repeated as needed."""
    value, period = int(digits, 16), 4 * (len(digits) - 2)
    return [value >> lane % period & 1 for lane in range(length)]


def _factor(node: Node) -> int:
    return int(node.kind[1:])


def _expand(pattern: Node, count: int, length: int, bits: int) -> list[int]:
    """`length` places in two operands, each of `count` lanes of `bits`."""
    match pattern:
        case Node("commuted", [inner]):
            places = [place + count for place in _expand(inner, count, length, bits)]
        case Node("single", [inner]):
            places = [place % count for place in _expand(inner, count, length, bits)]
        case Node("wide", [factor, inner]):
            width = _factor(factor) if count % _factor(factor) == 0 else 1
            wide = _expand(inner, count // width, -(-length // width), bits * width)
            places = [wide[lane // width] * width + lane % width for lane in range(length)]
        case Node("grouped", [group, inner]):
            size = int(group.kind.removeprefix("per")) // bits
            if not 1 < size < count:
                return _expand(inner, count, length, bits)
            local = [place // size * count + place % size for place in _expand(inner, size, size, bits)]
            places = [local[lane % size] + (lane - lane % size) % count for lane in range(length)]
        case _:
            places = list(_basic(pattern, count, length))
    return [place % (2 * count) for place in places]


def _basic(pattern: Node, count: int, length: int) -> Sequence[int]:
    lanes = range(length)
    match pattern:
        case Node("identity"):
            return lanes
        case Node("splat", [place]):
            return [int(place)] * length
        case Node("blend", [digits]):
            return [lane % count + count * bit for lane, bit in enumerate(_bits(digits, length))]
        case Node("rotate", [amount]):
            return [(lane + int(amount)) % count for lane in lanes]
        case Node("shift", [amount]):
            return [lane + int(amount) for lane in lanes]
        case Node("part", [number]):
            return [lane + int(number) * length for lane in lanes]
        case Node("reverse"):
            return [max(count, length) - 1 - lane for lane in lanes]
        case Node("unpack_low" | "unpack_high" as kind):
            first = count // 2 if kind == "unpack_high" else 0
            return [first + lane // 2 + lane % 2 * count for lane in lanes]
        case Node("interleave", [factor]):
            ways = _factor(factor)
            return [lane % ways * (2 * count // ways) + lane // ways for lane in lanes]
        case Node("stride", [factor, first]):
            return [lane * _factor(factor) + int(first) % _factor(factor) for lane in lanes]
        case Node("repeat", [factor]):
            return [lane // _factor(factor) for lane in lanes]
        case Node("spread", [factor]):
            gap = _factor(factor)
            return [count + lane % count if lane % gap else lane // gap for lane in lanes]
        case Node("graft", [size, place]):
            start = int(place) % length
            return [count + lane - start if 0 <= lane - start < int(size) else lane for lane in lanes]
    listed = hex_bytes(pattern.children[0]) if pattern.kind == "scatter" else pattern.children[0]
    return [int(listed[lane % len(listed)]) + lane - lane % len(listed) for lane in lanes]


def _edited(mask: list[int], edits: Sequence[Node], bound: int) -> list[int]:
    length = len(mask)
    for edit in edits:
        match edit:
            case Node("set_lane", [lane, place]):
                mask[int(lane) % length] = int(place) % bound
            case Node("swap_lanes", [first, second]):
                left, right = int(first) % length, int(second) % length
                mask[left], mask[right] = mask[right], mask[left]
            case Node("poison_where", [digits]):
                mask = [POISON if bit else old for old, bit in zip(mask, _bits(digits, length), strict=True)]
            case Node(kind, [first, *run]):
                start = int(first) % length
                stop = length if kind == "poison_rest" else start + (int(run[0]) if run else 1)
                mask = [POISON if start <= lane < stop else old for lane, old in enumerate(mask)]
    return mask

"""Types expressions from the top down, so that every tree has a meaning."""

from typing import NamedTuple

from covfuzz.grammar import Node
from covfuzz.targets.opencl.language import conversions, floats, operations
from covfuzz.targets.opencl.language.data import Data
from covfuzz.targets.opencl.language.grid import Grid
from covfuzz.targets.opencl.language.ir import Apply, Call, Constant, Expression, Identity, Place, Variable
from covfuzz.targets.opencl.language.operations import OPERATIONS, nearest_in
from covfuzz.targets.opencl.types import ELEMENTS, UINT, Type, integer


class Typed(NamedTuple):
    node: Node
    type: Type
    """What it has before any implicit cast."""
    wanted: Type


def read_type(node: Node) -> Type:
    element, width = node.children
    return Type(ELEMENTS[element.kind], read_width(width[0]) if width else 1)


def read_width(node: Node) -> int:
    return int(node.kind[1:])


def read_lanes(token: str) -> list[int]:
    return [int(digit, 16) for digit in token[1:]]


class Expressions:
    def __init__(self, grid: Grid, data: Data) -> None:
        self.grid, self._data = grid, data
        self.variables: dict[str, Variable] = {}
        """By the program's names. The binder lets no name hide another, so the latest is the one meant."""
        self.given: dict[str, Variable] = {}
        self.typed: list[Typed] = []
        """Every expression, each after its operands."""

    def expression(self, node: Node, wanted: Type) -> Expression:
        found = self._closest(node, wanted)
        self.typed.append(Typed(node, found.type, wanted))
        return conversions.cast(found, wanted)

    def condition(self, node: Node, wanted: Type) -> Expression:
        if node.kind == "mask":
            return self.expression(node.children[0], wanted)
        return conversions.cast(self._closest(node, wanted), wanted)

    def place(self, node: Node) -> Place:
        variable = self.variables[node.children[0].children[0]]
        if node.kind == "field":
            return Place(variable, int(node.children[1]) % len(variable.types))
        if node.kind in ("item", "neighbour"):
            count = len(variable.types) if node.kind == "item" else self.grid.group_size
            return Place(variable, subscript=self.below(node.children[1], count))
        return Place(variable)

    def below(self, node: Node, count: int) -> Expression:
        """The expression, brought into the range from 0 to `count`."""
        if node.kind == "number":
            return Constant(UINT, [int(node.children[0]) % count])
        remainder = operations.apply("rem", [self.expression(node, UINT), Constant(UINT, [count])])
        remainder.name = "subscript"
        return remainder

    def argument(self, name: str, number: int) -> Place:
        """A number that the compiler cannot know."""
        variable = Variable(name, "argument", [UINT], given=[[number] * self.grid.items])
        return Place(self.given.setdefault(name, variable))

    def _closest(self, node: Node, wanted: Type) -> Expression:
        """Of the wanted type, if that can be had without a cast."""
        element = wanted.element
        match node:
            case Node("input", [number]):
                name = f"in{number}_{wanted}"
                if name not in self.given:
                    data = self._data.value(wanted, number, self.grid.items)
                    self.given[name] = Variable(name, "input", [wanted], "global", data)
                return Place(self.given[name])
            case Node("stored_value", [stored]):
                return self.place(stored)
            case Node("neighbour"):
                return self.place(node)
            case Node("apply1" | "apply2" | "apply3", [name, *operands]):
                type_ = nearest_in(OPERATIONS[name.kind].domain, wanted)
                return operations.apply(name.kind, [self.expression(part, type_) for part in operands])
            case Node("cast", [named, source]):
                return conversions.cast(self.expression(source, read_type(named)), wanted)
            case Node("convert", [saturation, rounding, named, source]):
                value = self.expression(source, wanted.of(ELEMENTS[named.kind]))
                mode = "" if rounding.kind == "default" else rounding.kind
                return conversions.convert(value, element, saturation.kind == "sat", mode)
            case Node("compare", [named, first, predicate, second]):
                domain = "integer" if predicate.kind in ("&&", "||") else "any"
                type_ = nearest_in(domain, wanted.of(ELEMENTS[named.kind]))
                return operations.compare(
                    predicate.kind, *(self.expression(n, type_) for n in (first, second))
                )
            case Node("choice", [name, condition, *arms]):
                mask = self.condition(condition, wanted.signed)
                return operations.choice(name.kind, mask, *(self.expression(arm, wanted) for arm in arms))
            case Node("upsample", [high, low]):
                half = wanted.of(integer(max(element.bits // 2, 8), element.is_signed))
                type_ = wanted.of(integer(2 * half.element.bits, element.is_signed))
                return operations.upsample(
                    type_, self.expression(high, half), self.expression(low, half.unsigned)
                )
            case Node("bits", [source]):
                value = self.expression(source, nearest_in("float", wanted))
                return conversions.bits(value, integer(value.type.element.bits, element.is_signed))
            case Node("id", [function, dimension]):
                type_ = Type(nearest_in("integer", wanted).element)
                return Identity(type_, function.kind, "xyz".index(dimension.kind))
            case Node("call", [inlining, body]):
                return Call(wanted, self.expression(body, wanted), inlining.kind == "plain")
        if node.production.rule == "constant":
            return Constant(wanted, self._constant(node, wanted))
        return self._rearrangement(node, wanted)

    def _rearrangement(self, node: Node, wanted: Type) -> Apply:
        element, lanes = wanted
        match node:
            case Node("swizzle", [width, source, token]):
                count, digits = read_width(width), read_lanes(token)
                # Each round through the digits moves on by their number.
                chosen = [(digits[n % len(digits)] + n - n % len(digits)) % count for n in range(lanes)]
                return conversions.swizzle(self.expression(source, Type(element, count)), chosen)
            case Node("halve", [half, source]):
                value = self.expression(source, Type(element, min(2 * wanted.stride, 16)))
                return conversions.halve(value, half.kind)
            case Node("join", [first, second]):
                counts = (lanes + 1) // 2, max(lanes // 2, 1)
                low, high = (Type(element, count) for count in counts)
                return conversions.join(self.expression(first, low), self.expression(second, high))
            case Node("quantify", [quantifier, named, width, source]):
                value = self.expression(source, Type(ELEMENTS[named.kind], read_width(width)).signed)
                return conversions.quantify(value, quantifier.kind == "every")
        width, *sources, mask = node.children
        source_type = Type(element, Type(element, read_width(width)).stride)
        values = [self.expression(source, source_type) for source in sources]
        return conversions.shuffle(
            values, self.expression(mask, Type(element, max(wanted.stride, 2)).unsigned)
        )

    def _constant(self, node: Node, type_: Type) -> list[float] | list[int]:
        element = type_.element
        if node.kind == "table":
            return [column[0] for column in Data("edges", node.children[0]).value(type_, "const", 1)]
        if node.children:
            count = int(node.children[0])
            number = {"number": count, "minus": -count, "bit": 1 << count % element.bits}[node.kind]
        else:
            number = element.lowest if node.kind == "lowest" else element.highest
        numbers = [number] * type_.lanes
        return floats.narrow(element, map(float, numbers)) if element.is_float else element.wrap(numbers)

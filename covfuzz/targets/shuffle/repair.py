"""Makes a program well typed. A first operand decides the type, and the others are bent to it."""

from typing import NamedTuple

from covfuzz.grammar import Grammar, Node
from covfuzz.targets.shuffle.masks import hex_bytes
from covfuzz.targets.shuffle.vectors import I1, Element, VectorType, read_element, read_length, read_type

INPUT_KINDS = ("load", "load_aligned", "arg")


class Wish(NamedTuple):
    """What is asked of a type. None leaves that part free."""

    element: Element | None = None
    lanes: int | None = None

    def applied_to(self, type_: VectorType) -> VectorType:
        return VectorType(self.element or type_.element, self.lanes or type_.lanes)


def repair_types(grammar: Grammar, program: Node, pinned: Wish) -> None:
    """`pinned` holds for every input, and for every other value that is no condition."""
    typer = _Typer(grammar, pinned)
    for definition in program.children[1]:
        typer.types[definition.children[0].children[0]] = typer.fit(definition.children[1], Wish())


class _Typer:
    def __init__(self, grammar: Grammar, pinned: Wish) -> None:
        self._node = grammar.node
        self._pinned = pinned
        self.types: dict[str, VectorType] = {}

    def fit(self, node: Node, wish: Wish) -> VectorType:
        """Give the expression a type that meets the wish: from within where it can, else by converting."""
        wish = Wish(wish.element or self._pinned.element, wish.lanes or self._pinned.lanes)
        found = self._bend(node, wish)
        wanted = wish.applied_to(found)
        if found != wanted:
            node.become(self._converted(Node(node.production, node.children), found, wanted))
        return wanted

    def _bend(self, node: Node, wish: Wish) -> VectorType:
        children = node.children
        match node:
            case Node(kind, [size, element]) if kind in INPUT_KINDS:
                self._set_element(element, self._pinned.element or wish.element)
                lanes = self._pinned.lanes or wish.lanes
                if lanes and lanes != read_type(size, element).lanes:
                    size.become(self._node("counted", str(lanes)))
                return read_type(size, element)
            case Node("name", [Node(_, [use])]):
                suitable = [name for name, type_ in self.types.items() if wish.applied_to(type_) == type_]
                if suitable and use.children[0] not in suitable:
                    use.children[0] = suitable[-1]
                return self.types[use.children[0]]
            case Node("shuffle"):
                return self._shuffle(node, wish)
            case Node("select", [condition, first, second]):
                type_ = self._pair(first, second, wish)
                if condition.kind != "fixed_condition":
                    mask = condition if condition.kind == "compare" else condition.children[0]
                    self.fit(mask, Wish(I1, type_.lanes))
                return type_
            case Node("compare", [first, _, second]):
                return self._pair(first, second, Wish(lanes=wish.lanes)).of(I1)
            case Node("arithmetic", [_, first, second]):
                return self._pair(first, second, wish)
            case Node("cast", [source, _, element]):
                self._set_element(element, wish.element)
                return self._fit_source(source, wish.lanes).of(read_element(element))
            case Node("bitcast"):
                return self._bitcast(node, wish)
            case Node("insert", [target, scalar, _]):
                type_ = self.fit(target, wish)
                if scalar.kind == "extract":
                    self.fit(scalar.children[0], Wish(type_.element))
                return type_
        return self.fit(children[0], wish)

    def _fit_source(self, source: Node, lanes: int | None) -> VectorType:
        """What a conversion starts from. A compare stays i1 here, even where the element is pinned."""
        return self.fit(source, Wish(I1 if source.kind == "compare" else None, lanes))

    def _pair(self, first: Node, second: Node, wish: Wish) -> VectorType:
        type_ = self.fit(first, wish)
        if second.production.rule != "constant":
            self.fit(second, Wish(type_.element, type_.lanes))
        return type_

    def _shuffle(self, node: Node, wish: Wish) -> VectorType:
        first, second, length, pattern, _ = node.children
        source = self._pair(first, second, wish if length.kind == "same" else Wish(wish.element))
        lanes = read_length(length, source.lanes)
        if wish.lanes and wish.lanes != lanes:
            lanes = wish.lanes
            length.become(self._node("exactly", str(lanes)))
        for part in pattern.walk():
            if part.kind == "scatter":
                # As a list, it mutates and reduces lane by lane.
                places = hex_bytes(part.children[0])[:lanes]
                part.become(self._node("listed", [str(place % (2 * source.lanes)) for place in places]))
        return VectorType(source.element, lanes)

    def _bitcast(self, node: Node, wish: Wish) -> VectorType:
        source, element_node = node.children
        self._set_element(element_node, wish.element)
        element, source_type = read_element(element_node), self._fit_source(source, None)
        result = source_type.recut(element)
        if result and wish.lanes in (None, result.lanes):
            return result
        wanted = VectorType(element, wish.lanes or source_type.lanes)
        needed = wanted.recut(source_type.element)
        if needed and not self._pinned.lanes:
            self.fit(source, Wish(needed.element, needed.lanes))
            return wanted
        node.become(self._node("cast", source, self._node("signed"), element_node))
        return self._bend(node, wish)

    def _converted(self, node: Node, found: VectorType, wanted: VectorType) -> Node:
        make = self._node
        if found.bits == wanted.bits:
            return make("bitcast", node, self._element(wanted.element))
        if found.lanes != wanted.lanes:
            length, pattern = make("exactly", str(wanted.lanes)), make("single", make("identity"))
            node = make("shuffle", node, make("poison"), length, pattern, [])
        if found.element != wanted.element:
            node = make("cast", node, make("signed"), self._element(wanted.element))
        return node

    def _set_element(self, node: Node, element: Element | None) -> None:
        if element and element != read_element(node):
            node.become(self._element(element))

    def _element(self, element: Element) -> Node:
        is_odd = element != I1 and element != element.in_memory
        return self._node("odd_integer", element.name) if is_odd else self._node(element.name)

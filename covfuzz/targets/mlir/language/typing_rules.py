"""Builds each operation that holds no block from its node, with operands of the shapes that it needs."""

from math import gcd, prod
from operator import le

from covfuzz.grammar import Node
from covfuzz.targets.mlir.language import linalg, tensor, vector
from covfuzz.targets.mlir.language.operands import Range, Slice
from covfuzz.targets.mlir.language.operation import Operation
from covfuzz.targets.mlir.language.scope import Scope, fitting_step
from covfuzz.targets.mlir.language.values import Shape, Type

_HIGHEST_RANK = 3
_MOST_GROWN = 32
"""A tensor of more elements is not made larger."""


def build_operation(scope: Scope, node: Node) -> Operation:
    if operation := _source(scope, node) or _write(scope, node) or _reshaping(scope, node):
        return operation
    return _linalg(scope, node)


def _source(scope: Scope, node: Node) -> Operation | None:
    match node.kind, node.children:
        case "constant", [shape, first]:
            return tensor.Constant(Type.static(scope.type(shape).shape), 10 * int(first))
        case "empty", [shape]:
            return tensor.Empty(scope.type(shape))
        case "splat", [shape, scalar]:
            return tensor.Splat(scope.type(shape), scope.scalar(scalar))
        case "generate", [shape, scalar]:
            return tensor.Generate(scope.type(shape), scope.scalar(scalar))
        case "from_elements", [shape, scalar]:
            return tensor.FromElements(Type.static(scope.type(shape).shape), scope.scalar(scalar))
        case "clone", [use]:
            source = scope.pick(use)
            return tensor.Clone(source.type, source)
        case "select", [condition, use, other]:
            first = scope.pick(use)
            second = scope.pick_shaped(other, first.type.shape)
            return tensor.Select(first.type, scope.condition(condition), first, second)
    return None


def _write(scope: Scope, node: Node) -> Operation | None:
    match node.kind, node.children:
        case "insert", [scalar, use, indices]:
            place = scope.place(use, indices)
            return tensor.Insert(place.tensor.type, scope.scalar(scalar), place)
        case "insert_slice", [part, use, indices, step]:
            return _insert_slice(scope, part, use, indices, step)
        case "materialize", [source, use]:
            whole = scope.pick(use)
            return tensor.Materialize(whole.type, scope.pick_shaped(source, whole.type.shape), whole)
        case "transfer", [source, start, use, indices, lanes, mask]:
            read, written = scope.place(source, start), scope.place(use, indices)
            shape = tuple(map(int, lanes[0].children[0])) if lanes else written.tensor.type.shape
            shape = shape[-min(len(read.indices), len(written.indices)) :]
            enabled = int(mask[0].children[0]) if mask else None
            return vector.Transfer(written.tensor.type, read, written, shape, enabled)
    return None


def _insert_slice(scope: Scope, part: Node, use: Node, indices: Node, step: list[Node]) -> Operation:
    """The source goes into the last dimensions."""
    whole = scope.pick(use)
    room = whole.type.shape
    source = scope.pick(
        part,
        lambda shape: len(shape) <= len(room) and all(map(le, shape[::-1], room[::-1])),
        f"must fit into {list(room)}",
    )
    dropped = len(room) - source.type.rank
    counts, dynamic = (1,) * dropped + source.type.shape, (False,) * dropped + source.type.dynamic
    steps = [fitting_step(step, count, size) for count, size in zip(counts, room, strict=True)]
    bounds = tuple(size - (count - 1) * by for size, count, by in zip(room, counts, steps, strict=True))
    ranges = [
        Range(offset, counts[n], steps[n], dynamic[n], is_dropped=n < dropped)
        for n, offset in enumerate(scope.indices(indices, bounds))
    ]
    return tensor.InsertSlice(whole.type, source, Slice(whole, ranges))


def _reshaping(scope: Scope, node: Node) -> Operation | None:
    match node.kind, node.children:
        case "extract_slice", [use, ranges]:
            part = scope.slice(use, ranges)
            return tensor.ExtractSlice(part.type, part)
        case "cast", [use]:
            source = scope.pick(use)
            shape, dynamic = source.type
            return tensor.Cast(Type(shape, (not any(dynamic),) * len(shape)), source)
        case "collapse", [use]:
            source = scope.pick(use, lambda shape: len(shape) > 1, "must have two dimensions or more")
            shape, dynamic = source.type
            return tensor.Collapse(
                Type((prod(shape[:2]), *shape[2:]), (any(dynamic[:2]), *dynamic[2:])), source
            )
        case "expand", [use, rows]:
            source = scope.pick(use, lambda shape: len(shape) < _HIGHEST_RANK, "must have fewer dimensions")
            shape, dynamic = source.type
            return tensor.Expand(Type((*_split(shape[0], int(rows)), *shape[1:]), (False, *dynamic)), source)
        case "reshape", [use, rows]:
            source = scope.pick(use)
            shape = _split(source.type.size, int(rows))
            return tensor.Reshape(Type.static(shape[1:] if shape[0] == 1 else shape), source)
        case "concat", [use, other]:
            first = scope.pick(use, _may_grow, f"must have at most {_MOST_GROWN} elements")
            shape, dynamic = first.type
            second = scope.pick(
                other,
                lambda its: its[1:] == shape[1:] and _may_grow(its),
                f"must have rows of {list(shape[1:])} and at most {_MOST_GROWN} elements",
            )
            pairs = list(zip(dynamic, second.type.dynamic, strict=True))
            dynamic = (any(pairs[0]), *map(all, pairs[1:]))
            return tensor.Concat(
                Type((shape[0] + second.type.shape[0], *shape[1:]), dynamic), [first, second]
            )
        case "pad", [use, low, high, scalar]:
            source = scope.pick(use, _may_grow, f"must have at most {_MOST_GROWN} elements")
            shape, dynamic = source.type
            padded = Type((*shape[:-1], shape[-1] + int(low) + int(high)), dynamic)
            return tensor.Pad(padded, source, int(low), int(high), scope.scalar(scalar))
    return None


def _linalg(scope: Scope, node: Node) -> Operation:
    match node.kind, node.children:
        case "fill", [scalar, use]:
            output = scope.pick(use)
            return linalg.Fill(output.type, scope.scalar(scalar), output)
        case "copy", [source, use]:
            output = scope.pick(use)
            return linalg.Copy(output.type, [scope.pick_shaped(source, output.type.shape)], output)
        case "reduce", [source, use]:
            summed = scope.pick(source, lambda shape: len(shape) > 1, "must have two dimensions or more")
            output = scope.pick_shaped(use, summed.type.shape[:-1])
            return linalg.Reduce(output.type, [summed], output)
        case "matmul", [first, second, use]:
            left = scope.pick(first, lambda shape: len(shape) == 2, "must be a matrix")
            rows, inner = left.type.shape
            right = scope.pick(
                second, lambda shape: shape[:-1] == (inner,), f"must be a matrix of {inner} rows"
            )
            output = scope.pick_shaped(use, (rows, right.type.shape[1]))
            return linalg.Matmul(output.type, [left, right], output)
    inputs, outputs, addend = node.children
    loops = scope.pick(outputs[0].children[0]).type.shape
    return linalg.Generic(
        [_input(scope, source, loops) for source in inputs],
        [scope.pick_shaped(output.children[0], loops) for output in outputs],
        [output.kind == "onto" for output in outputs],
        scope.scalar(addend[0].children[0]) if addend else None,
    )


def _input(scope: Scope, node: Node, loops: Shape) -> linalg.Input:
    need = f"does not cover an output of {list(loops)}"
    source = scope.pick(node.children[0], lambda shape: linalg.Input.fits(node.kind, shape, loops), need)
    return linalg.Input(node.kind, source)


def _split(size: int, rows: int) -> Shape:
    return gcd(size, rows), size // gcd(size, rows)


def _may_grow(shape: Shape) -> bool:
    return prod(shape) <= _MOST_GROWN

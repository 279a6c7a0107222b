"""Which reads and writes keep a program free of races and of uninitialized values."""

from covfuzz.targets.sdfg.language.affine import Affine, Opaque
from covfuzz.targets.sdfg.language.containers import Dimension
from covfuzz.targets.sdfg.language.effects import Effects
from covfuzz.targets.sdfg.repair.context import Access, Box, Context, Data


def is_initialized(context: Context, data: Data, window: list[Dimension]) -> bool:
    container = data.container
    if data.is_initialized:
        return True
    if container.kind == "view" and container.source:
        source = context.data[container.source.name]
        if is_initialized(context, source, container.window):
            return True
    return any(
        name == container.name
        and all(
            context.lowest(axis.start - first) >= 0 and context.lowest(last - axis.last) >= 0
            for axis, (first, last) in zip(window, box, strict=True)
        )
        for name, box in context.written
    )


def is_shared(context: Context, data: Data) -> bool:
    """Whether the iterations of a scope around here all see this container."""
    return data.depth < len(context.parallels)


def _earlier(context: Context, data: Data) -> list[Access]:
    accesses = context.parallels[data.depth].accesses
    return [access for root in data.roots for access in accesses.get(root, ())]


def may_read(context: Context, data: Data) -> bool:
    return not is_shared(context, data) or all(access.update is None for access in _earlier(context, data))


def may_write(context: Context, data: Data, window: list[Dimension], update: str, is_copy: bool) -> bool:
    """A copy has no node of its own, so nothing can order it after another access in a scope."""
    root = context.data[data.container.root.name]
    if not data.is_writable or (root.depth and root.is_read):
        return False
    if not is_shared(context, data):
        return not (context.parallels and is_copy and root.is_written)
    earlier = _earlier(context, data)
    if data.container.kind == "stream":
        return True
    if update:
        return all(access.update == update for access in earlier)
    if any(scope.is_consume for scope in context.parallels[data.depth :]) or (is_copy and earlier):
        return False
    name = data.container.name
    return not missing_parameters(context, data, window) and all(
        access.name == name
        and (access.window == window if access.update is None else _is_beside(access, window))
        for access in earlier
    )


def _is_beside(earlier: Access, window: list[Dimension]) -> bool:
    """Like `A[i, 0]` and `A[i, 1]`: the same but for constant indices."""
    differing = [pair for pair in zip(earlier.window, window, strict=True) if pair[0] != pair[1]]
    is_constant = all(axis.is_point and not axis.start.terms for pair in differing for axis in pair)
    return not earlier.update and bool(differing) and is_constant


def missing_parameters(context: Context, data: Data, window: list[Dimension]) -> list[str]:
    """The map parameters whose iterations could write the same element."""
    symbols = context.symbols
    parameters = [name for scope in context.parallels[data.depth :] for name in scope.parameters]
    missing = [
        name for name in parameters if symbols[name].low != symbols[name].high and name not in data.separated
    ]
    inner = set(parameters)
    for axis in window:
        varying = [term for term in axis.start.terms if type(term) is Opaque or term in inner]
        if len(varying) == 1 and varying[0] in missing and not axis.length.terms:
            stride = abs(axis.start.terms[varying[0]]) * symbols[varying[0]].step
            if (axis.last - axis.start).constant < stride:
                missing.remove(varying[0])
    return missing


def note_read(context: Context, data: Data, window: list[Dimension]) -> None:
    _note(context, data, Access(data.container.name, window, None))


def note_statement(context: Context, used: Effects, is_scope: bool) -> None:
    """What a finished statement inside a scope rules out for later ones."""

    def root(name: str) -> Data:
        return context.data[context.containers[name].root.name]

    # Only an access node of this scope can order a later write after an inner scope's reads.
    can_be_followed = not is_scope or not all(is_shared(context, root(name)) for name in used.writes)
    for name in used.reads & context.data.keys():
        root(name).is_read |= not is_shared(context, root(name))
        if not can_be_followed:
            note_read(context, context.data[name], [])


def note_write(context: Context, data: Data, window: list[Dimension], update: str, is_certain: bool) -> None:
    _note(context, data, Access(data.container.name, window, update))
    context.data[data.container.root.name].is_written = True
    context.results.append(data.container.name)
    if is_certain:
        _note_initialized(context, data, window)


def _note_initialized(context: Context, data: Data, window: list[Dimension]) -> None:
    container, box = data.container, [(axis.start, axis.last) for axis in window]
    is_dense = all(axis.step == 1 for axis in window)
    if not data.is_initialized and is_dense and all(_is_stable(context, bounds) for bounds in box):
        context.written.append((container.name, box))
        if container.source and container.kind == "view" and covers_all(context, data):
            _note_initialized(context, context.data[container.source.name], container.window)


def covers_all(context: Context, data: Data) -> bool:
    return is_initialized(context, data, data.container.whole)


def _note(context: Context, data: Data, access: Access) -> None:
    if is_shared(context, data):
        for root in data.roots:
            context.parallels[data.depth].accesses.setdefault(root, []).append(access)


def retire_sized_by(context: Context, symbol: str) -> None:
    """Once a symbol has changed, the addresses in a container that it sized have no agreed meaning."""
    for name, container in list(context.containers.items()):
        sizes = [*container.shape, *(axis.start for axis in container.window)]
        has_lost_source = container.source is not None and container.source.name not in context.containers
        if container.kind == "reference" or has_lost_source or any(symbol in size.names for size in sizes):
            del context.data[name], context.containers[name]
    context.written = [
        (name, box)
        for name, box in context.written
        if all(symbol not in b.terms for pair in box for b in pair)
    ]


def widen_written(context: Context, first_entry: int, iterator: str) -> None:
    """Turn what each iteration writes into what all of them have written."""
    symbol = context.symbols[iterator]
    widened: list[tuple[str, Box]] = []
    for name, box in context.written[first_entry:]:
        varying = [pair for pair in box if iterator in pair[0].terms or iterator in pair[1].terms]
        if not varying:
            widened.append((name, box))
        elif len(varying) == 1:
            first, last = varying[0]
            factor = first.terms.get(iterator, 0)
            # Each iteration must start where the one before it ended.
            if last - first + 1 == Affine(abs(factor)) and symbol.step == 1:
                ends = (symbol.low, symbol.high) if factor > 0 else (symbol.high, symbol.low)
                whole = first.substituted(iterator, ends[0]), last.substituted(iterator, ends[1])
                if _is_stable(context, whole):
                    widened.append((name, [whole if pair is varying[0] else pair for pair in box]))
    context.written[first_entry:] = widened


def _is_stable(context: Context, bounds: tuple[Affine, Affine]) -> bool:
    """Whether they mean the same later on."""
    return all(
        type(term) is not Opaque and context.symbols[term].role != "variable"
        for bound in bounds
        for term in bound.terms
    )

"""Writes a kernel as OpenCL C. Evaluate it first: that tells which operations need their guards."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from covfuzz.targets.opencl.language import ir
from covfuzz.targets.opencl.language.conversions import selector
from covfuzz.targets.opencl.language.ir import Variable
from covfuzz.targets.opencl.language.literals import literal
from covfuzz.targets.opencl.launch import Extent
from covfuzz.targets.opencl.types import UINT

KERNEL = "test"
"""Every other name at file scope starts with this, so that a batch can tell its kernels' apart."""

_CALL = re.compile(r"\w+\(")
_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"


@dataclass
class _Frame:
    """The kernel, or a function within it."""

    takes_pointers: bool = False
    declared: set[Variable] = field(default_factory=set)
    parameters: dict[Variable, None] = field(default_factory=dict)


class Source:
    def __init__(self, kernel: ir.Kernel) -> None:
        self._grid = grid = kernel.grid
        self._prelude: dict[str, None] = {}
        self._functions: dict[str, str] = {}
        self._frames = [_Frame()]
        self.shared: dict[Variable, None] = {}
        numbers = {
            "g": _linear("get_global_id", grid.gsize),
            "l": _linear("get_local_id", grid.lsize),
            "first": f"({_linear('get_group_id', grid.groups)}) * {grid.group_size}",
        }
        self._numbers = {name: Variable(name, "argument", [UINT]) for name in numbers}
        counters = [v for v in kernel.given if v.kind == "atomic" and v.space == "local"]
        body = [f"if ({self._number('l')} == 0) {v.name}[0] = {v.given[0][0]};" for v in counters]
        body += [_BARRIER] * bool(counters) + self._block(kernel.body) + [_BARRIER] * bool(counters)
        body += [f"{name}[{self._number('g')}] = {self._place(p)};" for name, p in kernel.outputs.items()]
        local = [v for v in (*counters, *self.shared) if v.space == "local"]
        used = self._frames[0].parameters
        self.body = [
            *(f"local {v.types[0]} {v.name}[{grid.group_size if v.kind == 'shared' else 1}];" for v in local),
            *(f"uint {name} = {text};" for name, text in numbers.items() if self._numbers[name] in used),
            *body,
        ]
        passed = [v for v in (*kernel.given, *self.shared) if v.space != "local"]
        self.parameters = [_parameter(variable, False) for variable in passed]
        self.parameters += [f"global {place.type} *{name}" for name, place in kernel.outputs.items()]

    @property
    def prelude(self) -> str:
        """What must come before the kernel."""
        return "".join(f"{part}\n" for part in self._prelude)

    @property
    def text(self) -> str:
        header = f"kernel void {KERNEL}({', '.join(self.parameters) or 'void'})"
        text = self.prelude + "\n".join(_braced(header, self.body)) + "\n"
        return "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" * ("double" in text) + text

    def _number(self, name: str) -> str:
        return self._name(self._numbers[name])

    def _name(self, variable: Variable) -> str:
        frame = self._frames[-1]
        if variable in frame.declared:
            return variable.name
        frame.parameters[variable] = None
        is_pointer = frame.takes_pointers and variable.kind in ("value", "struct")
        return f"(*{variable.name})" if is_pointer else variable.name

    def _function(self, result: str, write: Callable[[], list[str]], may_inline: bool) -> str:
        """Define it, unless there is one just like it, and give the call."""
        self._frames.append(frame := _Frame(takes_pointers=result == "void"))
        body = write()
        self._frames.pop()
        parameters = ", ".join(_parameter(variable, frame.takes_pointers) for variable in frame.parameters)
        header = f"{'' if may_inline else '__attribute__((noinline)) '}{result} @({parameters or 'void'})"
        text = "\n".join(_braced(header, body))
        name = self._functions.setdefault(text, f"{KERNEL}_f{len(self._functions)}")
        self._prelude[text.replace("@", name)] = None
        arguments = (
            "&" * (frame.takes_pointers and variable.kind in ("value", "struct")) + self._name(variable)
            for variable in frame.parameters
        )
        return f"{name}({', '.join(arguments)})"

    def _place(self, place: ir.Place) -> str:
        variable, name = place.variable, self._name(place.variable)
        if variable.kind in ("value", "argument"):
            return name
        if variable.kind == "struct":
            return f"{name}.m{place.cell}"
        if variable.kind == "input":
            return f"{name}[{self._number('g')}]"
        if variable.kind != "shared":
            return f"{name}[{place.cell if place.subscript is None else self._expression(place.subscript)}]"
        peer = self._number("l") if place.subscript is None else self._expression(place.subscript)
        return f"{name}[{peer}]" if variable.space == "local" else f"{name}[{self._number('first')} + {peer}]"

    def _expression(self, expression: ir.Expression, is_operand: bool = False) -> str:
        """An operand of an operator gets parentheses, unless it is a name, a number or a call."""
        match expression:
            case ir.Place():
                return self._place(expression)
            case ir.Call(type_, body, may_inline):
                return self._function(str(type_), lambda: [f"return {self._expression(body)};"], may_inline)
            case ir.Constant(type_, lanes):
                text = literal(type_, lanes)
                return f"({text})" if is_operand and not text[0].isdigit() else text
            case ir.Identity(type_, function, dimension):
                text = f"({type_})get_{function}({dimension})"
                return f"({text})" if is_operand else text
        template = self._guarded(expression) if expression.needs_guard else expression.template
        if expression.name == "mul" and expression.type.element.is_float:
            self._prelude["#pragma OPENCL FP_CONTRACT OFF"] = None
        is_call = bool(_CALL.match(template))
        is_list = is_call or expression.name in ("splat", "join")
        text = template.format(*(self._expression(operand, not is_list) for operand in expression.operands))
        return f"({text})" if is_operand and not is_call else text

    def _guarded(self, apply: ir.Apply) -> str:
        assert apply.guard
        parameters = ", ".join(
            f"{part.type} {name}" for part, name in zip(apply.operands, "abc", strict=False)
        )
        text = f"{apply.type} @({parameters}) {{ return {apply.guard.body}; }}"
        name = self._functions.setdefault(text, f"{KERNEL}_{apply.name}{len(self._functions)}")
        self._prelude[text.replace("@", name)] = None
        return f"{name}({', '.join(f'{{{number}}}' for number in range(len(apply.operands)))})"

    def _block(self, block: ir.Block) -> list[str]:
        return [line for statement in block for line in self._statement(statement)]

    def _statement(self, statement: ir.Statement) -> Iterator[str]:
        match statement:
            case ir.Declare():
                yield self._declaration(statement)
            case ir.Assign(place, value, lanes):
                yield f"{self._place(place)}{selector(lanes) if lanes else ''} = {self._expression(value)};"
            case ir.Publish(variable, value):
                self.shared[variable] = None
                barrier = f"barrier(CLK_{variable.space.upper()}_MEM_FENCE);"
                yield f"{{ {value.type} mine = {self._expression(value)}; {barrier}"
                yield f"  {self._place(ir.Place(variable))} = mine; {barrier} }}"
            case ir.Atomic(variable, function, _, operand):
                rest = "" if operand is None else f", {self._expression(operand)}"
                yield f"atomic_{function}({self._name(variable)}{rest});"
            case ir.If(condition, then, otherwise):
                yield from _braced(f"if ({self._expression(condition)})", self._block(then))
                yield from _braced("else", self._block(otherwise)) if otherwise else ()
            case ir.Switch(value, cases):
                header, lines = f"switch ({self._expression(value)})", []
                for number, block in enumerate(cases, 1):
                    label = f"case {number - 1}:" if number < len(cases) else "default:"
                    lines += _braced(label, [*self._block(block), "break;"])
                yield from _braced(header, lines)
            case ir.Loop(counter, bound, body):
                self._frames[-1].declared.add(counter)
                name, limit = counter.name, self._expression(bound)
                header = f"for (uint {name} = 0, {name}_end = {limit}; {name} < {name}_end; {name}++)"
                yield from _braced(header, self._block(body))
            case ir.Function(body, may_inline):
                yield self._function("void", lambda: self._block(body), may_inline) + ";"
            case ir.Jump(keyword, condition):
                yield f"if ({self._expression(condition)}) {keyword};"
            case ir.Barrier():
                yield _BARRIER

    def _declaration(self, declare: ir.Declare) -> str:
        variable, values = declare.variable, ", ".join(map(self._expression, declare.values))
        self._frames[-1].declared.add(variable)
        if variable.kind == "struct":
            members = " ".join(f"{type_} m{cell};" for cell, type_ in enumerate(variable.types))
            self._prelude[f"{_type_name(variable)} {{ {members} }};"] = None
        name = f"{_type_name(variable)} {variable.name}{'[]' * (variable.kind == 'array')}"
        return f"{name} = {values};" if variable.kind == "value" else f"{name} = {{{values}}};"


def _parameter(variable: Variable, takes_pointers: bool) -> str:
    is_pointer = takes_pointers if variable.kind in ("value", "struct") else variable.kind != "argument"
    qualifiers = f"{variable.space} {'const ' * (variable.kind == 'input')}".lstrip()
    return f"{qualifiers}{_type_name(variable)} {'*' * is_pointer}{variable.name}"


def _type_name(variable: Variable) -> str:
    return f"struct {KERNEL}_{variable.name}" if variable.kind == "struct" else str(variable.types[0])


def _braced(header: str, lines: list[str]) -> list[str]:
    return [f"{header} {{", *(f"  {line}" for line in lines), "}"]


def _linear(function: str, extent: Extent) -> str:
    strides = (1, extent[0], extent[0] * extent[1])
    terms = (f"{strides[at]} * {function}({at})" for at in (1, 2) if extent[at] > 1)
    return " + ".join([f"{function}(0)", *terms])

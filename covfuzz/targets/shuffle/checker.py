"""A `main`, in LLVM IR, that calls a case's `@entry` and names every wrong lane on standard error."""

from collections.abc import Iterable, Sequence

from covfuzz.targets.shuffle.case import ALIGNMENT, FILLER, Case, Region

# It needs only `write`, so that it also runs without a C library.
_CHECK = r"""
declare i64 @write(i32, ptr, i64)

define internal void @put_text(ptr %text) noinline nounwind optnone {
start:
  br label %loop
loop:
  %at = phi ptr [ %text, %start ], [ %next, %put ]
  %character = load i8, ptr %at
  %is_end = icmp eq i8 %character, 0
  br i1 %is_end, label %done, label %put
put:
  call i64 @write(i32 2, ptr %at, i64 1)
  %next = getelementptr i8, ptr %at, i64 1
  br label %loop
done:
  ret void
}

define internal void @put_number(ptr %before, i64 %number, i64 %base) noinline nounwind optnone {
  %is_last = icmp ult i64 %number, %base
  br i1 %is_last, label %text, label %higher
text:
  call void @put_text(ptr %before)
  br label %digit
higher:
  %rest = udiv i64 %number, %base
  call void @put_number(ptr %before, i64 %rest, i64 %base)
  br label %digit
digit:
  %value = urem i64 %number, %base
  %character = getelementptr i8, ptr @digits, i64 %value
  call i64 @write(i32 2, ptr %character, i64 1)
  ret void
}

; 1 if a lane differs from the expected one. A lane marked "?" in %checked may hold anything.
define internal i32 @check(ptr %name, ptr %out, i64 %offset, i64 %size, i64 %lanes,
                           ptr %expected, ptr %checked) noinline nounwind optnone {
start:
  %result = getelementptr i8, ptr %out, i64 %offset
  %bits = mul i64 %size, 8
  %spare = sub i64 64, %bits
  %mask = lshr i64 -1, %spare
  br label %loop
loop:
  %lane = phi i64 [ 0, %start ], [ %next, %continue ]
  %earlier = phi i32 [ 0, %start ], [ %status, %continue ]
  %place = mul i64 %lane, %size
  %found.at = getelementptr i8, ptr %result, i64 %place
  %found.wide = load i64, ptr %found.at, align 1
  %found = and i64 %found.wide, %mask
  %wanted.at = getelementptr i64, ptr %expected, i64 %lane
  %wanted = load i64, ptr %wanted.at
  %mark.at = getelementptr i8, ptr %checked, i64 %lane
  %mark = load i8, ptr %mark.at
  %is_checked = icmp ne i8 %mark, 63
  %differs = icmp ne i64 %found, %wanted
  %is_wrong = and i1 %is_checked, %differs
  br i1 %is_wrong, label %report, label %continue
report:
  call void @put_number(ptr %name, i64 %lane, i64 10)
  call void @put_number(ptr @expected, i64 %wanted, i64 16)
  call void @put_number(ptr @found, i64 %found, i64 16)
  call void @put_text(ptr @newline)
  br label %continue
continue:
  %status = phi i32 [ %earlier, %loop ], [ 1, %report ]
  %next = add i64 %lane, 1
  %is_done = icmp eq i64 %next, %lanes
  br i1 %is_done, label %done, label %loop
done:
  ret i32 %status
}
"""
_TEXTS = {"digits": "0123456789abcdef", "expected": ": expected 0x", "found": ", found 0x", "newline": "\n"}

BFLOAT_HELPERS = """
; Older C libraries lack these. They truncate, which is right for every lane that is checked.
define weak bfloat @__truncsfbf2(float %number) nounwind {
  %bits = bitcast float %number to i32
  %high = lshr i32 %bits, 16
  %short = trunc i32 %high to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

define weak bfloat @__truncdfbf2(double %number) nounwind {
  %single = fptrunc double %number to float
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}
"""


def checker(case: Case, trials: Sequence[int]) -> str:
    """All but `@entry` itself. The inputs are mutable globals, so that no optimizer can fold them in."""
    # `check` reads 8 bytes of each lane.
    size = case.row_size - case.output_offset + 8
    filler = f"\\{FILLER:X}" * size
    data = [_text(name, text) for name, text in _TEXTS.items()]
    data += [_text(f"name.{n}", f"FAIL: {region.name}, lane ") for n, region in enumerate(case.outputs)]
    body, status = [], "0"
    for trial in trials:
        data.append(_inputs(case, trial))
        out = f"@out.{trial}"
        data.append(f'{out} = global [{size} x i8] c"{filler}", align {ALIGNMENT}')
        body.append(f"call void @entry(ptr @in.{trial}, ptr {out})")
        for number, region in enumerate(case.outputs):
            name, value = f"{trial}.{number}", region.value
            data.append(f"@expected.{name} = private constant {_array('i64', value.bits[trial])}")
            data.append(_text(f"checked.{name}", "".join("x?"[int(u)] for u in value.unknown[trial])))
            body += [
                f"%wrong.{name} = call i32 @check(ptr @name.{number}, ptr {out}, "
                f"i64 {region.offset - case.output_offset}, i64 {region.lane_size}, i64 {value.type.lanes}, "
                f"ptr @expected.{name}, ptr @checked.{name})",
                f"%status.{name} = or i32 {status}, %wrong.{name}",
            ]
            status = f"%status.{name}"
    main = "".join(f"  {line}\n" for line in [*body, f"ret i32 {status}"])
    return "\n".join([*data, "", f"define i32 @main() noinline nounwind optnone {{\n{main}}}", _CHECK])


def _inputs(case: Case, trial: int) -> str:
    fields, end = [], 0
    for region in case.inputs:
        if region.offset > end:
            fields.append(f"[{region.offset - end} x i8] zeroinitializer")
        fields.append(_input(region, trial))
        end = region.stop
    types = ", ".join(field[: field.index("]") + 1] for field in fields)
    return (
        f"@in.{trial} = global <{{ {types} }}> <{{\n  " + ",\n  ".join(fields) + f"\n}}>, align {ALIGNMENT}"
    )


def _input(region: Region, trial: int) -> str:
    return _array(str(region.value.type.element.as_integer), region.value.bits[trial])


def _array(element: str, values: Iterable[int]) -> str:
    items = [f"{element} u0x{value:X}" for value in values]
    return f"[{len(items)} x {element}] [{', '.join(items)}]"


def _text(name: str, text: str) -> str:
    spelled = text.replace("\n", r"\0A")
    return f'@{name} = private constant [{len(text) + 1} x i8] c"{spelled}\\00"'

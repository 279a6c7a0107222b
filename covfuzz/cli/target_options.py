"""The options of single targets. One that is given goes to the target's function under its own name."""

import click

TARGET_OPTIONS = [
    click.Option(["--grammar"], metavar="FILE", help="module:function: the Lark grammar of its input."),
    click.Option(
        ["--rejects"], multiple=True, metavar="CLASS", help="Your own: an exception that is no bug."
    ),
    click.Option(["--instrument"], multiple=True, metavar="MODULE", help="Your own: guide by this code."),
    click.Option(["--start"], metavar="RULE", help="A .lark file: its start rule, if that is not `start`."),
    click.Option(
        ["--apply"], multiple=True, metavar="NAME", help="transform: only this step, or module:Class."
    ),
    click.Option(
        ["--symbol"], multiple=True, metavar="N=8", help="DaCe targets: a symbol's value in an .sdfg file."
    ),
    click.Option(["--llc"], metavar="PATH", help="shuffle: this llc, in place of llvmlite."),
    click.Option(["--triple"], help="shuffle: only x86_64, aarch64 or riscv64, with llc and qemu-user."),
    click.Option(["--cpu"], multiple=True, metavar="NAME", help="shuffle: only this CPU level."),
    click.Option(["--type"], help="shuffle: only this element type: i1 to i64, f16, bf16, f32 or f64."),
    click.Option(["--num-elts"], type=int, help="shuffle: only vectors of this many lanes."),
    click.Option(["--min-num-inputs"], type=int, help="shuffle: at least this many input vectors."),
    click.Option(["--max-num-inputs"], type=int, help="shuffle: at most this many input vectors."),
    click.Option(["--mlir-opt"], metavar="PATH", help="bufferize: this mlir-opt, in place of IREE's MLIR."),
    click.Option(["--platform"], multiple=True, metavar="NAME", help="opencl: only this platform."),
    click.Option(["--device"], multiple=True, metavar="NAME", help="opencl: only this device."),
    click.Option(["--gsize"], metavar="X,Y,Z", help="opencl: the global size of a .cl file."),
    click.Option(["--lsize"], metavar="X,Y,Z", help="opencl: the local size of a .cl file."),
    click.Option(
        ["--buffer-size"], type=click.IntRange(1), metavar="N", help="opencl: elements in its buffers."
    ),
]

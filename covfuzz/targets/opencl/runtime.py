"""Every call of pyopencl. The functions run in a device's own process, as calls of its `Executor`."""

import os
from typing import Any, NamedTuple

from covfuzz.target import Target
from covfuzz.targets.opencl.launch import Buffers, Launch

# It would keep generated code on disk, and Oclgrind's builds too.
os.environ["PYOPENCL_NO_CACHE"] = "1"

import pyopencl

_cl: Any = pyopencl
_PLATFORM_NOT_FOUND = -1001


class Refusal(NamedTuple):
    """An error that the runtime returned."""

    message: str
    log: str = ""


class Description(NamedTuple):
    platform: str
    name: str
    number: int
    """Among the devices of all the platforms that the ICD loader lists."""
    version: str
    is_cpu: bool
    has_double: bool
    largest_group: int
    largest_extent: tuple[int, ...]


class Parameter(NamedTuple):
    name: str
    type: str
    space: str


class _State:
    queue: Any = None
    program: Any = None


def set_environment(_: Target, variables: dict[str, str]) -> None:
    """Runtimes read these when they start, or when a context is made."""
    os.environ.update(variables)


def _devices() -> list[Any]:
    try:
        platforms = _cl.get_platforms()
    except _cl.Error as error:
        if error.code != _PLATFORM_NOT_FOUND:
            raise
        return []
    return [device for platform in platforms for device in platform.get_devices()]


def describe_devices(_: Target) -> list[Description]:
    """Those that must conform to all that kernels rely on."""
    return [
        Description(
            device.platform.name.strip(),
            device.name.strip(),
            number,
            device.driver_version.strip(),
            bool(device.type & _cl.device_type.CPU),
            "cl_khr_fp64" in device.extensions,
            device.max_work_group_size,
            tuple(device.max_work_item_sizes),
        )
        for number, device in enumerate(_devices())
        if device.available and device.compiler_available and device.profile == "FULL_PROFILE"
    ]


def open_device(_: Target, number: int) -> None:
    _State.queue = _cl.CommandQueue(_cl.Context([_devices()[number]]))


def build(_: Target, source: str | bytes, options: str) -> Refusal | None:
    """From OpenCL C, or from a binary. `pyopencl.Program` would add options that `driver.c` does not have."""
    context, devices = _State.queue.context, [_State.queue.device]
    arguments = (source,) if isinstance(source, str) else (devices, [source])
    _State.program = _cl._cl._Program(context, *arguments)
    try:
        _State.program._build(options=options.encode(), devices=devices)
    except _cl.Error as error:
        return Refusal(str(error), _State.program.get_build_info(devices[0], _cl.program_build_info.LOG))
    return None


def binary(_: Target) -> bytes:
    return bytes(_State.program.get_info(_cl.program_info.BINARIES)[0])


def parameters(_: Target) -> dict[str, list[Parameter]] | Refusal:
    """Of each kernel of the last program."""
    info = _cl.kernel_arg_info

    def describe(kernel: Any, number: int) -> Parameter:
        name, type_, space = (
            kernel.get_arg_info(number, part) for part in (info.NAME, info.TYPE_NAME, info.ADDRESS_QUALIFIER)
        )
        space = _cl.kernel_arg_address_qualifier.to_string(space).lower()
        return Parameter(name, type_, space)

    try:
        names = filter(None, _State.program.get_info(_cl.program_info.KERNEL_NAMES).split(";"))
        kernels = {name: _cl.Kernel(_State.program, name) for name in names}
    except _cl.Error as error:
        return Refusal(str(error))
    return {name: [describe(k, number) for number in range(k.num_args)] for name, k in kernels.items()}


def run(_: Target, launch: Launch, name: str) -> Buffers | Refusal:
    """A kernel of the last program."""
    queue, buffers, outputs = _State.queue, [], {}
    try:
        kernel = _cl.Kernel(_State.program, name)
        for number, argument in enumerate(launch.arguments):
            value = argument.content
            if argument.space == "local":
                value = _cl.LocalMemory(len(value))
            elif argument.space != "private":
                value = _cl.Buffer(queue.context, _cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
            buffers.append(value)
            kernel.set_arg(number, value)
        _cl.enqueue_nd_range_kernel(queue, kernel, launch.gsize, launch.lsize)
        queue.finish()
        for argument, buffer in zip(launch.arguments, buffers, strict=True):
            if argument.is_output:
                _cl._cl._enqueue_read_buffer(queue, buffer, content := bytearray(len(argument.content)))
                outputs[argument.name] = bytes(content)
    except _cl.Error as error:
        return Refusal(str(error))
    return outputs

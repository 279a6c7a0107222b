"""Files that show a kernel, or its bug, with nothing but a C compiler and OpenCL."""

import textwrap
from typing import NamedTuple

import numpy as np

from covfuzz.target import CANNOT_REPRODUCE, Finding
from covfuzz.targets.opencl.language.literals import number
from covfuzz.targets.opencl.launch import Argument, Buffers, Launch
from covfuzz.targets.opencl.platforms import Device

_HANG_SECONDS = 60
_PRINTED = {"i": "%lld", "u": "%llu", "f": "%.17g"}
_PROMOTED = {"i": "long long", "u": "unsigned long long", "f": "double"}

_SCRIPT = f"""#!/bin/sh
# Exits with 0 once the bug is fixed. Needs driver.c beside it, a C compiler and OpenCL's headers.
work=$(mktemp -d) && trap 'rm -r "$work"' EXIT || exit {CANNOT_REPRODUCE}
cc "$(dirname "$0")/driver.c" -o "$work/driver" -lOpenCL || exit {CANNOT_REPRODUCE}
POCL_CACHE_DIR="$work" timeout {_HANG_SECONDS} "$work/driver" "$@" 2>"$work/log"
status=$?
cat "$work/log" >&2
# Oclgrind goes on after it has given up on a kernel.
grep -q "OCLGRIND FATAL ERROR" "$work/log" && exit 1
exit $status
"""

_DRIVER = r"""/* cc driver.c -lOpenCL && ./a.out [on|off [PLATFORM [DEVICE]]]
 *
 * Builds and runs one kernel, with optimizations on or off, and prints its buffers. PLATFORM and DEVICE are
 * parts of names. Exits with 0 if all is as expected, and with @CANNOT@ if there is no such device. */
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *source =
@SOURCE@;
static const size_t gsize[] = {@GSIZE@}, lsize[] = {@LSIZE@};

@ARRAYS@

static cl_int status;
static int wrong;

#define COUNT(array) (sizeof array / sizeof *array)
#define CHECK(call) \
  do { call; if (status) { fprintf(stderr, "error %d: %s\n", status, #call); exit(1); } } while (0)
#define PASS(number, size, value) CHECK(status = clSetKernelArg(kernel, number, size, value))
#define PASS_BUFFER(number, array) \
  CHECK(buffers[number] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof array, array, &status)); \
  PASS(number, sizeof(cl_mem), &buffers[number])
/* A vector of three lanes has a fourth in memory, which may hold anything. */
#define EACH(array, lanes) for (size_t i = 0; i < COUNT(array); i++) if (lanes != 3 || i % 4 != 3)
#define PRINT(number, title, array, lanes, format, type) \
  CHECK(status = clEnqueueReadBuffer(queue, buffers[number], CL_TRUE, 0, sizeof array, array, 0, 0, 0)); \
  printf("%s:", title); \
  EACH(array, lanes) printf(" " format, (type)array[i]); \
  printf("\n")
/* All NaNs are alike, but the two zeros are not. */
#define COMPARE(name, array, expected, lanes, format, type) \
  EACH(array, lanes) \
    if (memcmp(&array[i], &expected[i], sizeof *array) && \
        (array[i] == array[i] || expected[i] == expected[i])) \
      if (wrong++ < 16) \
        fprintf(stderr, "WRONG: number %zu of %s is " format ", not " format "\n", i, name, \
                (type)array[i], (type)expected[i])

static cl_device_id find_device(const char *platform_part, const char *device_part) {
  cl_platform_id platforms[64];
  cl_device_id devices[64];
  cl_uint platform_count = 0, device_count;
  char platform[1024], device[1024], version[1024];
  clGetPlatformIDs(64, platforms, &platform_count);
  for (cl_uint p = 0; p < platform_count; p++) {
    clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
    if (!strstr(platform, platform_part) ||
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 64, devices, &device_count))
      continue;
    for (cl_uint d = 0; d < device_count; d++) {
      clGetDeviceInfo(devices[d], CL_DEVICE_NAME, sizeof device, device, NULL);
      clGetDeviceInfo(devices[d], CL_DRIVER_VERSION, sizeof version, version, NULL);
      if (strstr(device, device_part)) {
        fprintf(stderr, "Platform: %s\nDevice: %s (%s)\n", platform, device, version);
        return devices[d];
      }
    }
  }
  return NULL;
}

int main(int argc, char **argv) {
  int optimize = strcmp(argc > 1 ? argv[1] : "@SETTING@", "off");
  const char *platform = argc > 2 ? argv[2] : @PLATFORM@;
  cl_device_id device = find_device(platform, argc > 3 ? argv[3] : argc > 2 ? "" : @DEVICE@);
  if (!device && argc <= 2)
    device = find_device(platform, "");
  if (!device && !strcmp(platform, "Oclgrind") && !getenv("UNDER_OCLGRIND")) {
    /* Oclgrind is seldom registered as a platform. Its command makes it the only one. */
    setenv("UNDER_OCLGRIND", "1", 1);
    execlp("oclgrind", "oclgrind", argv[0], optimize ? "on" : "off", platform, (char *)NULL);
  }
  if (!device) {
    fprintf(stderr, "found no such device of the platform %s\n", platform);
    return @CANNOT@;
  }
  fprintf(stderr, "Kernel: \"%s\"\nOpenCL optimizations: %s\n", @KERNEL@, optimize ? "on" : "off");

  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_kernel kernel;
  cl_mem buffers[@BUFFERS@];
  CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, &status));
  CHECK(queue = clCreateCommandQueue(context, device, 0, &status));
  CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, &status));
  if (clBuildProgram(program, 1, &device, optimize ? "" : "-cl-opt-disable", NULL, NULL)) {
    static char log[1 << 20];
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fprintf(stderr, "the kernel does not build:\n%s\n", log);
    return 1;
  }
  CHECK(kernel = clCreateKernel(program, @KERNEL@, &status));
@PASSING@
  CHECK(status = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, gsize, lsize, 0, NULL, NULL));
  CHECK(status = clFinish(queue));
@READING@
  fflush(stdout);
  fprintf(stderr, wrong ? "%d numbers are wrong.\n" : "done.\n", wrong);
  return wrong != 0;
}
"""


class _Setting(NamedTuple):
    platform: str
    device: str
    optimized: bool


def files(
    launch: Launch, expected: Buffers | None, finding: Finding | None, default: Device
) -> dict[str, str]:
    """For the device and the setting that the finding blames."""
    setting = _Setting(default.description.platform, default.description.name, True)
    if finding:
        setting = _Setting(*(finding.context[name] for name in _Setting._fields))
    return {"kernel.cl": launch.source, "driver.c": _driver(launch, expected, setting), "repro.sh": _SCRIPT}


def _driver(launch: Launch, expected: Buffers | None, setting: _Setting) -> str:
    arrays, passing, reading = [], [], []
    for position, argument in enumerate(launch.arguments):
        name, type_ = f"arg{position}", argument.type
        if argument.space == "local":
            passing.append(f"PASS({position}, {len(argument.content)}, NULL);")
            continue
        arrays.append(f"/* {argument.name} */\n{_array(name, argument, argument.content)}")
        if argument.space == "private":
            passing.append(f"PASS({position}, sizeof {name}, {name});")
            continue
        passing.append(f"PASS_BUFFER({position}, {name});")
        kind = type_.element.dtype.kind
        shape = f'{type_.lanes}, "{_PRINTED[kind]}", {_PROMOTED[kind]}'
        title = _string(f"{argument.space} {type_} * {argument.name}")
        reading.append(f"PRINT({position}, {title}, {name}, {shape});")
        if expected is not None and argument.is_output:
            arrays.append(_array(f"expected{position}", argument, expected[argument.name]))
            reading.append(f"COMPARE({_string(argument.name)}, {name}, expected{position}, {shape});")
    parts = {
        "CANNOT": str(CANNOT_REPRODUCE),
        "SOURCE": "\n".join(
            f"  {_string(line + chr(10))}" for line in launch.source.removesuffix("\n").split("\n")
        ),
        "GSIZE": ", ".join(map(str, launch.gsize)),
        "LSIZE": ", ".join(map(str, launch.lsize)),
        "ARRAYS": "\n".join(arrays),
        "SETTING": "on" if setting.optimized else "off",
        "PLATFORM": _string(setting.platform),
        "DEVICE": _string(setting.device),
        "KERNEL": _string(launch.kernel),
        "BUFFERS": str(len(launch.arguments) + 1),
        "PASSING": textwrap.indent("\n".join(passing), "  "),
        "READING": textwrap.indent("\n".join(reading), "  "),
    }
    pieces = _DRIVER.split("@")
    pieces[1::2] = (parts[name] for name in pieces[1::2])
    return "".join(pieces)


def _array(name: str, argument: Argument, content: bytes) -> str:
    element = argument.type.element
    lanes = np.frombuffer(content, element.dtype).tolist()
    numbers = (number(element, lane).replace(" ", "") for lane in (lanes if any(content) else lanes[:1]))
    text = f"static cl_{element.name} {name}[{len(lanes)}] = {{{', '.join(numbers)}}};"
    return textwrap.fill(text, 110, subsequent_indent="  ", break_on_hyphens=False)


def _string(text: str) -> str:
    """A C string. Question marks could form trigraphs."""
    escapes = {ord("\n"): "\\n", ord('"'): '\\"', ord("\\"): "\\\\"}
    characters = (escapes.get(b) or (chr(b) if 32 <= b < 127 else f"\\{b:03o}") for b in text.encode())
    return '"' + "".join(characters).replace("??", "?\\?").replace("??", "?\\?") + '"'

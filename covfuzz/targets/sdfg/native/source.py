"""The code that `sdfg.compile()` would generate, without the work that does not change it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from covfuzz.targets.sdfg.native.jobs import Parameter, Source
from covfuzz.targets.sdfg.versions import without_source_maps

if TYPE_CHECKING:
    from dace import SDFG

_BUILD_SETTINGS = ("libraries", "packages", "includes", "files", "compile_flags", "link_flags")
_PROVIDED_LINES = ("#include <dace/dace.h>", '#include "../../include/hash.h"', "/* DaCe AUTO-GENERATED")


def generate(sdfg: SDFG, validate: bool = True) -> Source:
    """Generate code, which consumes the graph. Turn `validate` off only if it has just been validated."""
    from dace import config, data
    from dace.codegen import codegen
    from dace.transformation.passes.fusion_inline import FixNestedSDFGReferences

    with without_source_maps(), config.set_temporary("store_history", value=False):
        # The stock build works on a deep copy, and copying makes these two repairs.
        sdfg.reset_cfg_list()
        FixNestedSDFGReferences().apply_pass(sdfg, {})
        sdfg.fill_scope_connectors()
        frame, *others = codegen.generate_code(sdfg, validate=validate)

    lines = (line.strip() for line in frame.clean_code.splitlines())
    code = "".join(f"{line}\n" for line in lines if line and not line.startswith(("//", *_PROVIDED_LINES)))
    # Instrumentation names its reports by a hash from a header of the stock build.
    code = code.replace(f"__HASH_{sdfg.name}", '"hash"')
    init_signature = re.findall(rf"__dace_init_{sdfg.name}\((.*)\)", code)[-1]
    arguments = sdfg.arglist()
    is_callable = all(map(_holds_numbers, arguments.values()))
    return Source(
        name=sdfg.name,
        code=code,
        runs_on_host=is_callable
        and not any(other.linkable for other in others)
        and not _needs_libraries(frame),
        parameters=tuple(
            Parameter(name, element_type(descriptor), not isinstance(descriptor, data.Scalar))
            for name, descriptor in arguments.items()
            if is_callable
        ),
        init_parameters=tuple(re.findall(r"(\w+)\s*(?:,|$)", init_signature)),
    )


def element_type(descriptor: Any) -> str:
    """NumPy's name for it. That of a vector is that of its lanes."""
    return str(getattr(descriptor.dtype, "vtype", descriptor.dtype).as_numpy_dtype().name)


def _holds_numbers(descriptor: Any) -> bool:
    from dace import data, dtypes

    others = dtypes.pointer | dtypes.struct | dtypes.callback | dtypes.opaque
    is_plain = isinstance(descriptor, data.Array | data.Scalar) and not isinstance(descriptor.dtype, others)
    return is_plain and descriptor.dtype.type is not None


def _needs_libraries(code_object: Any) -> bool:
    from dace.library import get_environments_and_dependencies

    return any(
        getattr(environment, f"cmake_{setting}")
        for environment in get_environments_and_dependencies(code_object.environments)
        for setting in _BUILD_SETTINGS
    )

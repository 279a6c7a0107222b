"""The work-items of a launch, numbered with the first dimension running fastest."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

from covfuzz.targets.opencl.launch import Extent


@dataclass(frozen=True)
class Grid:
    gsize: Extent
    lsize: Extent

    @property
    def items(self) -> int:
        return math.prod(self.gsize)

    @property
    def group_size(self) -> int:
        return math.prod(self.lsize)

    @property
    def groups(self) -> Extent:
        return tuple(whole // part for whole, part in zip(self.gsize, self.lsize, strict=True))

    def identity(self, function: str, dimension: int) -> list[int]:
        """What `get_<function>(dimension)` gives each work-item."""
        whole, part = self.gsize[dimension], self.lsize[dimension]
        ids = [item // math.prod(self.gsize[:dimension]) % whole for item in range(self.items)]
        if function.endswith("_id"):
            return [{"global_id": i, "local_id": i % part, "group_id": i // part}[function] for i in ids]
        return [{"global_size": whole, "local_size": part, "num_groups": whole // part}[function]] * len(ids)

    @cached_property
    def peers(self) -> list[list[int]]:
        """For each work-item, those of its group, in the order of their local ids."""
        groups: dict[tuple[int, ...], list[int]] = {}
        keys = list(zip(*(self.identity("group_id", dimension) for dimension in range(3)), strict=True))
        for item, key in enumerate(keys):
            groups.setdefault(key, []).append(item)
        return [groups[key] for key in keys]


grid_of = lru_cache(maxsize=256)(Grid)

"""The DaCe targets on serialized SDFGs: users' own `.sdfg` and `.sdfgz` files."""

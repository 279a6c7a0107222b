"""DaCe: the SDFG language and the targets that use it."""

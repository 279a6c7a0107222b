"""Running a target: in a process of its own, instrumented, and in batches."""

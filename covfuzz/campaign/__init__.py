"""A campaign: a supervisor that owns the work folder, and workers that fuzz and triage."""

"""Corpora, findings and regressions on disk."""

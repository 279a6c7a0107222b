"""covfuzz: a grammar-driven, coverage-guided fuzzer for compilers."""

from covfuzz.feedback import feature, tick
from covfuzz.grammar import Node
from covfuzz.target import Deferred, Finding, Passed, Reached, Rejected, Target

__all__ = ["Deferred", "Finding", "Node", "Passed", "Reached", "Rejected", "Target", "feature", "tick"]

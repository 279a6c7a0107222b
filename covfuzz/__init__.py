"""covfuzz: a grammar-driven, coverage-guided fuzzer for compilers."""

from covfuzz.feedback import feature
from covfuzz.grammar import Node
from covfuzz.target import Deferred, Finding, Rejected, Target

__all__ = ["Deferred", "Finding", "Node", "Rejected", "Target", "feature"]

"""The grammar engine: from a Lark grammar to trees, bytes, text, mutations and reductions."""

from covfuzz.grammar.binder import bind, first_unbound, is_in_language
from covfuzz.grammar.codec import decode, encode
from covfuzz.grammar.generator import Generator
from covfuzz.grammar.grammar import Grammar
from covfuzz.grammar.mutator import Mutator
from covfuzz.grammar.reducer import reduce
from covfuzz.grammar.tree import Node
from covfuzz.grammar.verbatim import is_verbatim, verbatim

__all__ = [
    "Generator",
    "Grammar",
    "Mutator",
    "Node",
    "bind",
    "decode",
    "encode",
    "first_unbound",
    "is_in_language",
    "is_verbatim",
    "reduce",
    "verbatim",
]

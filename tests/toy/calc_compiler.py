"""A pretend compiler with two planted bugs."""

import re


class Refusal(Exception):
    pass


def fold_maximum(text):
    if re.search(r"max\([^;)]*\*", text):
        raise IndexError("cannot fold a product inside max")


def enter_block(text):
    if re.search(r"\{\s*\{", text):
        raise KeyError("no parent \x1b[31mscope")


def compile_text(text):
    if "77" in text:
        raise Refusal("unlucky number")
    if "let" in text:
        text = text.replace("let", "")
    fold_maximum(text)
    enter_block(text)

"""Every private name of Lark that covfuzz uses is in this module."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import lark
import lark.load_grammar
from lark.common import ParserConf
from lark.grammar import NonTerminal, Symbol
from lark.parsers import lalr_analysis

from covfuzz.grammar.specialising import Lazy

_LOADER: Any = lark.load_grammar
_LALR: Any = lalr_analysis


def load(source: str, path: str, import_paths: Any) -> Any:
    """The grammar's definitions, with its imports, overrides and extensions applied."""
    return _LOADER.load_grammar(source, path, import_paths, False)[0]


def cached_lalr(source: str, definitions: Any, cache: str, **options: Any) -> lark.Lark:
    """Lark's cache keeps the table, but not the definitions, and turns the patterns' flags into lists."""
    parser = lark.Lark(source, parser="lalr", cache=cache, **options)
    parser.grammar = definitions
    for terminal in parser.terminals:
        terminal.pattern.flags = frozenset(terminal.pattern.flags)
    return parser


def patterns(definitions: Any) -> list[str]:
    """Every regular expression that is written in the grammar."""
    trees = [tree for _, (tree, _) in definitions.term_defs if tree]
    trees += [tree for _, _, tree, _ in definitions.rule_defs]
    literals = (literal.children[0] for tree in trees for literal in tree.find_data("literal"))
    return [_LOADER._literal_to_pattern(literal).to_regexp() for literal in literals]


def declared(definitions: Any) -> list[str]:
    return [str(name) for name, (tree, _) in definitions.term_defs if tree is None]


def rule_uses(definitions: Any) -> dict[str, set[str]]:
    """For each rule that is no template, the rules that it names. What a template names counts as used."""
    uses = {
        str(name): {str(symbol.name) for symbol in tree.scan_values(lambda v: isinstance(v, NonTerminal))}
        for name, _, tree, _ in definitions.rule_defs
    }
    templates = {str(name) for name, parameters, _, _ in definitions.rule_defs if parameters}
    by_templates = {used for name in templates for used in uses.pop(name)}
    return {name: used | by_templates for name, used in uses.items()}


def newline_terminal(definitions: Any, indent: str) -> str | None:
    """The terminal that stands before `indent` in some rule, else one that is named like a newline."""
    for _, _, tree, _ in definitions.rule_defs:
        symbols = list(tree.scan_values(lambda value: isinstance(value, Symbol)))
        for previous, symbol in pairwise(symbols):
            if symbol.name == indent and previous.is_term:
                return str(previous.name)
    names = (str(name) for name, (tree, _) in definitions.term_defs if tree)
    return next((name for name in names if name.strip("_") in ("NL", "NEWLINE", "EOL")), None)


def build_with(parser: lark.Lark, builder: Callable[[str, str | None], Callable[[list[Any]], Any]]) -> None:
    """Replace Lark's tree building. `builder(rule, alias)` gives what to call with a match's children.

    The rules that Lark makes up for repeats are spliced into their parent.
    """
    for rule in parser.rules:
        name = str(rule.origin.name)
        build = None if name.startswith("__") else builder(name, rule.alias)
        parser._callbacks[rule] = _splicing(build)


def _splicing(build: Callable[[list[Any]], Any] | None) -> Callable[[list[Any]], Any]:
    def callback(children: list[Any]) -> Any:
        # Repeats recurse on the left: growing that list in place keeps a long one linear.
        flat = children[0] if children and type(children[0]) is list else []
        for child in children[1:] if flat else children:
            flat += child if type(child) is list else [child]
        return build(flat) if build else flat

    return callback


class Bodies:
    """The rules' EBNF, with terminals named and templates applied."""

    def __init__(self, parser: lark.Lark) -> None:
        terminals = list(parser.terminals)
        self._patterns = {terminal.name: terminal.pattern for terminal in terminals}
        self._definitions = [
            (name, parameters, _LOADER.nr_deepcopy_tree(body), options)
            for name, parameters, body, options in parser.grammar.rule_defs
        ]
        self._by_name: dict[str, Any] = {}
        self._prepare = (
            _LOADER.PrepareLiterals()
            * _LOADER.ValidateSymbols()
            * _LOADER.PrepareAnonTerminals(terminals)
            * _LOADER.ApplyTemplates(self._definitions)
        )

    def of(self, rule: str) -> tuple[list[Any], bool]:
        """Its alternatives, and whether it is marked with a question mark."""
        # Each use of a template adds a definition.
        self._by_name |= {str(new[0]): new for new in self._definitions[len(self._by_name) :]}
        _, _, body, options = self._by_name[rule]
        return self._prepare.transform(body).children, options.expand1

    def pattern(self, terminal: str) -> Any:
        """None for one that is only declared."""
        return self._patterns.get(terminal)


def regex_engine(parser: lark.Lark) -> tuple[Any, int]:
    return parser.lexer_conf.re_module, parser.lexer_conf.g_regex_flags


class Scanner(NamedTuple):
    """Lark's lexer for one place. A match's `lastgroup` names the terminal, unless `retype` has that name."""

    match: Any
    retype: dict[str, Callable[[Any], Any]]
    names: list[str]


def scanners(parser: lark.Lark) -> Lazy:
    """By the LALR parser's state. Any key does for a basic lexer."""
    outer = parser.parser.lexer
    outer = outer.lexer if parser.options.postlex else outer

    def scanner(state: int) -> Scanner:
        lexer = outer.lexers[state] if hasattr(outer, "lexers") else outer
        [expression] = lexer.scanner._mres or [parser.lexer_conf.re_module.compile("(?!)")]
        return Scanner(expression.match, lexer.callback, [terminal.name for terminal in lexer.terminals])

    return Lazy(scanner)


class Table(NamedTuple):
    """By state and symbol, the next state, or the length and the rule to reduce by."""

    actions: dict[int, dict[str, Any]]
    start: int
    end: int


def lalr_table(parser: lark.Lark) -> Table:
    table, start = parser.parser.parser._parse_table, parser.options.start[0]
    actions = {
        state: {
            str(symbol): what if action is _LALR.Shift else (len(what.expansion), str(what.origin.name))
            for symbol, (action, what) in row.items()
        }
        for state, row in table.states.items()
    }
    return Table(actions, table.start_states[start], table.end_states[start])


def has_conflicts(parser: lark.Lark) -> bool:
    """Whether Lark settled a conflict to build its LALR table, which leaves some sentences unparsable."""
    try:
        _LALR.LALR_Analyzer(ParserConf(parser.rules, {}, parser.options.start), strict=True).compute_lalr()
    except lark.GrammarError:
        return True
    return any(rule.options.priority for rule in parser.rules)


def delivered_tokens(parser: lark.Lark, text: str, tokens: list[lark.Token]) -> None:
    """Append what the postlexer hands to the parser. Raises where either of them gives up."""
    if parser.options.parser != "lalr":
        stream: Any = parser.parser._make_lexer_thread(text)
        for token in stream.lex(None):
            tokens.append(token)
        return
    interactive: Any = parser.parse_interactive(text)
    interactive.parser_state.parse_conf.callbacks = {}
    for token in interactive.iter_parse():
        tokens.append(token)
    interactive.feed_eof()


def watch_earley(parser: lark.Lark, on_step: Callable[[], object]) -> None:
    """Have `on_step` called for each position of the text."""
    earley = parser.parser.parser
    step = earley.predict_and_complete

    def watched(*arguments: Any) -> Any:
        on_step()
        return step(*arguments)

    earley.predict_and_complete = watched

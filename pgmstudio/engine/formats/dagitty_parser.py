"""The syntax of DAGitty's text: its language after DOT, and the lists of its old versions."""

import re
from dataclasses import dataclass, field
from itertools import product
from urllib.parse import unquote

from pgmstudio.engine.core.errors import FileError, TooLargeError
from pgmstudio.engine.core.formatting import quoted
from pgmstudio.engine.formats.common.tokenizer import C_COMMENT, Token
from pgmstudio.engine.formats.limits import MAX_NESTING

MAX_CHARACTERS = 2_000_000
#: Two groups in braces can stand for millions of links, so these are counted as they are made.
MAX_LINKS = 100_000

_KINDS = ("dag", "pdag", "mag", "pag", "digraph", "graph")
#: Each link that points left, and how it is written from its other end.
_MIRRORED = {"<-": "->", "<-@": "@->", "--@": "@--"}
_TOKEN = re.compile(
    rf"(?P<skipped>(?:[\s;,]+|#[^\n]*|{C_COMMENT})*+)"
    r"(?:(?P<link><->|<-@|@->|@-@|@--|--@|<-|->|--)|(?P<mark>[][{}=])"
    r'|"(?P<string>(?:\\"|[^"])*+)"|(?P<word>(?:-?[\w.%])++)|(?P<end>\Z)|(?P<other>.))',
    re.DOTALL,
)
_R_CALL = re.compile(r"""\bdagitty\s*\(\s*(['"])((?:\\.|(?!\1).)*+)\1""", re.DOTALL)
_OLD_VARIABLE = re.compile(r"([\w.%~!*'()-]+)\s+([\dEOAU]+)(?:\s+@(\S+))?")
_OLD_ROLES = {"E": "exposure", "O": "outcome", "A": "adjusted", "U": "latent"}


@dataclass
class ParsedGraph:
    """What a text says, before any of it is checked."""

    kind: str = "dag"
    name: str = ""
    options: dict[str, str] = field(default_factory=dict)
    #: The attributes of each variable. A flag, such as ``latent``, has the value "".
    variables: dict[str, dict[str, str]] = field(default_factory=dict)
    #: The line of each (variable, symbol, variable). No symbol points left.
    links: dict[tuple[str, str, str], int] = field(default_factory=dict)
    link_attributes: set[str] = field(default_factory=set)


def parse(text: str) -> ParsedGraph:
    """Read DAGitty's text, which may stand inside a call of ``dagitty()`` in R."""
    if len(text) > MAX_CHARACTERS:
        raise TooLargeError(f"DAGitty's text may have at most {MAX_CHARACTERS:,} characters.")
    if call := _R_CALL.search(text):
        code = re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nt" else escape[1], call[2])
        # The empty lines keep the numbers of the others.
        text = "\n" * text.count("\n", 0, call.start(2)) + code
    first_line = text.strip().partition("\n")[0].strip()
    if _OLD_VARIABLE.fullmatch(first_line) and not re.search("[{>]|<-", text):
        return _parse_lists(text)
    return _Parser(text).read()


class _Parser:
    """Reads the statements by recursive descent."""

    def __init__(self, text: str) -> None:
        self._graph = ParsedGraph()
        self._links_made = 0
        #: The tokens that are left, with the next one last. Each position is a line.
        self._tokens = _tokens(text)[::-1]

    def read(self) -> ParsedGraph:
        """Return the graph. As in DAGitty, a text with links needs no ``dag { }`` around it."""
        if self._tokens[-1].text.lower() == "strict":
            self._tokens.pop()
        ahead = self._tokens[:-4:-1]
        kinds = [token.kind for token in ahead]
        if "{" in kinds and "link" not in kinds[:2] and ahead[0].text.lower() in _KINDS:
            self._graph.kind = self._tokens.pop().text.lower()
            if not self._accept("{"):
                self._graph.name = self._name()
                self._accept("{")
            self._statements("}", 1)
            if not self._accept("end"):
                raise self._unexpected("nothing after the graph")
        elif kinds[:2] != ["word", "{"] and any(token.kind == "link" for token in self._tokens):
            self._statements("end", 1)
        else:
            raise self._unexpected('"dag {", "pdag {", "mag {" or "pag {"')
        return self._graph

    def _accept(self, kind: str) -> bool:
        is_next = self._tokens[-1].kind == kind
        if is_next:
            self._tokens.pop()
        return is_next

    def _unexpected(self, wanted: str) -> FileError:
        token = self._tokens[-1]
        return FileError(f"expected {wanted}, found {token}.", token.position)

    def _value(self, wanted: str) -> str:
        if self._tokens[-1].kind not in ("word", "string"):
            raise self._unexpected(wanted)
        return self._tokens.pop().text

    def _name(self) -> str:
        token = self._tokens[-1]
        name = self._value('a name or "}"' if token.kind == "end" else "a name")
        if token.kind == "string":
            return name
        if "-" in name:
            cause = f"{token} is no link. Write -> for an arc, or put the name in double quotes."
            raise FileError(cause, token.position)
        return unquote(name)

    def _statements(self, closing: str, depth: int) -> dict[str, None]:
        """Read up to the closing token, and return the variables that were named."""
        if depth > MAX_NESTING:
            raise FileError(
                f"groups are nested over {MAX_NESTING} deep.", self._tokens[-1].position
            )
        named: dict[str, None] = {}
        while not self._accept(closing):
            ahead = self._tokens[:-3:-1]
            if ahead[-1].kind == "=":
                self._graph.options.update([self._attribute()])
            elif ahead[0][:2] == ("word", "graph") and ahead[-1].kind == "[":
                self._tokens.pop()
                self._graph.options.update(self._attributes())
            else:
                named.update(self._chain(depth))
        return named

    def _chain(self, depth: int) -> dict[str, None]:
        """Read variables or groups that links join, or a lone one, and any attributes."""
        left = self._group(depth)
        named = dict(left)
        if self._tokens[-1].kind != "link":
            if attributes := self._attributes():
                for name in left:
                    self._graph.variables[name].update(attributes)
            return named
        while self._tokens[-1].kind == "link":
            _, symbol, line = self._tokens.pop()
            right = self._group(depth)
            self._links_made += len(left) * len(right)
            if self._links_made > MAX_LINKS:
                raise FileError(f"the graph is over the limit of {MAX_LINKS:,} links.", line)
            for a, b in product(left, right):
                link = (b, _MIRRORED[symbol], a) if symbol in _MIRRORED else (a, symbol, b)
                self._graph.links.setdefault(link, line)
            named.update(right)
            left = right
        self._graph.link_attributes.update(self._attributes())
        return named

    def _group(self, depth: int) -> dict[str, None]:
        if self._accept("{"):
            return self._statements("}", depth + 1)
        name = self._name()
        self._graph.variables.setdefault(name, {})
        return {name: None}

    def _attributes(self) -> dict[str, str]:
        attributes: dict[str, str] = {}
        while self._accept("["):
            while not self._accept("]"):
                attributes.update([self._attribute()])
        return attributes

    def _attribute(self) -> tuple[str, str]:
        key = self._value('an attribute or "]"').lower()
        return key, self._value("a value") if self._accept("=") else ""


def _tokens(text: str) -> list[Token]:
    """Return the tokens, each with its line as its position. The last is of the kind ``end``."""
    tokens = []
    line = 1
    for match in _TOKEN.finditer(text.rstrip()):
        kind = str(match.lastgroup)
        content = match[kind]
        line += match["skipped"].count("\n")
        if content == '"' and kind == "other":
            raise FileError("this quotation is never closed.", line)
        if kind == "other":
            cause = f"{quoted(content)} is no part of a link, and a name with it needs quotes."
            raise FileError(cause, line)
        unescaped = re.sub(r'\\(?:(")|[\r\n]+)', r"\1", content) if "\\" in content else content
        tokens.append(Token(content if kind == "mark" else kind, unescaped, line))
        line += content.count("\n")
        if kind == "end":
            break
    return tokens


def _parse_lists(text: str) -> ParsedGraph:
    """Read a line for each variable, an empty line, and then each parent with its children."""
    graph = ParsedGraph()
    is_declaring = True
    for line, content in enumerate(text.split("\n"), 1):
        if not content.strip():
            is_declaring = not graph.variables
        elif is_declaring:
            declared = _OLD_VARIABLE.fullmatch(content.strip())
            if not declared:
                raise FileError('expected a name and its role, such as "Smoking E".', line)
            name, letters, position = declared.groups()
            attributes = {role: "" for letter, role in _OLD_ROLES.items() if letter in letters}
            if position:
                attributes["pos"] = position
            graph.variables[unquote(name)] = attributes
        else:
            _add_children(graph, content.split(), line)
    return graph


def _add_children(graph: ParsedGraph, words: list[str], line: int) -> None:
    names = [unquote(word) for word in words if not word.startswith("@")]
    if len(names) < len(words):
        graph.link_attributes.add("pos")
    for name in names:
        if name not in graph.variables:
            raise FileError(f"{quoted(name)} is not among the variables listed above.", line)
    for child in names[1:]:
        # In this syntax, arcs in both directions are a two-headed arc.
        is_mutual = graph.links.pop((child, "->", names[0]), None)
        graph.links[names[0], "<->" if is_mutual else "->", child] = line
    if len(graph.links) > MAX_LINKS:
        raise FileError(f"the graph is over the limit of {MAX_LINKS:,} links.", line)

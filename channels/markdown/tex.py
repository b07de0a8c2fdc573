"""A simple TeX formula as one line of Unicode. Where the meaning could change, there is no conversion."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from channels.markdown import tex_symbols as symbols
from channels.markdown.tex_symbols import SymbolKind

LONGEST = 500  # characters; more is not readable on one line
DEEPEST = 12  # brackets and arguments

_TOKEN = re.compile(r"\\[A-Za-z]+|\\?.", re.DOTALL)
_NEXT = re.compile(r"\s*(\\[A-Za-z]+|\d+(?:(?:\.|\{,\})\d+)*|\.\d+|:=|\\?.|)", re.DOTALL)
_WORDS = re.compile(r"\s*\{((?:[^\\{}$^_%&@]|\\[ %$&#_])*)\}")
_ROOT_INDEX = re.compile(r"\s*\[([^\]]*)\]")
_TEXT_COMMANDS = frozenset([r"\text", r"\textrm", r"\textbf", r"\textit", r"\mbox", r"\operatorname"])
# TeX reads these otherwise than their writer may have meant: x^10, x_max, x^-1, a != b, a -> b, a ** b, two equations.
_is_doubtful = re.compile(
    r"(?:[\^_]|\\sqrt)\s*(?:\d\.?\d|[A-Za-z]{2}|[-+][\w\\({])|!=|->|<-|\*\*|[^\s=][ \t]*=.*\n\s*[^\s=].*="
).search
_is_differential = re.compile(r"[d∂][²³]?[^\W\d][²³]?|[d∂][²³]?").fullmatch
_OPERANDS = (SymbolKind.NUMBER, SymbolKind.LETTER, SymbolKind.CLOSED)
_LOOSE = (None, SymbolKind.RELATION, SymbolKind.SEPARATOR)
_INFIX = (SymbolKind.SIGN, SymbolKind.OPERATOR, SymbolKind.RELATION)
_RAISED = frozenset(symbols.SCRIPTS["^"].values())
_SCRIPTED = (_RAISED | {*symbols.SCRIPTS["_"].values()}) - {"°", "′"}


class _Unsupported(Exception):
    pass


class _Atom(NamedTuple):
    text: str
    kind: SymbolKind
    spaced: bool = False  # a space was written before it
    marks: str = ""  # the ^ and _ that it has had


def to_unicode(tex: str) -> str | None:
    if len(tex) > LONGEST:
        return None
    tex = tex.strip()
    if not _is_doubtful(tex):
        with suppress(_Unsupported):
            return _written(_Parser(tex).sequence({""})[0]).strip() or None
    return None


class _Parser:
    def __init__(self, tex: str) -> None:
        self.tex = tex
        self.position = self.depth = 0

    def take(self) -> tuple[str, str]:
        """The space before the next token, and that token. It is empty at the end."""
        found = _NEXT.match(self.tex, self.position)
        assert found
        self.position = found.end()
        return self.tex[found.start() : found.start(1)], found[1]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST:
            raise _Unsupported

    def sequence(self, closers: Collection[str]) -> tuple[list[_Atom], str]:
        atoms: list[_Atom] = []
        spaced = after_name = False
        while True:
            space, token = self.take()
            if token in closers:
                return atoms, token
            if token in symbols.SPACES or token in symbols.LAYOUT_ONLY:
                spaced = spaced or token in symbols.SPACES
            elif token in ("^", "_", "'", "!"):
                atoms.append(self.suffixed(atoms.pop() if atoms else _Atom("", SymbolKind.OTHER), token))
            else:
                first, *others = self.atoms(token)
                if "\n" in space and atoms and atoms[-1].kind not in _INFIX and first.kind not in _INFIX:
                    raise _Unsupported  # probably meant as two lines
                spaced = spaced or first.spaced or (bool(space) and not after_name)
                atoms += [first._replace(spaced=spaced), *others]
                spaced = False
            after_name = token[0] == "\\" and token in symbols.SYMBOLS

    def suffixed(self, base: _Atom, mark: str) -> _Atom:
        if base.kind in (*_INFIX, SymbolKind.SEPARATOR) or mark in base.marks:
            raise _Unsupported
        if base.kind in (SymbolKind.ROOT, SymbolKind.FRACTION, SymbolKind.BOXED):
            base = _Atom(f"({base.text})", SymbolKind.CLOSED, base.spaced)
        kind = SymbolKind.CLOSED if base.kind in _OPERANDS else base.kind
        if mark in "'!":
            return _Atom(base.text + mark.replace("'", "′"), kind, base.spaced, base.marks)
        forms, script = symbols.SCRIPTS[mark], self.argument()
        text = _written(script).replace(" ", "")
        has_words = any(atom.kind is SymbolKind.FUNCTION or " " in atom.text for atom in script if atom.text[:1] != "(")
        runs_together = (has_words and len(script) > 1) or ("∘" in text and len(text) > 1)
        if not text or runs_together or not forms.keys() >= set(text):
            raise _Unsupported
        return _Atom(base.text + "".join([forms[each] for each in text]), kind, base.spaced, base.marks + mark)

    def argument(self) -> list[_Atom]:
        _, token = self.take()
        if token[:1].isdigit():  # without braces it is one digit, as in \frac12
            self.position -= len(token) - 1
            token = token[0]
        if token in symbols.OPENERS:
            raise _Unsupported
        if token != "{":
            return self.atoms(token)
        self.descend()
        atoms, _ = self.sequence({"}"})
        self.depth -= 1
        if not atoms:
            raise _Unsupported
        return atoms

    def atoms(self, token: str) -> list[_Atom]:
        if symbol := symbols.SYMBOLS.get(token):
            return [_Atom(*symbol)]
        if token[-1:].isdecimal() and token[0] != "\\":
            return [_Atom(token.replace("{,}", ","), SymbolKind.NUMBER)]
        if token.isalpha() and unicodedata.category(token) != "Lm":
            return [_Atom(token, SymbolKind.LETTER)]
        self.descend()
        atoms = self.construct(token)
        self.depth -= 1
        return atoms

    def construct(self, token: str) -> list[_Atom]:
        if token in symbols.OPENERS:
            inner, closer = self.sequence(symbols.CLOSERS)
            return [_Atom(symbols.OPENERS[token] + _written(inner) + symbols.CLOSERS[closer], SymbolKind.CLOSED)]
        if token in symbols.FRACTIONS:
            return [_fraction(self.argument(), self.argument())]
        if token in _TEXT_COMMANDS:
            return [self.words(is_function=token == r"\operatorname")]
        if token in symbols.ACCENTS:
            match self.argument():
                case [_Atom(text, SymbolKind.LETTER)] if len(text) == 1:
                    return [_Atom(unicodedata.normalize("NFC", text + symbols.ACCENTS[token]), SymbolKind.LETTER)]
        elif token in symbols.ALPHABETS:
            return [_in_alphabet(atom, symbols.ALPHABETS[token]) for atom in self.argument()]
        match token:
            case "{" | r"\mathrm" | r"\mathit":
                self.position -= token == "{"
                atoms = self.argument()
                # Braces group for the writer, yet the reader does not see them.
                if len(atoms) == 1 or (token != "{" and not any(atom.kind in _INFIX for atom in atoms)):
                    return atoms
            case r"\left":
                return [self.delimited()]
            case r"\sqrt":
                return [self.root()]
            case r"\pmod":
                return [_Atom(f"(mod {_written(self.argument())})", SymbolKind.SEPARATOR, spaced=True)]
            case r"\boxed":
                atoms = self.argument()
                return atoms if len(atoms) == 1 else [_Atom(_written(atoms), SymbolKind.BOXED)]
        raise _Unsupported

    def words(self, is_function: bool) -> _Atom:
        found = _WORDS.match(self.tex, self.position)
        if not found or not found[1]:
            raise _Unsupported
        self.position = found.end()
        text = re.sub(r"[\s~]+", " ", found[1].replace("\\", ""))
        return _Atom(
            text, SymbolKind.FUNCTION if is_function else SymbolKind.CLOSED if text.isalpha() else SymbolKind.OTHER
        )

    def delimited(self) -> _Atom:
        opener = (symbols.OPENERS | symbols.BARS).get(self.take()[1])
        inner, _ = self.sequence({r"\right"})
        closer = (symbols.CLOSERS | symbols.BARS).get(self.take()[1])
        text = _written(inner)
        if not opener or not closer or (opener in "|‖" and opener in text):  # bars of one size do not nest
            raise _Unsupported
        return _Atom(opener + text + closer, SymbolKind.CLOSED)

    def root(self) -> _Atom:
        index = _ROOT_INDEX.match(self.tex, self.position)
        if not (sign := symbols.ROOTS.get(index[1] if index else "2")):
            raise _Unsupported
        self.position = index.end() if index else self.position
        match self.argument():
            case [_Atom(text, SymbolKind.NUMBER | SymbolKind.LETTER)]:
                return _Atom(sign + text, SymbolKind.ROOT)
            case atoms:
                return _Atom(f"{sign}({_written(atoms)})", SymbolKind.ROOT)


def _in_alphabet(atom: _Atom, alphabet: str) -> _Atom:
    if atom.kind is SymbolKind.LETTER and atom.text.isascii():
        name = f"{alphabet} {'CAPITAL' if atom.text.isupper() else 'SMALL'} {atom.text}"
        for prefix in ("MATHEMATICAL ", ""):  # the best known, such as ℝ, came first and have shorter names
            with suppress(KeyError):
                return atom._replace(text=unicodedata.lookup(prefix + name))
    raise _Unsupported


def _fraction(above: Sequence[_Atom], below: Sequence[_Atom]) -> _Atom:
    top, bottom = _written(above), _written(below)
    if not (_is_differential(top) and _is_differential(bottom) and top[0] == bottom[0]):
        if any(atom.kind not in (*_OPERANDS, SymbolKind.ROOT) for atom in above) or any(
            atom.spaced for atom in above[1:]
        ):
            top = f"({top})"
        if len(below) > 1 or below[0].kind not in (*_OPERANDS, SymbolKind.ROOT):
            bottom = f"({bottom})"
    return _Atom(f"{top}/{bottom}", SymbolKind.FRACTION)


def _written(atoms: Sequence[_Atom]) -> str:
    text = ""
    previous: _Atom | None = None
    binds_left: SymbolKind | None = None  # of what comes before, looking past signs as in a ÷ -b
    was_infix = in_bars = False
    for index, atom in enumerate(atoms):
        following = atoms[index + 1].kind if index + 1 < len(atoms) else None
        if (
            atom.kind is SymbolKind.FRACTION
            and previous
            and previous.kind is SymbolKind.NUMBER
            and atom.text[0].isdigit()
        ):
            raise _Unsupported  # a mixed number, or a product
        if previous and atom.text[0] in _SCRIPTED:
            raise _Unsupported  # x^2{^3} is not x²³
        piece = f"({atom.text})" if _needs_brackets(atom, text, binds_left, following) else atom.text
        follows_operand = previous is not None and previous.kind not in (
            *_INFIX,
            SymbolKind.SEPARATOR,
            SymbolKind.FUNCTION,
        )
        is_unary = not follows_operand or text.endswith(("/", "|") if in_bars else "/")
        is_infix = atom.kind in _INFIX and not (is_unary and atom.kind is SymbolKind.SIGN)
        in_bars ^= atom.text.startswith("|") and atom.kind is SymbolKind.OTHER
        if previous and not text[-1:].isspace() and not piece[0].isspace():
            joins_relation = previous.kind is atom.kind is SymbolKind.RELATION and not atom.spaced  # <=
            if not joins_relation and (is_infix or was_infix or _needs_space(previous, atom, piece)):
                text += " "
        text += piece
        if is_infix or atom.kind is not SymbolKind.SIGN:
            binds_left = atom.kind
        previous, was_infix = atom, is_infix and index > 0
    return text


def _needs_brackets(atom: _Atom, before: str, left: SymbolKind | None, right: SymbolKind | None) -> bool:
    match atom.kind:
        case SymbolKind.FRACTION:
            return not {left, right} <= {*_LOOSE, SymbolKind.SIGN}
        case SymbolKind.BOXED:
            return not {left, right} <= {*_LOOSE} or before.endswith(("-", "−", "±", "∓"))
        case SymbolKind.ROOT:  # √2x may be the root of 2x, and x³√y a cube root
            return right not in (*_LOOSE, *_INFIX) or before[-1:] in _RAISED
    return False


def _needs_space(previous: _Atom, atom: _Atom, piece: str) -> bool:
    if atom.kind is SymbolKind.SEPARATOR:
        return piece[0] == "("
    if previous.kind is SymbolKind.FUNCTION:
        return piece[0] not in "(["
    if previous.text in (",", ";"):
        return atom.spaced or atom.kind is not SymbolKind.NUMBER
    if previous.kind is SymbolKind.SIGN:
        return False
    if atom.kind is SymbolKind.FUNCTION:
        return previous.kind is not SymbolKind.OTHER or atom.spaced
    return atom.spaced or (previous.text[-1:].isdecimal() and piece[0] in ".0123456789")

"""Where TeX formulas are. The same signs also mark prices, shell variables and escaped brackets, which are prose.

No formula holds a backtick, a fence or a wrapper, so none reaches into code, out of it, or into the next `<p>`.
The search for a closer ends at the next opener of its kind, which keeps the cost linear.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from turnreply.formula_signs import LABEL
from turnreply.markdown_code import fence_at

LONGEST = 10_000  # characters

_MARGIN = r"(?:[ \t>]|(?:[-+*]|\d{1,9}[.)])[ \t])*+"
_ENVIRONMENT = (
    r"(?:equation|(?:fl)?align(?:ed)?(?:at)?|gather(?:ed)?|multline|eqnarray|split|(?:display)?math"
    r"|[dr]?cases|(?:[pbBvV]|small)?matrix|array)\*?"
)
_OPENER = re.compile(
    rf"""(?P<opener> \$++ | \\[(\[] | \\begin\{{{_ENVIRONMENT}\}} )
       | (?P<undecided> \\(?:b(?:e(?:g(?:i(?:n(?:\{{[A-Za-z*]*)?)?)?)?)?)?\Z )
       | (?P<fence> ```|~~~ )
       | \\.                                        # an escape
       | ://(?:[A-Za-z0-9_.~:/?#@!$&*+,;=%-]|\\[()])*+      # a web address
       | \]\((?:[\w./-]|\\[()])*+                   # a link's target
    """,
    re.VERBOSE,
)
_CLOSERS = {"$": "$", "$$": "$$", "\\(": "\\)", "\\[": "\\]"}

_COMMAND = re.compile(r"\\[A-Za-z]+(?:\*?\{(?:[^{}]++|\{[^{}]*+\})*+\})?")
_is_margin = re.compile(_MARGIN).fullmatch
_margin_of = re.compile(_MARGIN).match
_is_label = re.compile(LABEL).fullmatch
_has_blank_line = re.compile(r"\n[^\S\n]*+\n").search
_has_notation = re.compile(r"[\^=]|(?<!\\)_[{\d]|\b[A-Za-z]_[A-Za-z]\b|\\[{|%$]").search
_has_operator = re.compile(r"[+*/<>]").search
_has_operand = re.compile(r"[^\W_]").search
# A word beside another operand with only a space between them, or a script that formulas are not written in.
_has_words = re.compile(
    r"[A-Za-z]{2}[,.:;*)]*+\s++[(*]*+\w|\w[,.:;*)]*+\s++[(*]*+[A-Za-z]{2}|[\u0400-\u1cff\u3000-\ud7ff]"
).search
_has_sentence = re.compile(r'\b(?:[A-Za-z]{2,}+,? ){3}[A-Za-z]{2}|://|\*\*[A-Za-z]{2}|"').search
_is_long_word = re.compile(r"[A-Za-z][a-z]{3,}").fullmatch
_begins_badly = re.compile(r"[)\]},;:/*?@#%&]|\.(?!\d)").match
_ends_badly = re.compile(r"(?<![\^_\\])[-+*/=(\[{:;_~–—]\Z").search
_is_sign = re.compile(r"[-+=<>*/]").fullmatch
_fits_in_a_word = re.compile(r"\\[A-Za-z]|\^|_[{\d]").match  # 5$\times$3, m$^2$, H$_2$O
_continues_a_word = re.compile(r"(?!(?:th|st|nd|rd|s)\b)[A-Za-z0-9{]|_[A-Za-z0-9]").match


class Formula(NamedTuple):
    start: int
    end: int
    tex: str  # without its delimiters, and without the margin of a quote
    display: bool = False
    finished: bool = True


def find_formulas(text: str, start: int = 0, stop: int | None = None, *, line: int = 0) -> Iterator[Formula]:
    """Those that begin from `start` to `stop`, outside fences. The last may be one that the text ends in.

    `line` is a place that counts as the beginning of a line.
    """
    position, stop, fenceless_until = start, len(text) if stop is None else stop, 0
    while found := _OPENER.search(text, position, stop):
        position = found.end()
        if found.lastgroup == "opener":
            if formula := _formula_at(text, found, line):
                yield formula
                position = formula.end
        elif found.lastgroup == "undecided" and position == len(text):
            yield Formula(found.start(), position, "", finished=False)
        elif found.lastgroup == "fence" and position > fenceless_until:
            if fence := fence_at(text, _line_start(text, found.start(), line)):
                position = max(fence.end, position)
            elif (fenceless_until := text.find("\n", position, stop)) < 0:
                fenceless_until = stop


def _line_start(text: str, position: int, line: int) -> int:
    return max(text.rfind("\n", line, position) + 1, line)


@cache
def _body_pattern(opener: str, closer: str) -> re.Pattern[str]:
    begin, end = re.escape(opener), re.escape(closer)
    plain = rf"(?:[^\\$`~<]++|(?!{begin}|{end}|~~~|</?[pP]>)(?:\\(?:[^`~<]|(?=[~<])|\Z)|[$~<]))"
    nested = rf"|{begin}{plain}*+(?:{end}|\Z)" if opener.startswith("\\begin") else ""
    return re.compile(rf"(?:{plain}{nested})*+")


def _formula_at(text: str, found: re.Match[str], line: int) -> Formula | None:
    opener, (start, inside) = found[0], found.span()
    is_environment = opener.startswith("\\begin")
    closer = opener.replace("begin", "end", 1) if is_environment else _CLOSERS.get(opener)
    if not closer or not (body := _body_pattern(opener, closer).match(text, inside, inside + LONGEST)):
        return None
    finished = text.startswith(closer, body.end())
    end = body.end() + len(closer) * finished
    if not finished and end < len(text):
        return None
    tex, display, begins_line = body[0], opener not in ("$", "\\("), start == line or text[start - 1] == "\n"
    if "\n" in tex:
        before = text[_line_start(text, start, line) : start]
        begins_line = bool(_is_margin(before))
        if (unquoted := _without_quotes(tex, before, finished)) is None:
            return None
        tex = unquoted
        set_apart = begins_line or is_environment or tex.lstrip(" \t").startswith(("\n", "\r", "\\"))
        if _has_blank_line(tex) and not (display and set_apart):
            return None
    if is_environment:
        is_maths = begins_line or not _has_sentence(_COMMAND.sub("#", tex))
        tex = opener + tex + closer
    elif opener[0] == "$" and finished and text.startswith("$", end) and not (display and "\\" in tex):
        is_maths = False  # $-$$ and $$-$$$ are price ranges
    elif display and begins_line and not tex.partition("\n")[0].strip():
        is_maths = bool(tex.strip()) or not finished
    elif opener == "$":
        is_maths = _is_between_dollars(tex, text[start - 1 : start], text[end : end + 4] if finished else None)
    else:
        is_maths = _is_between_pairs(tex, opener, begins_line, finished)
    return Formula(start, end, tex, display, finished) if is_maths else None


def _without_quotes(tex: str, before: str, finished: bool) -> str | None:
    """None if the formula would leave the quote that it began in."""
    margin = _margin_of(before)
    if not margin or not (depth := margin[0].count(">")):
        return tex
    unquoted, lines = re.subn(rf"\n(?:[ \t]*+>){{{depth}}} ?", "\n", tex)
    return unquoted if lines >= (tex if finished else tex.rstrip("\n> ")).count("\n") else None


def _reads_as_maths(tex: str) -> bool:
    bare, commands = _COMMAND.subn("#", tex)
    if commands or _has_notation(tex):
        return not _has_sentence(bare)
    return not (_has_words(tex) or _has_sentence(tex) or _begins_badly(tex.lstrip()))


def _is_between_pairs(tex: str, opener: str, begins_line: bool, finished: bool) -> bool:
    core = tex.strip()
    could_be_prices = opener == "$$" and not begins_line
    if not could_be_prices and (_COMMAND.search(core) or (tex[:1].isspace() and _has_notation(core))):
        return True
    if not _reads_as_maths(tex):
        return False
    if not finished or _COMMAND.search(core):
        return True
    if "\n" in core and not begins_line and _has_words(core):  # "Price: $$", here and some lines later
        return False
    if _has_notation(core) or (opener == "\\(" and _is_sign(core)):
        return True
    if opener == "\\[" and core == tex and (_is_label(core) or not _has_operator(core)):
        return False
    is_word = _is_long_word(core) or (opener == "$$" and core != tex and core.isalpha() and len(core) > 1)  # $$ or $$
    return bool(_has_operand(core)) and not is_word and not _ends_badly(core[-2:])


def _is_between_dollars(tex: str, before: str, after: str | None) -> bool:
    """`after` is None while the closer is still to come."""
    core = tex.strip()
    if not _reads_as_maths(tex) or ("\n" in tex and not core.startswith("\\")):
        return False
    fits_in_a_word = _fits_in_a_word(tex)
    if before.isascii() and before.isalnum() and not fits_in_a_word:  # US$5, 5$
        return False
    if after is None:
        return True
    if _is_sign(tex):
        return not _continues_a_word(after)
    if not core or _ends_badly(core[-2:]) or (_continues_a_word(after) and not fits_in_a_word):
        return False
    if core[0] + after[:1] == "((":  # $(date)$(whoami)
        return False
    has_tex = bool(_COMMAND.search(core) or _has_notation(core))
    if core != tex:
        is_padded = tex[0].isspace() and tex[-1].isspace() and not core.startswith(("=", "| "))
        return is_padded and (has_tex or (core[0].isalpha() and not core[1:2].isalpha() and "|" not in core))
    crosses_cells = core.count("|") % 2 and (core[0].isdigit() or "|" in (core[0], core[-1]))
    return has_tex or (bool(_has_operand(core)) and not crosses_cells)

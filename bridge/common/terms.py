"""Text as search terms. Stored text and queries both pass through here, so a database need only split on spaces."""

import functools
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

LONGEST_WORD = 40
LONGEST_QUERY = 1000
MOST_QUERY_TERMS = 24
MOST_QUERY_CHARACTERS = 8

# Scripts with no spaces between words, or with particles joined to them, are indexed as pairs of characters.
UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hang}\p{Thai}\p{Lao}\p{Khmr}\p{Mymr}]&&[\p{L}\p{M}\p{N}]--\p{Latn}]"
)
WORD = rf"(?V1)({UNSPACED}+)|([[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]+)"
ACCENT = re.compile("[\u0300-\u036f\u00ad]")  # and the soft hyphen, which PDFs are full of
# Taken off in this order. Each leaves at least the letters that it looks behind at.
ENDINGS = [
    re.compile(r"(?<=...)(?:ies|ied|ings?|ed|es|(?<!s)s)$"),
    re.compile(r"(?<=.....)(?:ation|acion|ment)$"),
    re.compile(r"(?<=...)(?:e+|[aoy]|(?<=(.))\1)$"),
    re.compile(r"(?<=...)[аеиоуыьэюя]{1,2}(?:ми|го|му|[вмх]|ть|тся)?$"),
]
_COMMON = """
a about am an and any are as at be been but by can could did do does for from had has have how i if in into is it its
me my no not of on or our please s should so t tell that the their them there these they this to was we were what when
where which who why will with would you your
al como con cual cuando cuanto cuantos de del donde el en es esta hay la las lo los mi para por puedo que se su un una y
а в вы где для есть и из или к как какой когда ли мне можно мы на не о от по с сколько у что это я
的 了 是 在 我 你 们 吗 呢 吧 啊 和 有 这 那 个 一 不 要 可 以 什 么 怎 如 何 请 问 多 少 哪
什么 怎么 如何 可以 请问 我们 多少
"""


def search_terms(text: str) -> Iterator[str]:
    return map(_stem, _words(text))


def searches(query: str) -> list[list[str]]:
    """Sets of terms to try in order. Characters from inside Chinese words are slow and vague, so they come last."""
    query = query[:LONGEST_QUERY]
    words, apart = list(dict.fromkeys(_words(query))), query.split()
    # Words such as "the" match everything and say nothing, so they count only in a query that has no others.
    telling = [word for word in words if word not in _common()] or words
    characters = [word for word in telling if _is_ideograph(word) and word not in apart]
    whole = list(dict.fromkeys(_stem(word) for word in telling if word not in characters))
    return [found for found in (whole[:MOST_QUERY_TERMS], characters[:MOST_QUERY_CHARACTERS]) if found]


def _is_ideograph(word: str) -> bool:
    return len(word) == 1 and "\u3400" <= word <= "\u9fff"


def _words(text: str) -> Iterator[str]:
    plain = ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    for unspaced, word in _word_pattern().findall(unicodedata.normalize("NFC", plain)):
        if word:
            yield word[:LONGEST_WORD]
        else:
            yield from map(str.__add__, unspaced, unspaced[1:])
            yield from (character for character in unspaced if _is_ideograph(character) or len(unspaced) == 1)


@functools.lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    """Drops the commonest endings, so that "refunds" finds "refunded" and "shipping" finds "ship"."""
    for ending in ENDINGS if word.isalpha() else ():
        word = ending.sub("", word)
    return word


@functools.cache
def _word_pattern() -> Any:
    import regex  # not before the first search, since it is slow to load

    return regex.compile(WORD)


@functools.cache
def _common() -> frozenset[str]:
    return frozenset(_words(_COMMON))

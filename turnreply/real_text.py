"""Tells an answer from text that only looks like one."""

import regex

from turnreply.reasoning import strip_reasoning

LOOP_GUARD_NOTE = (
    "[Internal note: this exact call was already made, so it was not run again. "
    "Use its earlier result and answer the user now.]"
)

_BLANK = r"(?:[\s\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}\N{BRAILLE PATTERN BLANK}]|</?p>)"
# "No reply" and "silent" can be true answers, so they are tokens only with an underscore or in brackets.
_TOKEN = rf"""
    no_reply | no_response | heartbeat_ok | (?-i:NOREPLY|NO[ ]REPLY)
    | [\[(<] (?: no[ _]?reply | no[ _]response | silent | silence ) [ ]?/? [\])>]
    | <[|｜] [\w▁]{{1,30}} [|｜]> | </s> | <end_of_turn>
    | {regex.escape(LOOP_GUARD_NOTE)} | {regex.escape(LOOP_GUARD_NOTE[1:-1])}
"""
_DECORATION = r"""[*_`"'.!]{0,4}"""
_NO_ANSWER = regex.compile(
    rf"{_BLANK}*+ (?: {_DECORATION} (?:{_TOKEN}) {_DECORATION}+ {_BLANK}*+ )*+", regex.IGNORECASE | regex.VERBOSE
)


def has_real_text(text: str) -> bool:
    """False if there is nothing but blanks, reasoning, wrappers, silence tokens and the loop guard's note."""
    return not _NO_ANSWER.fullmatch(strip_reasoning(text), concurrent=False)

"""What a person sees when a turn ends. Pure: no I/O, no clock, no state."""

from turnreply.blocks import normalise_paragraphs, paragraphs
from turnreply.endings import Ending, Failure, Outcome
from turnreply.notices import NOTICES
from turnreply.real_text import LOOP_GUARD_NOTE, has_real_text
from turnreply.reasoning import strip_reasoning
from turnreply.reply import ReplyParts, reply_parts, visible_reply
from turnreply.wording import LANGUAGES, Wording

__all__ = [
    "LANGUAGES",
    "LOOP_GUARD_NOTE",
    "NOTICES",
    "Ending",
    "Failure",
    "Outcome",
    "ReplyParts",
    "Wording",
    "has_real_text",
    "normalise_paragraphs",
    "paragraphs",
    "reply_parts",
    "strip_reasoning",
    "visible_reply",
]

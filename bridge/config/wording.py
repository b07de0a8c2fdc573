"""The bot's own sentences: the engine's and the features', as the config rewords them."""

import re
import tomllib
from functools import cache
from pathlib import Path

from bridge.config.schema import Config
from turnreply import NOTICES, Wording

COMMAND_START = re.compile(r"(?<![A-Za-z0-9`/}])/(?=[a-z{])")

Phrases = dict[str, dict[str, str]]


def wording_of(config: Config, command_sign: str = "/") -> Wording:
    try:
        return Wording(_signed(config.phrases, command_sign), config.assistant.language, config.notices)
    except ValueError as error:
        raise ValueError(f"notices: {error}") from None


@cache
def _signed(of_features: tuple[Path, ...], sign: str) -> Phrases:
    phrases = dict(NOTICES)
    for file in (*of_features, *(Path(__file__).parents[1] / "phrases").iterdir()):
        phrases |= read_phrases(file)
    return {
        key: {language: COMMAND_START.sub(sign, text) for language, text in texts.items()}
        for key, texts in phrases.items()
    }


@cache
def read_phrases(file: Path) -> Phrases:
    return tomllib.loads(file.read_text("utf-8"))

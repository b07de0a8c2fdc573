"""The bot's own sentences, in the reader's language and as the admin has reworded them."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from string import Formatter

from turnreply.real_text import has_real_text

LANGUAGES = ("en", "zh", "es", "ru")


class Wording:
    """`phrases` maps key -> language -> template. An override is one text for all languages, or a table of them."""

    def __init__(
        self,
        phrases: Mapping[str, Mapping[str, str]],
        language: str,
        overrides: Mapping[str, str | Mapping[str, str]],
    ) -> None:
        _require_known(language, LANGUAGES, "unknown language")
        self._language = language
        self._phrases = {key: dict(texts) for key, texts in phrases.items()}
        for key, override in overrides.items():
            _require_known(key, phrases, "unknown phrase")
            fields = {field for text in phrases[key].values() for field in _placeholders(key, text)}
            texts = dict.fromkeys(LANGUAGES, override) if isinstance(override, str) else override
            for text_language, text in texts.items():
                _require_known(text_language, LANGUAGES, f"{key}: unknown language")
                if not has_real_text(text):
                    raise ValueError(f"{key}: the text is blank")
                for field in _placeholders(key, text):
                    _require_known(field, fields, f"{key}: unknown placeholder")
            self._phrases[key].update(texts)

    def say(self, key: str, locale: str | None, /, **fields: object) -> str:
        texts = self._phrases[key]
        language = (locale or "").replace("_", "-").partition("-")[0].lower()
        return (texts.get(language) or texts.get(self._language) or texts["en"]).format_map(fields)


def _placeholders(key: str, template: str) -> list[str]:
    """Each placeholder in full, so that `{name.attribute}` or `{name:>9}` does not pass for `{name}`."""
    try:
        return [
            "{" + name + (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "") + "}"
            for _, name, spec, conversion in Formatter().parse(template)
            if name is not None
        ]
    except ValueError:
        raise ValueError(f"{key}: unbalanced brace; write {{{{ or }}}} for a literal one") from None


def _require_known(name: str, known: Collection[str], problem: str) -> None:
    if name not in known:
        nearest = get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"valid: {', '.join(sorted(known)) or 'none'}"
        raise ValueError(f"{problem} {name!r}; {hint}")

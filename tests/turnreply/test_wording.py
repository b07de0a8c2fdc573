import re

import pytest

from turnreply import LANGUAGES, NOTICES, Wording

PHRASES = {"greeting": {"en": "Hi {name}", "zh": "你好 {name}", "es": "Hola {name}", "ru": "Привет {name}"}}


@pytest.mark.parametrize(
    ("locale", "word"),
    [("zh-hans", "你好"), ("es_MX", "Hola"), ("EN-US", "Hi"), ("fr", "Привет"), ("est", "Привет"), (None, "Привет")],
)
def test_the_locale_picks_the_language_else_the_default_does(locale, word):
    assert Wording(PHRASES, "ru", {}).say("greeting", locale, name="Ada") == f"{word} Ada"


def test_one_override_serves_every_language():
    wording = Wording(PHRASES, "en", {"greeting": "{{Yo}} {name}"})
    assert {wording.say("greeting", language, name="{x}") for language in LANGUAGES} == {"{Yo} {x}"}


def test_a_table_overrides_only_its_languages():
    wording = Wording(PHRASES, "en", {"greeting": {"es": "Buenas"}})
    assert wording.say("greeting", "es", name="Ada") == "Buenas"
    assert wording.say("greeting", "en", name="Ada") == "Hi Ada"
    assert PHRASES["greeting"]["es"] == "Hola {name}"


@pytest.mark.parametrize(
    ("language", "overrides", "message"),
    [
        ("fr", {}, "unknown language 'fr'; valid: en, es, ru, zh"),
        ("en", {"greting": "Hi"}, "unknown phrase 'greting'; did you mean 'greeting'?"),
        ("en", {"greeting": {"rus": "Hi"}}, "greeting: unknown language 'rus'; did you mean 'ru'?"),
        ("en", {"greeting": " \u200b"}, "greeting: the text is blank"),
        ("en", {"greeting": "{nme}"}, "greeting: unknown placeholder '{nme}'; did you mean '{name}'?"),
        ("en", {"greeting": "{name.__class__}"}, "unknown placeholder"),
        ("en", {"greeting": "{name[0]}"}, "unknown placeholder"),
        ("en", {"greeting": "{name!r}"}, "unknown placeholder"),
        ("en", {"greeting": "{name:>999}"}, "unknown placeholder"),
        ("en", {"greeting": "{}"}, "unknown placeholder"),
        ("en", {"greeting": "Hi {"}, "greeting: unbalanced brace"),
    ],
)
def test_bad_wording_is_refused_at_once(language, overrides, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Wording(PHRASES, language, overrides)


@pytest.mark.parametrize("key", NOTICES)
def test_translations_have_the_same_placeholders_and_commands(key):
    assert tuple(NOTICES[key]) == LANGUAGES
    assert len({frozenset(re.findall(r"{\w+}|/[a-z]+", text)) for text in NOTICES[key].values()}) == 1

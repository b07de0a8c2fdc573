"""The providers that `init` offers by name. Their wire formats follow from their addresses."""

import os
from typing import NamedTuple

from yarl import URL

OLLAMA_PORT = 11434


class Provider(NamedTuple):
    name: str
    base_url: str
    keys_page: str


HOSTED = (
    Provider("OpenAI", "https://api.openai.com/v1", "https://platform.openai.com/api-keys"),
    Provider("Anthropic", "https://api.anthropic.com/v1", "https://platform.claude.com/settings/keys"),
    Provider("Gemini", "https://generativelanguage.googleapis.com/v1beta", "https://aistudio.google.com/apikey"),
    Provider("DeepSeek", "https://api.deepseek.com/v1", "https://platform.deepseek.com/api_keys"),
    Provider("OpenRouter", "https://openrouter.ai/api/v1", "https://openrouter.ai/keys"),
    Provider("Groq", "https://api.groq.com/openai/v1", "https://console.groq.com/keys"),
    Provider("Mistral", "https://api.mistral.ai/v1", "https://console.mistral.ai/api-keys"),
    Provider("xAI", "https://api.x.ai/v1", "https://console.x.ai"),
)


def is_hosted(base_url: str) -> bool:
    return any(URL(provider.base_url).host == URL(base_url).host for provider in HOSTED)


def ollama_url() -> str | None:
    """Where Ollama's own client would look. None if OLLAMA_HOST is no address."""
    given = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'")
    scheme, _, rest = given.rpartition("://")
    if rest.count(":") > 1 and "[" not in rest:  # a bare IPv6 address
        rest = f"[{rest}]"
    try:
        url = URL(f"{scheme or 'http'}://{'127.0.0.1' if rest[:1] in ('', ':') else ''}{rest}")
        if not scheme and url.explicit_port is None:
            url = url.with_port(OLLAMA_PORT)
        if url.host in ("0.0.0.0", "::"):  # a server's way to say "on every interface"
            url = url.with_host("127.0.0.1")
    except ValueError:
        return None
    return str(url / "v1") if url.scheme in ("http", "https") else None

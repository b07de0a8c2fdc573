"""Where the providers of Chat Completions differ in what they want back."""

import re
from dataclasses import dataclass

_MISTRAL_MODEL = re.compile(r"(mis|mix|minis|magis|devs|codes|pix)tral")
_MISTRAL_ID = re.compile(r"[a-zA-Z0-9]{9}")
_OPENAI_ID = re.compile(r".{1,40}")


@dataclass(frozen=True, slots=True)
class Dialect:
    call_id: re.Pattern[str] | None  # what ids must look like, if anything
    no_reasoning: str | None  # the `reasoning_content` for a message without any, if each must have one
    refuses_reasoning: bool  # although it sends some
    signs_calls: bool  # Gemini itself
    signs_details: bool  # Gemini through OpenRouter
    needs_cache_marks: bool


def dialect_of(host: str, model: str) -> Dialect:
    def at(*domains: str) -> bool:
        return f".{host}".endswith(tuple(f".{domain}" for domain in domains))

    model = model.lower()
    call_id = no_reasoning = None
    if at("mistral.ai") or _MISTRAL_MODEL.search(model):
        call_id = _MISTRAL_ID
    elif at("openai.com", "azure.com"):
        call_id = _OPENAI_ID
    if at("deepseek.com") or re.match(r"deepseek-(?!r1)", model):
        no_reasoning = ""
    elif at("moonshot.ai", "moonshot.cn", "kimi.com") or model.startswith("kimi-"):
        no_reasoning = " "  # an empty one counts as missing
    return Dialect(
        call_id,
        no_reasoning,
        refuses_reasoning=at("groq.com"),
        signs_calls=at("googleapis.com") and "gemini" in model,
        signs_details=at("openrouter.ai") and "google/gemini" in model,
        needs_cache_marks=model.lstrip("~").startswith("anthropic/"),  # as OpenRouter and other gateways name them
    )

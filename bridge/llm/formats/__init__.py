"""The wire formats: a module each, named as in `[model] api`, and imported only when a model uses it."""

import importlib
import re

from yarl import URL

from bridge.config.schema import Model
from bridge.llm.formats.base import WireFormat

# Keys of `parameters` that a provider's own format takes, as they are or renamed.
_SHARED = {"temperature", "top_p", "max_tokens", "max_completion_tokens", "metadata", "service_tier"}
_RESPONSES = _SHARED | {
    *("reasoning_effort", "verbosity", "parallel_tool_calls", "store", "user", "safety_identifier", "reasoning"),
    *("prompt_cache_key", "prompt_cache_retention", "max_output_tokens", "text", "truncation", "include"),
}
_ANTHROPIC = _SHARED | {"stop", "stop_sequences", "top_k", "thinking", "output_config", "inference_geo"}
_CHAT_ONLY_MODEL = re.compile(r"-search-|audio")  # of OpenAI's


def api_of(model: Model) -> str:
    """OpenAI and Anthropic serve Chat Completions at the same address, so parameters written for it keep it."""
    if model.api:
        return model.api
    url, keys = URL(model.base_url or ""), model.parameters.keys()
    host = url.host or ""
    if f".{host}".endswith(".api.openai.com") and keys <= _RESPONSES and not _CHAT_ONLY_MODEL.search(model.name):
        return "responses"
    if host == "api.anthropic.com" and keys <= _ANTHROPIC:
        return "anthropic"
    if host == "generativelanguage.googleapis.com" and url.path.count("/") == 1:  # /v1beta, not /v1beta/openai
        return "gemini"
    if host.endswith("aiplatform.googleapis.com") and url.path.endswith("/publishers/google"):
        return "gemini"
    return "chat"


def format_for(model: Model) -> WireFormat:
    wire_format: WireFormat = importlib.import_module(f"{__name__}.{api_of(model)}").FORMAT(model)
    return wire_format

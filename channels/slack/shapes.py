"""Slack's JSON, for the modules that read it without the SDK."""

from typing import Any

Json = dict[str, Any]

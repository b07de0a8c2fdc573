"""Fits the contract to what a platform can do."""

import pytest

from channels.contract import Channel


def can(channel: Channel, method: str) -> bool:
    if method == "upload":
        return channel.capabilities.upload_limit > 0
    return method == "send" or getattr(type(channel), method) is not getattr(Channel, method)


def needs(ability: bool) -> None:
    if not ability:
        pytest.skip("the platform lacks this")

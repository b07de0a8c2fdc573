"""The channel contract, on each platform through its real SDK."""

from chatbridge_testkit.contract import *  # noqa: F403

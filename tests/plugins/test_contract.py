"""The channel contract fits a platform that can do little."""

from chatbridge_testkit.contract import *  # noqa: F403

import pytest


def needs(ability: bool) -> None:
    if not ability:
        pytest.skip("the platform lacks this")

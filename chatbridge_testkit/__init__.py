"""For testing a plug-in or a platform. docs/plugins.md is its guide."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.contract", f"{__name__}.fixtures", f"{__name__}.host")

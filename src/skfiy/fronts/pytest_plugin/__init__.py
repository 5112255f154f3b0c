"""The pytest plugin. Every pytest run loads it, so the rest of skfiy is imported only when used."""

import pytest

# Before version 8, pytest rejects these hooks, which would break every test run in its project.
pytest_plugins = [f"{__name__}.hooks"] if int(pytest.__version__.partition(".")[0]) >= 8 else []

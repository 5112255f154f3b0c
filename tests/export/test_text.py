import ast

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.testing.export.expectations import (
    VOLATILE_FROM_SERVER,
    VOLATILE_IN_NAMES,
    VOLATILE_IN_RESULTS,
    StableText,
)
from skfiy.testing.export.writer import string_literal, to_yaml


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text() | st.text("an1 :#-./=,[]'\"\\\n\x85\u2028") | st.sampled_from(["no", "./", "y"]))
def test_any_text_is_read_back_as_it_was(text):
    assert ast.literal_eval(string_literal(text)) == text
    assert yaml.safe_load(f"a: {to_yaml(text)}\nb: {to_yaml((text, text))}") == {
        "a": text,
        "b": [text, text],
    }


@pytest.mark.parametrize(
    ("text", "volatile", "longest"),
    [
        ("Saved at 10:42 PM", VOLATILE_IN_RESULTS, "Saved at"),
        ("Updated 3 minutes ago by Ada", VOLATILE_IN_RESULTS, "Updated"),
        ("Due on March 3rd, 2031", VOLATILE_IN_RESULTS, "Due on"),
        ("Sat Dec 26 07:43:16 UTC 2026", VOLATILE_IN_RESULTS, None),
        ("2031-03-09T17:45:00.120Z", VOLATILE_IN_RESULTS, None),
        ("3 passed in 0.12s", VOLATILE_IN_RESULTS, "3 passed in"),
        ("Created 0b9f6c1e-77aa-4c1d-9e55-3f2a1b0c9d8e", VOLATILE_IN_RESULTS, "Created"),
        ("Ticket #7 is open", VOLATILE_IN_RESULTS, "is open"),
        ("2 items left", VOLATILE_IN_RESULTS, "2 items left"),
        ("2 items left", VOLATILE_FROM_SERVER, "items left"),
        ("保存しました 2031年3月9日", VOLATILE_IN_RESULTS, "保存しました"),
        ("Welcome back, [username]!", VOLATILE_IN_RESULTS, "Welcome back"),
        ("[Draft] May I help", VOLATILE_IN_RESULTS, "[Draft] May I help"),
        ("Invoice 10023 yesterday", VOLATILE_IN_NAMES, "Invoice 10023"),
        ("Added SKU-99812 at 9:15", VOLATILE_FROM_SERVER, "Added SKU-99812 at"),
    ],
)
def test_volatile_text_is_cut(text, volatile, longest):
    stable = StableText(set(), typed=["SKU-99812"])
    assert next(iter(stable.phrases(text, volatile)), None) == longest

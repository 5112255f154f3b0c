import ast

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.testing.export.stable_text import FROM_SERVERS, IN_NAMES, IN_RESULTS, StableText
from skfiy.testing.export.writer import literal, to_yaml


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text() | st.text("an1 :#-./=,[]'\"\\\n\x85\u2028") | st.sampled_from(["no", "./", "y"]))
def test_any_text_is_read_back_as_it_was(text):
    assert ast.literal_eval(literal(text)) == text
    assert yaml.safe_load(f"a: {to_yaml(text)}\nb: {to_yaml((text, text))}") == {
        "a": text,
        "b": [text, text],
    }


@pytest.mark.parametrize(
    ("text", "fleeting", "longest"),
    [
        ("Saved at 10:42 PM", IN_RESULTS, "Saved at"),
        ("Updated 3 minutes ago by Ada", IN_RESULTS, "Updated"),
        ("Due on March 3rd, 2031", IN_RESULTS, "Due on"),
        ("Sat Dec 26 07:43:16 UTC 2026", IN_RESULTS, None),
        ("2031-03-09T17:45:00.120Z", IN_RESULTS, None),
        ("3 passed in 0.12s", IN_RESULTS, "3 passed in"),
        ("Created 0b9f6c1e-77aa-4c1d-9e55-3f2a1b0c9d8e", IN_RESULTS, "Created"),
        ("Ticket #7 is open", IN_RESULTS, "is open"),
        ("2 items left", IN_RESULTS, "2 items left"),
        ("2 items left", FROM_SERVERS, "items left"),
        ("保存しました 2031年3月9日", IN_RESULTS, "保存しました"),
        ("Welcome back, [username]!", IN_RESULTS, "Welcome back"),
        ("[Draft] May I help", IN_RESULTS, "[Draft] May I help"),
        ("Invoice 10023 yesterday", IN_NAMES, "Invoice 10023"),
        ("Added SKU-99812 at 9:15", FROM_SERVERS, "Added SKU-99812 at"),
    ],
)
def test_what_another_run_would_not_meet_is_cut(text, fleeting, longest):
    steady = StableText(set(), given=["SKU-99812"])
    assert next(iter(steady.phrases(text, fleeting)), None) == longest

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.fronts.setup.json_client import load_jsonc, set_member

GAPS = st.lists(
    st.sampled_from([" ", "\t", "\n", "\r\n", '// a, "b }\n', "/* , } \n // */", "/**/"]),
    max_size=2,
).map("".join)
KEYS = st.sampled_from(["a", "b", "//", '"', ",}", "é"])
VALUES = st.recursive(
    st.sampled_from([1, None, "http://x/*", "\\", ", ]", "😀"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=2)


def spell(value, draw):
    """With comments, spaces and trailing commas wherever they can stand."""

    def loosely(text):
        return draw(GAPS) + text + draw(GAPS)

    if isinstance(value, dict):
        ends = "{}"
        parts = [f"{spell(key, draw)}:{spell(each, draw)}" for key, each in value.items()]
    elif isinstance(value, list):
        ends, parts = "[]", [spell(each, draw) for each in value]
    else:
        return loosely(json.dumps(value, ensure_ascii=False))
    trailing = "," if parts and draw(st.booleans()) else ""
    return loosely(ends[0] + ",".join(parts) + trailing + draw(GAPS) + ends[1])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(OBJECTS, st.none() | OBJECTS, st.data())
def test_adding_only_inserts(document, servers, data):
    if servers is not None:
        document = {"servers": servers} | document
    text = spell(document, data.draw)
    assert load_jsonc(text) == document

    edited = set_member(text, ("servers", "new"), {"args": ["x"]})

    assert load_jsonc(edited) == document | {"servers": (servers or {}) | {"new": {"args": ["x"]}}}
    rest = iter(edited)
    assert all(character in rest for character in text)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", '{\n  "k": 1\n}\n'),
        ("// Soon", '// Soon\n{\n  "k": 1\n}\n'),
        ('{\n\t"a": 0 // Mine\n}', '{\n\t"a": 0, // Mine\n\t"k": 1\n}'),
        ('{\r\n "a": 0, // Mine\r\n}', '{\r\n "a": 0, // Mine\r\n "k": 1\r\n}'),
        ('{"k": 5, "k": /* Mine */ [2]}', '{"k": 5, "k": /* Mine */ 1}'),
    ],
)
def test_it_follows_the_files_style(before, after):
    assert set_member(before, ["k"], 1) == after


@pytest.mark.parametrize("text", ["{,}", "[,]", '{"a": 1,,}', '{"a":,}', "{} /* open", '{"a": "'])
def test_broken_json_stays_broken(text):
    with pytest.raises(json.JSONDecodeError):
        load_jsonc(text)

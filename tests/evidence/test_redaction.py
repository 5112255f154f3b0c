import html
import json
import unicodedata
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import quote, quote_plus

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.evidence.redaction import Secrets
from skfiy.model.commands import Act
from skfiy.model.elements import Box, Element, Observation, shorten
from skfiy.model.entries import AnyEntry, VerdictEntry
from skfiy.model.steps import Change, Finding
from tests.evidence.runs import stepped

PASSWORDS = ['p@ss "w0rd"&/=9', "Grüße <東京> 🙂'+", "100%25 \\\\ a\\n?~>>>", "hunter2"]
ENCODINGS = {
    "raw": str,
    "component": lambda s: quote(s, safe="!*'()"),
    "uri": lambda s: quote(s, safe="!*'();/?:@&=+$,#"),
    "query": lambda s: quote(s, safe="!*();/?:@&=+$,%\\"),
    "lower hex": lambda s: "".join(f"%{byte:02x}" for byte in s.encode()),
    "form": quote_plus,
    "twice": lambda s: quote(quote_plus(s), safe=""),
    "json": lambda s: json.dumps(s)[1:-1].replace("/", "\\/"),
    "json twice": lambda s: json.dumps(json.dumps(s)[1:-1])[1:-1],
    "json in url": lambda s: quote(json.dumps(s)[1:-1], safe=""),
    "json in html": lambda s: html.escape(json.dumps(s, ensure_ascii=False)[1:-1]),
    "html": html.escape,
    "html twice": lambda s: html.escape(html.escape(s)),
    "html in json": lambda s: json.dumps(html.escape(s))[1:-1].replace("&", "\\u0026"),
    "decimal": lambda s: "".join(f"&#{ord(c):03};" for c in s),
    "hex": lambda s: "".join(f"&#X{ord(c):X};" for c in s),
    "named": lambda s: s.replace("&", "&amp;").replace("ü", "&uuml;").replace("@", "&commat;"),
    "upper": str.upper,
    "lower": str.lower,
    "title": str.title,
    "decomposed": lambda s: unicodedata.normalize("NFD", s),
    "rewrapped": lambda s: s.replace(" ", "\n  "),
    "base64": lambda s: b64encode(s.encode()).decode(),
    "base64 url": lambda s: urlsafe_b64encode(s.encode()).decode().rstrip("="),
    "base64 in url": lambda s: quote(b64encode(s.encode()), safe=""),
}


def secrets(password=None, username=None):
    known = Secrets()
    if username:
        known.add(username, "username", whole_word=True)
    if password:
        known.add(password, "password")
    return known


@pytest.mark.parametrize("password", PASSWORDS)
def test_every_usual_encoding(password):
    known = secrets(password)
    found = {name: known.redact(f"({encode(password)})") for name, encode in ENCODINGS.items()}
    assert found == dict.fromkeys(ENCODINGS, "([password])")
    assert all(known.contains_secret(encode(password).encode()) for encode in ENCODINGS.values())


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.text(st.characters(exclude_categories=["C", "Z"]), min_size=4, max_size=12),
    st.sampled_from(["raw", "form", "twice", "json", "html", "decimal", "upper", "base64"]),
)
def test_any_password_is_gone_and_stays_gone(password, encoding):
    known = secrets(password)
    redacted = known.redact(f"\0{ENCODINGS[encoding](password)}\0")
    assert redacted == "\0[password]\0" == known.redact(redacted)


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
@pytest.mark.parametrize("rest", ["", "!", "!!"])
@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode])
def test_base64_at_every_alignment(user, rest, encode):
    header = encode(f"{user}:s3cr?t>>>~{rest}".encode()).decode()
    before, after = secrets("s3cr?t>>>~").redact(header).split("[password]")
    assert len(before) == (len(user) + 1) * 8 // 6
    assert len(after.rstrip("=")) <= len(rest) + 1


def test_whitespace_as_a_page_shows_it():
    assert secrets(" two  \twords ").redact("Got two words.") == "Got [password]."


def test_a_secret_that_was_cut_off():
    assert (
        secrets("correct-horse").redact(shorten("Wrong: correct-horse", 17)) == "Wrong: [password]…"
    )


def test_a_long_secret():
    key = " ".join(f"{number:x}/" for number in range(4000))
    known = secrets(key)
    for name in ("raw", "form", "base64"):
        assert known.redact(f"<{ENCODINGS[name](key)}>") == "<[password]>"
    assert known.redact(key[:2000]) == "[password]"


def test_a_username_only_as_a_whole_word():
    known = secrets(username="ada")
    assert known.redact("Canada adapts") == "Canada adapts"
    assert known.redact("Hi ADA, /u/ada?q=%20ada 欢迎ada") == (
        "Hi [username], /u/[username]?q=%20[username] 欢迎[username]"
    )
    assert not known.contains_secret("ada")


def test_overlapping_secrets_leave_no_part():
    known = secrets("ada-1234", "ada")
    known.add("1234-5678", "otp")
    assert known.redact("ada-1234 ada-1234-5678") == "[password] [password]"


@pytest.mark.parametrize("password", ["word", "ssword]", "[pass", "[tok"])
def test_markers_are_left_alone(password):
    known = secrets(password, "name")
    once = known.redact(f"{password} name [token-2]")
    assert once == "[password] [username] [token-2]" == known.redact(once)


def test_refs_survive():
    text = 'e1 is button "e1" [ref=e1]; use --ref e1'
    assert secrets("e1").redact(text) == '[password] is button "[password]" [ref=e1]; use --ref e1'


@pytest.mark.parametrize("word", ["button", "e1", "click", "OBSERVED", "g1", "text", "console"])
def test_structure_survives(word):
    def entry(text):
        return stepped(
            1,
            "OBSERVED",
            text,
            expect={f"text={text}": True},
            findings=[Finding("console", text)],
            changes=[Change("appeared", Element("button", value=text, states=("text",)))],
            observation=Observation("e1", text, text, "button [ref=e1]", False),
            more={"target_box": Box(1, 2, 3, 4)},
        )

    original = entry(word)
    assert secrets(word).redact_data(original) == entry("[password]")
    assert original == entry(word)


def test_literals_survive_and_containers_are_copied():
    verdict = VerdictEntry(goal="g1", outcome="fail", summary="fail")
    copy = secrets(username="fail").redact_data({"all": [(verdict,)]})
    assert copy == {"all": [(VerdictEntry(goal="g1", outcome="fail", summary="[username]"),)]}


def test_redacted_text_still_fits_its_field():
    entry = stepped(1, "OBSERVED", act={"name": "ab " * 666})
    stored = msgspec.json.encode(secrets("ab").redact_data(entry))
    assert msgspec.json.decode(stored, type=AnyEntry).act.name.startswith("[password] ")


def test_without_secrets_nothing_is_copied():
    known, act = Secrets(), Act(action="click")
    assert not known.add(" ", "password")
    assert not known
    assert known.redact_data(act) is act


def test_near_misses_do_not_explode():
    known = secrets("a" * 20 + " \\ / % " * 8 + "z")
    text = ("a" * 30 + " \\ / % " * 8 + " " * 200) * 20
    assert known.redact(text) == text
    assert "aaa" not in repr(known)

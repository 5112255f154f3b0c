"""Detects secrets that skfiy was not given, by their form or by the text around them.

Every search is linear in the length of the text.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from skfiy.evidence.secret_patterns import (
    ELLIPSIS,
    KEYWORDS,
    NameHint,
    find_keys,
    find_passwords,
    hint_from_name,
    looks_random,
)

SECRET_KINDS = ("token", "secret", "code", "card")
PRIVATE_KEY = "private key"
MAX_SAMPLE = 256
"""Only this many characters of a value are examined to decide whether it is a secret."""


class SecretSpan(NamedTuple):
    """The position of a secret in a text, and the label to replace it with."""

    start: int
    end: int
    label: str
    is_weak: bool = False
    """The span may be ordinary text. It is hidden only here, and no screenshot is withheld."""


_QUOTE = r"""(?:\\{0,3}["']|&quot;|%22)"""
# Lower-case patterns are matched against lower-cased text, which is faster than IGNORECASE.
_NAME_AND_SEPARATOR = re.compile(
    rf"""(?:{KEYWORDS})[\w.\]-]{{0,30}}?(?P<separator>
        (?P<paired>(?:{_QUOTE},\s{{0,40}}|{_QUOTE}?\r?\n[ \t]{{1,40}})
            {_QUOTE}?value{_QUOTE}?(?::\ ?|\ ?=\ ?(?={_QUOTE})))
      | (?P<argument>{_QUOTE},\ ?(?={_QUOTE}))
      | (?P<quote>{_QUOTE}\]?)?[ \t]{{0,20}}(?P<sign>=>|:=|={{1,3}}|[:：]|%3[ad]|%253d)
            (?:[ \t]{{0,20}}|(?<!=)\n)(?!\s)
      | (?P<markup>{_QUOTE}(?:[^<>]{{0,80}}?\s(?:value|content)=|\r\n\r\n)|>|\ value=)
      | (?P<column>[ \t]{{0,60}}[|│][ \t]{{0,60}}|[ \t]{{2,60}}|\t)
      | (?P<prose>\ is:?\s|\ for\ (?:\w{{1,20}}\ )?[\w@.'"-]{{1,60}}(?::|\ is:?)\ |[ \n])
    )""",
    re.VERBOSE,
)
_NAME_START = r"(?a)[\w.\[\]-]*"
# Patterns that few texts need are compiled on use, to keep the cold start short.
_EARLIER_WORDS = r"(?: [A-Za-z0-9-]+){0,2}"
_QUOTED_VALUE = (
    rf"""(?:"(?P<a>(?:[^"\\\n{ELLIPSIS}]|\\.)*+)|'(?P<b>[^'\n{ELLIPSIS}]*+)"""
    rf"""|(?P<q>\\{{1,3}}["']|&quot;|%22)(?P<c>(?:(?!(?P=q))[^\n{ELLIPSIS}])*+))"""
)
_URL_VALUE = rf"""(?:(?!%26|\\[nu])[^\s&#"'<>{ELLIPSIS}])*+"""
_UNQUOTED_VALUE = (
    rf"""(?:(?![&;,][\w.%\[\]-]{{1,40}}=|[;,](?:\s|$|")|\\[nr"]|</|["'`](?!\w))[^\s{ELLIPSIS}])*+"""
)
_PLACEHOLDER = (
    r"(?i)(?:true|false|null|none|nil|undefined|yes|no|on|off|required|optional|string|str|redacted"
    r"|include|omit|same-origin|[*•●x.#_-]+|\$[A-Z_]+|%s|%\w+%)$|\$[{(]|[{(](?![^\s\"']*[)}]\w)|[\[<=]"
)
_NOT_A_SECRET = (
    r"[\w.+-]+@[\w-]+\.\w|\w+://|(?:~|\.{0,2})/[a-z_.-]+(?:/|$)|[\d.:/TZ+-]+$|[A-Za-z_][\w.]*[(\[]"
    r"|[a-z_]+(?:\.[A-Za-z_]+\d?)+$|[\w./-]+\.[a-z]{2,4}(?::\d+)*$|[$€£][\d,.]+[kKMB]?$"
)
_VERSION = r"(?:[\^~]|[<>]=?)\d+(?:\.[\dx]+){1,2}\b|v?\d{1,3}\.\d{1,3}\.\d+(?:-[a-z]+[.\d]*)?$"
_TYPE_NAME = (
    r"(?:bytes|int|number|bool|boolean|object|function|any|unknown|Any"
    r"|(?:[A-Z][a-z]+)*(?:Str|String|Bytes|Field|Type|Buffer))$"
)
_REFERENCE_PREFIXES = (
    "self.",
    "this.",
    "settings.",
    "config.",
    "process.env.",
    "os.",
    "var.",
    "secrets.",
)
_VALIDATION_MESSAGE = (
    r"(?i)(?:is|are|was|has|can'?t|cannot|may|should|does(?:n'?t)?|not|too|please|enter) \D*$"
    r"|.*\b(?:must|required|invalid|incorrect|missing|blank|empty|characters|match|expired)\b"
)
_SENTENCE = r"(?i)[.?:]$|[^ -~]|\b(?:the|an?|your|to|of|for|is|de|password|secret|passphrase)\b"
_COMMANDS = (
    r"sudo|env|make|npm|npx|yarn|pnpm|node|python|pytest|uv|poetry|go|cargo|bundle|rails|rake|php|"
    r"docker|psql|mysql|mariadb|mongosh|createdb|dropdb|flask|git|bash|sh|zsh|skfiy|python3|bun|"
    r"deno|ruby|java|mvn|gradle|dotnet|tox|just|printenv|ls|ssh|restic|and|or|in|is|to|for"
)
_PASSPHRASE_REST = (
    rf"(?m)(?: [a-z]{{4}}){{3}}(?!\S)"
    rf"|(?! (?:{_COMMANDS})(?!\S))(?: [^\W_]{{1,20}}[!?]?){{1,11}}(?= *\r?$| +#)"
)
_SOURCE_CODE_START = r"[\s),]|[a-z_]+(?:\.[a-z_]+)+[(\[]"
_SECRET_VARIABLE = r"PASSWORD|SECRET|_KEY$"
_AUTH_SCHEME = re.compile(r"(bearer|basic|token)(?: +|%20|\+)([\w.~+/=%|-]{6,}+)", re.ASCII)
_TOKEN_AS_USERNAME = re.compile(r"://([\w-]{16,256})@")
_PARAMETER = re.compile(r"[?&#](?:([\w.-]{1,40})=)?([\w-]{16,}+)(?![^\s&#\"'<>)])", re.ASCII)
_HARMLESS_PARAMETER = (
    r"(?i)(?:id|cursor|after|before|page|version|hash|name|file|path|query|search|filter|tag|run)s?$"
    r"|^(?:product|price|plan|sku|item|order|customer|invoice|subscription|project|category)s?$"
    r"|^(?:[hqv_]|re[fv]|ver|sha\d*|md5|commit|digest|checksum|utm_\w+)$"
)
_CARD = re.compile(
    r"[2-6](?<![\w./-].)\d{3}(?:\d{10,12}|([ +-]|%20)(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))"
    r"(?![\w-]|\.\d)",
    re.ASCII,
)
_CARD_RANGES = r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[0689]\d{12}"
_CODE_IS_YOURS = r"(?<![\w.-])(\d{4,8}|\d{3}[ -]\d{3}) is your [\w -]{0,30}(?:code|otp|pin)"
_CODE_TO_USE = (
    r"\b(?:use|enter) (?:code )?(\d{4,8}|\d{3}[ -]\d{3}) (?:as your [\w -]{0,30}(?:code|otp|pin)"
    r"|to (?:verify|confirm|authenticate|activate|reset your|(?:sign|log) ?in))"
)
_SPACED_CODE = r"\d{3}[ -]\d{3}(?![\w-])"
_PRIVATE_KEY_HEADER = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:\s|\\[nr])*+"
    rf"(?=[\w+/]{{8}}|[\w+/]+[\n{ELLIPSIS}]|[A-Z][\w-]+:)"
)
_ASCII_LOWER = {code: code + 32 for code in range(65, 91)}


def detect(text: str) -> tuple[SecretSpan, ...]:
    """Returns the secrets in the text. Their spans may overlap."""
    if len(text) < 6:
        return ()
    return _detect_cached(text) if len(text) <= 500 else _detect_uncached(text)


def secret_kind_of_field(name: str, value: str) -> str | None:
    """Returns the kind of secret in a form field or a header, or None if its value is not one."""
    hint = hint_from_name(name.split(" (")[0]) if value and len(name) <= 60 else None
    if not hint or re.match(_PLACEHOLDER, value) or "\n" in value:
        return None
    if hint.kind == "code" or name.lower() == "code":
        return "code" if _is_one_time_code(value, 3 if hint.is_certain else 6) else None
    is_secret = _is_password_like(value) if hint.is_certain else _is_random_token(value)
    return hint.kind if is_secret else None


def _detect_uncached(text: str) -> tuple[SecretSpan, ...]:
    lower = text.lower()
    if len(lower) != len(text):
        lower = text.translate(_ASCII_LOWER)
    spans = [*_find_private_keys(text), *_find_card_numbers(text)]
    spans += [SecretSpan(start, end, "token") for start, end in find_keys(text)]
    spans += [
        *_find_auth_tokens(text, lower),
        *_find_named_values(text, lower),
        *_find_url_tokens(text),
    ]
    passwords = find_passwords(text, lower)
    spans += [
        SecretSpan(*at, "secret") for at in passwords if not _is_placeholder(text[slice(*at)], True)
    ]
    codes: list[re.Match[str]] = []
    if "use " in lower or "enter " in lower:
        codes += re.finditer(_CODE_TO_USE, lower)
    if " is your " in lower:
        codes += re.finditer(_CODE_IS_YOURS, lower)
    return (*spans, *(SecretSpan(*match.span(1), "code") for match in codes))


# A page shows the same short texts at every step.
_detect_cached = lru_cache(8192)(_detect_uncached)


def _find_private_keys(text: str) -> Iterator[SecretSpan]:
    position = 0
    while header := _PRIVATE_KEY_HEADER.search(text, position):
        position = text.find("-----END", header.end())
        position = len(text) if position < 0 else position
        body = text[header.end() : position].rstrip().removesuffix(ELLIPSIS)
        yield SecretSpan(header.end(), header.end() + len(body), PRIVATE_KEY)


def _find_card_numbers(text: str) -> Iterator[SecretSpan]:
    """Finds payment card numbers that pass the Luhn check."""
    for match in _CARD.finditer(text):
        digits = match[0].replace(match[1] or " ", "")
        doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
        checksum = sum(doubled) + sum(map(int, digits[::-2]))
        if re.fullmatch(_CARD_RANGES, digits) and checksum % 10 == 0:
            yield SecretSpan(*match.span(), "card")


def _find_auth_tokens(text: str, lower: str) -> Iterator[SecretSpan]:
    """Finds the value of an Authorization header, with or without the header's name."""
    for match in _AUTH_SCHEME.finditer(lower):
        start, scheme = match.start(2), match[1]
        value = text[start : match.end(2)].rstrip(".")
        is_header = "authorization" in lower[max(0, match.start() - 20) : match.start()]
        if scheme == "basic":
            is_secret = _is_basic_credentials(value)
        else:
            is_bearer_token = scheme == "bearer" and _is_password_like(value)
            is_secret = is_bearer_token or (is_header and value.lower() != "token")
        if is_secret:
            yield SecretSpan(start, start + len(value), "token")


def _is_basic_credentials(encoded: str) -> bool:
    try:
        account = b64decode(encoded.rstrip("=") + "==").decode()
    except ValueError:
        return False
    return ":" in account and account.isprintable()


def _find_url_tokens(text: str) -> Iterator[SecretSpan]:
    for match in _TOKEN_AS_USERNAME.finditer(text):
        if _is_random_token(match[1]):
            yield SecretSpan(*match.span(1), "token")
    for match in _PARAMETER.finditer(text):
        name, value = match[1] or "", match[2]
        # UUIDs and commits have letters of one case, and are only identifiers.
        is_mixed_case = value not in (value.lower(), value.upper())
        is_long = bool(name) and value.isalnum() and len(value) >= 32 and len(value) != 40
        is_token = (is_mixed_case or is_long) and re.search(r"\d[A-Za-z]", value)
        if is_token and _is_random_token(value) and not re.search(_HARMLESS_PARAMETER, name):
            words = re.findall(r"[A-Z]?(?=[a-z]{0,3}[aeiou])[a-z]{3,}|[A-Z][aeiou][a-z]", value)
            if name or not is_mixed_case or sum(map(len, words)) < 0.7 * len(value):
                yield SecretSpan(*match.span(2), "token", is_weak=True)


def _find_named_values(text: str, lower: str) -> Iterator[SecretSpan]:
    position = 0
    while match := _NAME_AND_SEPARATOR.search(lower, position):
        position = match.end()
        if span := _secret_after_name(text, match):
            yield span
            position = span.end
            # Both spans are needed, since an approval prompt hides only a value without spaces.
            if more := _passphrase_tail_length(text, match, span):
                yield span._replace(end=span.end + more)


def _passphrase_tail_length(text: str, match: re.Match[str], span: SecretSpan) -> int:
    """Returns the length of the further words in an unquoted passphrase in a .env file."""
    is_variable = match["separator"] == "=" and text[match.start()].isupper()
    is_bare_word = span.start == match.end() and text[span.start : span.end].isalpha()
    if not (is_variable and is_bare_word and span.label == "secret"):
        return 0
    line = text[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]
    if re.search("[A-Za-z] ", line.removeprefix("export ")):
        return 0
    return len(_match_at(_PASSPHRASE_REST, text, span.end, span.end + MAX_SAMPLE + 20))


def _secret_after_name(text: str, match: re.Match[str]) -> SecretSpan | None:
    """Returns the value after a name like `password`, if it is likely to be a secret."""
    before = text[max(0, match.start() - 60) : match.start()][::-1]
    start_of_name = _match_at(_NAME_START, before)
    name = start_of_name[::-1] + text[match.start() : match.start("separator")]
    before = before[len(start_of_name) :]
    if before[:1] == "%":  # The name seemed to start with the digits of a %XX escape.
        name, before = name.removeprefix("25")[2:], "&"
    is_assigned = match["sign"] not in (None, ":", "：")
    if not (is_assigned or match["quote"] or match["markup"]):
        name = _match_at(_EARLIER_WORDS, before)[::-1] + name if name.isalpha() else name
        # Test runners write "PASS: name", and prose has "a pass is".
        if name.lower().rpartition(" ")[2] == "pass":
            return None
    if not (hint := hint_from_name(name)):
        return None
    is_in_url = is_assigned and before.startswith(("?", "&", "#", ";pma&"))
    start, end, is_quoted = _value_at(text, match.end(), is_in_url, MAX_SAMPLE)
    value, after = text[start:end], text[end : end + 40]
    is_variable = match["separator"] == "=" and name.isupper()
    if _is_not_a_value(name, value, is_in_url, hint.is_certain and (is_variable or is_quoted)):
        return None
    if hint.kind == "code" and (spaced := re.compile(_SPACED_CODE).match(text, start)):
        return SecretSpan(*spaced.span(), "code")
    if not is_in_url and (
        _is_count(name, hint, value, is_quoted, after)
        or (not is_variable and _is_source_code(match, name, hint, value, is_quoted))
    ):
        return None
    if match["argument"] or match["column"] or (match["prose"] == " " and name.isupper()):
        is_literal = _is_adjacent_value(match, before, name, value, after)
    else:
        is_literal = (is_quoted and not match["prose"]) or _is_literal_value(
            match, before, name, value, after[:2]
        )
    # Outside a table's row, a bar joins types or commands.
    is_joined = "|" in (match["column"] or "") and not re.match(r"[\w ]*(?:[|\n]|$)", before)
    if is_joined or (match["argument"] and not is_literal):
        return None
    is_loose = match["separator"].isspace() or match["markup"] == ">" or bool(match["column"])
    if not (kind := _secret_kind(name, hint, value, is_literal, is_loose)):
        return None
    if end - match.end() >= MAX_SAMPLE - 10:
        start, end, _ = _value_at(text, match.end(), is_in_url, len(text))
    return SecretSpan(start, end, kind, _is_weak_match(match, name, hint, value))


def _is_weak_match(match: re.Match[str], name: str, hint: NameHint, value: str) -> bool:
    if _is_random_token(value) or hint.kind == "code":
        return False
    if not hint.is_certain:
        return True
    if match["argument"] or match["column"]:
        return not looks_random(value)
    # Plain words may be a message or a label, unless they are assigned in a variable or a URL.
    is_set = name.isupper() or match["separator"] == "="
    is_word = value.isalpha() and hint.kind == "token"
    return not is_set and (is_word or bool(re.fullmatch(r"[^\W\d]*(?:[ _'][^\W\d_]+)+", value)))


def _is_count(name: str, hint: NameHint, value: str, is_quoted: bool, after: str) -> bool:
    """Whether the value is a count or an error number."""
    if not value.isdigit():
        return False
    if name.lower() == "pass":
        return bool(re.search(r"(?i)fail|skip|error|total|warn", after))
    if name.lower() == "code":
        return not is_quoted and bool(re.search(r"(?i)message|msg|error|reason|detail", after))
    return hint.kind == "token" and len(value) < 6 and not is_quoted


def _is_source_code(
    match: re.Match[str], name: str, hint: NameHint, value: str, is_quoted: bool
) -> bool:
    """Whether the value is a version, a type, a permission, a lexer's token or a reference."""
    is_compared = match["sign"] in ("==", "===")
    if re.match(_TYPE_NAME, value) and (is_compared or not is_quoted):
        return True
    if re.match(_VERSION, value) and (hint.kind == "token" or "-" in name):
        return True
    if hint.kind == "token" and match["separator"] != "=" and not match["markup"]:
        is_word = value.isalpha() and len(value) < 12 and not re.search("[^aeiouy]{5}", value)
        if (is_word and (name == "token" or is_compared)) or value in ("read", "write", "latest"):
            return True
    is_statement = match["sign"] == "=" and match["separator"].endswith(" ")
    if is_quoted:
        return not hint.is_certain and bool(re.fullmatch(r"[a-z]*(?:[_.-][a-z]+)+", value))
    is_reference = re.fullmatch(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+|[A-Z]+(?:_[A-Z]+)+", value)
    return bool(is_reference) and (is_statement or value.startswith(_REFERENCE_PREFIXES))


def _is_adjacent_value(
    match: re.Match[str], before: str, name: str, value: str, after: str
) -> bool:
    """Whether the call argument or table cell after a secret's name is that secret's value."""
    if before.startswith(" VNE") and before[4:5] in ("", "\n", " "):
        return True
    if match["argument"]:
        call = before.lstrip("\\\"'")[:30][::-1]
        if name.isupper() and re.search(r"(?i)(?:define|setenv|putenv)\( ?$", call):
            return True
        is_placed = call.endswith(("(", "( "))
    else:
        is_placed = bool(re.match(r" *(?:[|│\t\r\n]|$)|  ", after))
    is_mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    is_another_name = hint_from_name(value) and not looks_random(value) and match["argument"]
    return bool(is_placed and is_mixed and _is_password_like(value) and not is_another_name)


def _is_literal_value(match: re.Match[str], before: str, name: str, value: str, after: str) -> bool:
    """Whether an unquoted value is assigned to the name. `before` is the prior text, reversed."""
    separator = match["separator"]
    if match["paired"]:
        return True
    if match["markup"]:
        is_element = separator == ">" and (before[:1], after) == ("<", "</") and name != "code"
        return is_element or separator.endswith("\n")
    if not match["sign"]:
        is_word = name.endswith("password") and value.islower() and len(value) >= 6
        return separator == " " and name.startswith("--") and (is_word or _is_password_like(value))
    if separator in ("=", "=>") or separator[0] == "%":
        is_argument = before[:1] == "(" or before[:2] == " ,"
        return not is_argument
    if name.isupper() and "_" in name:
        return True
    if name.startswith(("self.", "this.")) or name.endswith("]"):
        return False
    # A line of a configuration file, or a property as a console prints it.
    is_entry = before.lstrip(" \t")[:1] in ("", "\n", "{", ",", ":") and not name.istitle()
    is_last = after[:1] in ("", "\n", "\r", "}") or after in (", ", " #")
    is_line = before.lstrip(" \t")[:1] in ("", "\n") and match["sign"] == ":" and after != ", "
    is_code = ("_" in value and not is_line) or "\n" in separator or re.match(_NOT_A_SECRET, value)
    return is_entry and is_last and not is_code and name != "token" and " " not in name


def _is_placeholder(value: str, may_be_random: bool) -> bool:
    if not re.match(_PLACEHOLDER, value):
        return False
    return not (may_be_random and _is_generated_password(value))


def _is_generated_password(value: str) -> bool:
    """Whether a value is a generated password, though it starts like code or a placeholder."""
    is_open = re.fullmatch(r"(?![$,]|\[[\w-]*\]|[{<][\w-]*[}>])[^\s\"']{7,}(?<![)\]}>,])", value)
    return bool(is_open and re.search(r"\d", value)) and looks_random(value)


def _is_not_a_value(name: str, value: str, is_in_url: bool, may_be_random: bool) -> bool:
    """Whether the text is a placeholder, a header's scheme, code, or the end of a quoted prompt."""
    if not value or _is_placeholder(value, may_be_random) or value.lower() in ("bearer", "basic"):
        return True
    is_code = bool(re.match(_SOURCE_CODE_START, value)) and not (
        may_be_random and _is_generated_password(value)
    )
    return not is_in_url and (value == name or is_code)


def _value_at(text: str, start: int, is_in_url: bool, limit: int) -> tuple[int, int, bool]:
    """Returns the span of the value that begins at `start`, and whether it is quoted."""
    quoted = re.compile(_QUOTED_VALUE).match(text, start, start + limit)
    # After `"/?token=` a quote closes the URL, and does not open a value.
    if quoted and not is_in_url and quoted.lastgroup:
        return *quoted.span(quoted.lastgroup), True
    value = _match_at(_URL_VALUE if is_in_url else _UNQUOTED_VALUE, text, start, start + limit)
    if len(value) < limit:
        value = value.rstrip(".,;:")
        for opening, closing in ("()", "[]", "{}", "<>"):
            value = value if opening in value else value.rstrip(closing)
    return start, start + len(value), False


def _secret_kind(
    name: str, hint: NameHint, value: str, is_literal: bool, is_loose: bool
) -> str | None:
    """Returns the kind of secret that a named value is, or None.

    A literal value clearly belongs to the name. A loose one only stands next to it.
    """
    if hint.kind == "code":
        return "code" if _is_one_time_code(value, 3 if is_literal else 4) else None
    if name.lower() == "code" and not is_loose and value.isdigit():
        return "code" if len(value) == 6 else None
    if is_loose and not is_literal:
        is_secret = hint.is_certain and len(value) >= 16 and _is_random_token(value)
    elif not hint.is_certain:
        is_variable = name.isupper() and is_literal and len(value) >= 8 and not value.isdigit()
        has_secret_name = bool(re.search(_SECRET_VARIABLE, name))
        is_secret = is_variable and (has_secret_name or _is_password_like(value))
        is_secret |= (is_literal or len(value) >= 16) and _is_random_token(value)
    else:
        is_secret = not _is_description(name, value) if is_literal else _is_password_like(value)
    return hint.kind if is_secret else None


def _is_description(name: str, value: str) -> bool:
    """Whether the value is a count of passed tests, a translated label or a validation message."""
    if name.isupper() and name != "PASS":
        return value.isdigit() and len(value) < 3 and not name.endswith("PASSWORD")
    if value.isdigit():
        return len(value) < 4 and "passw" not in name.lower()
    is_label = value.istitle() and value.lower() in name.lower()
    is_sentence = value[0].isupper() and not any(map(str.isdigit, value))
    is_sentence &= bool(re.search(_SENTENCE, value)) or "pass" not in name.lower()
    is_message = " " in value and (is_sentence or bool(re.match(_VALIDATION_MESSAGE, value)))
    return is_label or is_message or (name == "--secret" and value.isalpha())


def _is_one_time_code(value: str, shortest: int) -> bool:
    digits = sum(map(str.isdigit, value))
    is_plain = re.fullmatch(r"[A-Za-z0-9]+(?:[ -][A-Za-z0-9]+){0,4}", value)
    is_number = digits == len(value.replace(" ", "").replace("-", ""))
    return bool(is_plain and digits) and (shortest if is_number else 6) <= len(value) <= 40


def _is_password_like(value: str) -> bool:
    """Whether the value is more likely a password than the next word of a sentence or of code."""
    if len(value) < 6 or " " in value or re.match(_NOT_A_SECRET, value):
        return value.isdigit() and len(value) >= 6
    digit_or_symbol = re.search(r"[0-9!@#$%^&*+]", value.strip("*").removesuffix("!"))
    return bool(digit_or_symbol) or (len(value) >= 16 and looks_random(value))


def _is_random_token(value: str) -> bool:
    is_word = len(value) >= 10 and value.isascii() and " " not in value
    return is_word and not re.match(_NOT_A_SECRET, value) and looks_random(value)


def _match_at(pattern: str, text: str, start: int = 0, end: int = MAX_SAMPLE) -> str:
    match = re.compile(pattern).match(text, start, end)
    return match[0] if match else ""

"""Decides whether an HTTP request reads, writes or deletes."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

import msgspec

MAX_BODY = 1_000_000
"""Only this much of a body is searched for a method override. A longer POST is a write."""
READ_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "SEARCH", "PROPFIND", "REPORT")
_OVERRIDE_HEADERS = ("x-http-method-override", "x-http-method", "x-method-override")
_OVERRIDE_FIELD = re.compile(
    r'(?:^|&)_method=(\w+)(?=&|$)|; name="_method"\r\n\r\n(\w+)\r\n', re.IGNORECASE
)
# Strings and comments come first, as they may contain any word or brace.
_GRAPHQL_TOKEN = re.compile(
    r'"""(?:\\"""|.)*?"""|"(?:\\.|[^"\\])*"|#[^\n\r]*|\w+|[{}()]', re.DOTALL
)
_GRAPHQL_KEYS = {"query", "variables", "operationName", "extensions", "id"}
_GRAPHQL_READS = ("{", "query", "subscription", "fragment")
_CAMEL_CASE_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING_VERBS = {"get", "list", "find", "search", "msearch", "lookup", "suggest", "autocomplete"}
_WRITING_WORDS = set(
    """
    or and add create new insert save store set put update edit modify change replace rename move
    mark delete remove clear reset import upload send run start next lock sync reindex rebuild
    """.split()  # noqa: SIM905
)
_ACTION_NAME = re.compile(
    r"(toggle|(un)?(star|follow|like|pin|lock)|(up|down)?vote|approve|reject|(de)?activate"
    r"|enable|disable|unsubscribe|unwatch|unpublish|reopen|duplicate)( .+)?|(mark|set|switch) .+"
)
_ACTION_PARAMETERS = {"action", "do", "op", "cmd"}
_PREFERENCES = {"lang", "language", "locale", "theme", "skin", "style", "layout", "density"}
_RENEWS_SIGN_IN = re.compile(
    r"(auth|token|session|jwt)s?[/_-]?refresh/?$|refresh[/_-]?(token|session)/?$", re.IGNORECASE
)


@dataclass(frozen=True)
class HttpRequest:
    """A request that a page is about to send."""

    sent_method: str
    url: str
    headers: Mapping[str, str]
    body: str

    @cached_property
    def method(self) -> str:
        """The HTTP method, after header and field overrides. DELETE wins, then any write."""
        if self.sent_method != "POST":
            methods = [self.sent_method.upper(), *self._overrides_in_headers()]
        else:
            methods = [*self._overrides_in_headers(), *self._overrides_in_fields()]
            # A server that ignores the override would still write.
            methods = [*(each for each in methods if each not in READ_METHODS), "POST"]
        writes = [each for each in methods if each not in READ_METHODS]
        return "DELETE" if "DELETE" in methods else (writes or methods)[0]

    @property
    def identity(self) -> int:
        return hash((self.method, self.url, self.body))

    @property
    def is_read(self) -> bool:
        """Whether the request only reads. A POST does only if its body or path clearly says so."""
        if self.method != "POST" or len(self.body) > MAX_BODY:
            return self.method in READ_METHODS
        if self._json_body is None and self.body and "application/graphql" in self._content_type:
            return is_graphql_read(self.body)
        calls = (
            self._json_body
            if isinstance(self._json_body, list) and self._json_body
            else [self._json_body]
        )
        return all(self._is_read_rpc(each if isinstance(each, dict) else {}) for each in calls)

    @property
    def renews_sign_in(self) -> bool:
        is_oauth = "grant_type=refresh_token" in self.body[:MAX_BODY].split("&")
        is_named = bool(_RENEWS_SIGN_IN.search(urlsplit(self.url).path))
        return self.method == "POST" and (is_oauth or is_named)

    def may_store_by_get(self, page_url: str) -> bool:
        """Whether this is a GET that names an action, or that changes a preference of the page.

        Some apps put the language in every link, so a link to another page changes no preference.
        """
        if self.method != "GET":
            return False
        address, page = urlsplit(self.url), urlsplit(page_url)
        query = parse_qsl(address.query)
        segments = [each for each in address.path.split("/") if each and not each.isdigit()]
        names = [*segments[-1:], *(value for name, value in query if name in _ACTION_PARAMETERS)]
        words = (" ".join(_split_identifier(name)) for name in names if "." not in name)
        if any(map(_ACTION_NAME.fullmatch, words)):
            return True
        changed = {name.lower() for name, _ in {*query} - {*parse_qsl(page.query)}}
        return address.path in (page.path, "/") and not _PREFERENCES.isdisjoint(changed)

    def _is_read_rpc(self, call: dict[str, object]) -> bool:
        path, query = urlsplit(self.url).path, call.get("query")
        if isinstance(query, str) and "{" in query and call.keys() <= _GRAPHQL_KEYS:
            return is_graphql_read(query)
        if "jsonrpc" in call:
            return _is_read_name(str(call.get("method", "")))
        extensions = call.get("extensions")
        if isinstance(extensions, dict) and "persistedQuery" in extensions:
            name = str(call.get("operationName", ""))
            return name.endswith("Query") or _is_read_name(name)
        *folders, last = path.strip("/").split("/")
        # A POST to /list adds to a list, and one to /saved/search stores a search.
        is_stored = any(word.startswith("save") for word in _split_identifier(" ".join(folders)))
        return last.lower() != "list" and not is_stored and _is_read_name(last)

    def _overrides_in_headers(self) -> Iterator[str]:
        for name, value in self.headers.items():
            if name.lower() in _OVERRIDE_HEADERS:
                yield value.strip().upper()

    def _overrides_in_fields(self) -> Iterator[str]:
        for name, value in parse_qsl(urlsplit(self.url).query):
            if name.lower() == "_method":
                yield value.upper()
        for match in _OVERRIDE_FIELD.finditer(self.body[:MAX_BODY]):
            yield (match[1] or match[2]).upper()
        document = self._json_body
        if isinstance(document, dict) and isinstance(methods := document.get("_method"), str):
            yield methods.upper()

    @property
    def _content_type(self) -> str:
        return next((v for name, v in self.headers.items() if name.lower() == "content-type"), "")

    @cached_property
    def _json_body(self) -> object:
        try:
            return msgspec.json.decode(self.body[:MAX_BODY])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return None


def is_graphql_read(document: str) -> bool:
    """Whether every definition in the document is a query, a subscription or a fragment."""
    depth, keywords, is_at_start = 0, [], True
    for token in _GRAPHQL_TOKEN.findall(document):
        if token[0] in '"#':
            continue
        if is_at_start:
            keywords.append(token)
        if token in ("{", "("):
            depth += 1
        elif token in ("}", ")"):
            depth -= 1
        is_at_start = token == "}" and depth == 0
    return bool(keywords) and is_at_start and all(each in _GRAPHQL_READS for each in keywords)


def _split_identifier(name: str) -> list[str]:
    return [word.lower() for word in _CAMEL_CASE_WORD.findall(name)]


def _is_read_name(name: str) -> bool:
    """Whether an operation's name means a read, like `search`, `GetUser` or `users.list`."""
    last_words = _split_identifier(re.split(r"[./:]", name)[-1])
    has_reading_verb = bool(last_words) and last_words[0] in _READING_VERBS
    return has_reading_verb and _WRITING_WORDS.isdisjoint(_split_identifier(name))

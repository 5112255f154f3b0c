"""What a request asks of its server, from its method, its address and its body."""

import json

import pytest

from skfiy.policy.writes import MAX_BODY, HttpRequest


def post(path="/api", body="", **headers):
    text = body if isinstance(body, str) else json.dumps(body)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return HttpRequest("POST", f"http://app.test{path}", headers, text)


def persisted(name):
    return {"operationName": name, "extensions": {"persistedQuery": {"version": 1}}}


@pytest.mark.parametrize(
    ("request_", "method"),
    [
        (post(body="a=1&_method=delete"), "DELETE"),
        (post(body={"_method": "Delete"}), "DELETE"),
        (post("/a?_method=DELETE"), "DELETE"),
        (post(X_HTTP_Method="delete"), "DELETE"),
        (post(body="_method=put", X_Method_Override="DELETE"), "DELETE"),
        (post(body="_method=patch"), "PATCH"),
        (post(body="_method=get"), "POST"),
        (post(body="payment_method=delete&text=_method%3Ddelete"), "POST"),
        (post(body={"text": "_method=delete"}), "POST"),
        (HttpRequest("GET", "http://app.test/?_method=delete", {}, ""), "GET"),
    ],
)
def test_the_method_that_a_server_may_take_it_for(request_, method):
    assert request_.method == method


@pytest.mark.parametrize(
    "request_",
    [
        post(body={"query": "{ me { name } }"}),
        post(body={"query": 'query A($a: In = {b: "} mutation {"}) { mutation } # mutation {'}),
        post(body=[{"query": "query { a ...F } fragment F on Q { b }", "variables": {}}] * 2),
        post(body="{ a }", Content_Type="application/graphql"),
        post(body=persisted("GetIssues")),
        post(body={"jsonrpc": "2.0", "method": "users.list"}),
        post("/index/_search", {"query": {"match_all": {}}}),
        post("/garden.v1.Plants/ListPlants"),
        HttpRequest("PROPFIND", "http://app.test/", {}, ""),
    ],
)
def test_reads(request_):
    assert request_.is_read


@pytest.mark.parametrize(
    "request_",
    [
        post(),
        post(body={"query": "mutation { a }"}),
        post(body={"query": "# query\nquery A { a }, mutation B { b }", "operationName": "A"}),
        post(body=[{"query": "{ a }"}, {"query": "mutation{b}"}]),
        post(body={"query": "{ a "}),
        post(body={"query": "{ a }", "title": "A query to keep"}),
        post(body={"query": "{ a }" + " " * MAX_BODY}),
        post("/query", {"query": "drop table plants"}),
        post(body=persisted("AddStar")),
        post(body={"jsonrpc": "2.0", "method": "getOrCreateUser"}),
        post("/todo/list"),
        post("/saved/search"),
        post("/search/reindex"),
        post("/search", "_method=put"),
        post(body="[" * 100_000),
        HttpRequest("PUT", "http://app.test/search", {}, ""),
    ],
)
def test_writes(request_):
    assert not request_.is_read


def test_only_a_post_renews_a_sign_in():
    assert post("/auth/refresh").renews_sign_in
    assert post("/token", "grant_type=refresh_token&refresh_token=a").renews_sign_in
    assert not post("/feeds/refresh").renews_sign_in
    assert not post("/auth/refresh", "_method=delete").renews_sign_in


def test_a_get_may_store_if_it_names_an_action_or_changes_a_preference():
    def may_store(path):
        request = HttpRequest("GET", f"http://app.test{path}", {}, "")
        return request.may_store_by_get("http://app.test/posts?lang=en")

    actions = ["/posts/7/star", "/toggle/7", "/api/markAsRead", "/index.php?action=approve&id=7"]
    preferences = ["/posts?lang=de", "/posts?lang=en&style=split", "/?theme=dark"]
    views = ["/posts?lang=en&page=2", "/about?lang=en", "/stars", "/users/mark", "/toggle.js"]
    forms = ["/posts/new", "/posts/7/edit", "/settings", "/index.php?action=history"]
    assert list(filter(may_store, actions + preferences + views + forms)) == actions + preferences

import pytest

from skfiy.model.errors import BadInput
from skfiy.policy.file import mode_for
from skfiy.policy.origins import default_owner, is_loopback, origin_of, owner_of, parse_origin


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("HTTPS://Shop.Example:443/a?b#c", "https://shop.example"),
        ("http://ada:pw@shop.example:8080/", "http://shop.example:8080"),
        ("http://[0:0:0:0:0:0:0:1]:3000/", "http://[::1]:3000"),
        ("https://bücher.example/", "https://xn--bcher-kva.example"),
        ("blob:https://shop.example/1-2", "https://shop.example"),
        ("http://shop.example\\@localhost/", "http://shop.example"),
        ("file:///tmp/a.html", "file://"),
        ("file://localhost/tmp/a.html", "file://"),
        ("about:blank", "null"),
        ("blob:null/1-2", "null"),
        ("http://[", "null"),
        ("http://shop.example:99999", "null"),
    ],
)
def test_origin_of(url, origin):
    assert origin_of(url) == origin


@pytest.mark.parametrize(
    ("text", "origin"),
    [
        ("localhost:3000", "http://localhost:3000"),
        (" localhost ", "http://localhost"),
        ("[::1]:3000", "http://[::1]:3000"),
        ("shop.example", "https://shop.example"),
        ("shop.example:443", "https://shop.example"),
        ("http://Shop.example/", "http://shop.example"),
    ],
)
def test_parse_origin(text, origin):
    assert parse_origin(text) == origin


@pytest.mark.parametrize(
    "text", ["", "*", "*.shop.example", "ftp://a.example", "a b", "a.example/app", "a.example:x"]
)
def test_an_invalid_origin_is_refused(text):
    with pytest.raises(BadInput):
        parse_origin(text)


@pytest.mark.parametrize("host", ["localhost", "app.localhost:1", "127.9.0.1", "[::1]", "0.0.0.0"])
def test_loopback(host):
    assert is_loopback(f"http://{host}/")


@pytest.mark.parametrize(
    "host", ["localhost.example", "127.0.0.1.example", "localhost@a.example", "192.0.2.1", ""]
)
def test_not_loopback(host):
    assert not is_loopback(f"http://{host}/")


def test_default_owner():
    assert default_owner("http://localhost:3000", launched=False) == "yours"
    assert default_owner("file:///tmp/a.html", launched=False) == "yours"
    assert default_owner("https://shop.example", launched=True) == "yours"
    assert default_owner("https://shop.example", launched=False) == "third-party"


@pytest.mark.parametrize(
    ("url", "owner"),
    [
        ("https://staging.example/other", "yours"),
        ("blob:https://staging.example/1", "yours"),
        ("http://localhost:4000/", "yours"),
        ("http://staging.example/", "third-party"),
        ("https://pay.staging.example/", "third-party"),
        ("data:text/html,hello", "third-party"),
        ("file://server/share/a.html", "third-party"),
    ],
)
def test_ownership_is_per_origin(url, owner):
    assert owner_of(url, "https://staging.example/", "yours") == owner
    assert owner_of(url, "https://staging.example/", "third-party") == "third-party"


@pytest.mark.parametrize(
    ("value", "mode"),
    [("", "default"), ("0", "strict"), ("ASK", "strict"), ("1", "bypass"), (" True ", "bypass")],
)
def test_the_mode_is_the_strictest_asked_for(value, mode):
    assert mode_for(False, {"SKFIY_BYPASS_APPROVAL": value}) == mode
    assert mode_for(True, {"SKFIY_BYPASS_APPROVAL": value}) == "strict"


def test_an_unknown_mode_is_an_error():
    with pytest.raises(BadInput, match="SKFIY_BYPASS_APPROVAL is 'yes'"):
        mode_for(False, {"SKFIY_BYPASS_APPROVAL": "yes"})

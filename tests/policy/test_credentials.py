import os

import pytest

from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.errors import BadInput, NoCredentials
from skfiy.policy.credentials import Credentials

ACCOUNT = {"SKFIY_USERNAME": "ada", "SKFIY_PASSWORD": "p@ss $HOME#1"}


@pytest.fixture
def load(tmp_path):
    def load(env=None, file=None, **flags):
        if file is not None:
            (tmp_path / ".env").write_bytes(file)
            flags["credentials_file"] = ".env"
        return Credentials.load(Begin(**flags), Caller(tmp_path, env or {}))

    return load


def test_a_password_key_in_lower_case_is_not_passed_over(load):
    own = load(ACCOUNT, b"SKFIY_USERNAME=bo\nskfiy_password=of-the-file")
    assert own.values()["password"] == "of-the-file"
    with pytest.raises(NoCredentials, match="no SKFIY_PASSWORD in"):
        load(ACCOUNT, b"SKFIY_USERNAME=bo\npassword=of-the-file")


def test_credentials_are_optional_until_named(load):
    assert not load().available
    assert load(ACCOUNT).available
    with pytest.raises(NoCredentials, match="APP_USERNAME or APP_PASSWORD"):
        load(ACCOUNT, credentials_env="APP")


@pytest.mark.parametrize(
    "file",
    [
        b"SKFIY_USERNAME=ada\nSKFIY_PASSWORD=p@ss $HOME#1",
        b"\xef\xbb\xbfSKFIY_USERNAME=ada\r\nSKFIY_PASSWORD=p@ss $HOME#1\r\n",
        b"# Test\n\nexport SKFIY_USERNAME = 'ada'\nexport SKFIY_PASSWORD=\"p@ss $HOME#1\" # new\n",
        b"some other line\nSKFIY_USERNAME=ada  \nSKFIY_PASSWORD='p@ss $HOME#1'\n",
    ],
)
def test_a_file_as_people_save_it(load, file):
    assert load(file=file).values() == {"username": "ada", "password": "p@ss $HOME#1"}


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "no SKFIY_USERNAME"),
        (b"OTHER=hunter2", "no SKFIY_USERNAME"),
        (b'SKFIY_USERNAME=ada\nSKFIY_PASSWORD="hunter2\n', "line for SKFIY_PASSWORD"),
        ("SKFIY_PASSWORD=hunter2".encode("utf-16"), "not UTF-8"),
        (b"#" * 1_000_001, "at most 1 MB"),
    ],
    ids=["empty", "other", "quote", "utf-16", "large"],
)
def test_a_file_that_gives_nothing_names_the_cause(load, file, cause):
    with pytest.raises(NoCredentials, match=cause) as raised:
        load(ACCOUNT, file=file)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("name", ["missing", ".", "pipe"])
def test_a_path_that_is_not_a_file_is_refused_at_once(load, tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(NoCredentials):
        load(credentials_file=name)


def test_unused_credentials_stay_secret(load):
    credentials = load(ACCOUNT | {"APP_PASSWORD": "hunter2"}, credentials_env="APP")
    assert credentials.values() == {"password": "hunter2", **ACCOUNT}
    assert "hunter2" not in repr(credentials)
    assert load(ACCOUNT, file=b"SKFIY_PASSWORD=new").values() == {
        "username": "ada",
        "password": "new",
        "SKFIY_PASSWORD": "p@ss $HOME#1",
    }


def test_other_secrets_are_read_at_their_step(load, tmp_path):
    credentials = load({"SKFIY_OTP": "old"}, file=b"SKFIY_PASSWORD=hunter2")
    later = Caller(tmp_path, {"SKFIY_PASSWORD": "other", "SKFIY_USERNAME": "ada"})
    assert credentials.secret("password", later) == "hunter2"
    assert credentials.secret("username", later) == "ada"
    with pytest.raises(NoCredentials, match="SKFIY_OTP"):
        credentials.secret("otp", later)
    (tmp_path / ".env").write_text("SKFIY_OTP=111111")
    assert credentials.secret("otp", later) == "111111"
    assert credentials.secret("otp", Caller(tmp_path, {"SKFIY_OTP": "222222"})) == "222222"


def test_a_value_given_as_a_name_is_not_echoed(load, tmp_path):
    with pytest.raises(BadInput) as raised:
        load().secret("p@ss word", Caller(tmp_path, {}))
    assert "p@ss" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value", "holds"),
    [
        ("APP_PASSWORD", "", True),
        ("SKFIY_PASSWORD", "", True),
        ("SKFIY_OTP", "1", True),
        ("COPY", "xhunter2x", True),
        ("DATABASE_URL", "postgres://db:p%40ss%20%24HOME%231@localhost", True),
        ("DATABASE_URL", "postgres://ada@localhost", True),
        ("REGION", "canada", False),
        ("APP_SECRET_KEY", "k", False),
    ],
)
def test_contains_credential(load, name, value, holds):
    credentials = load(ACCOUNT | {"APP_PASSWORD": "hunter2"}, credentials_env="APP")
    assert credentials.contains_credential(name, value) is holds

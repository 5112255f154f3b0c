"""The detection of secrets. Every key here is made up, and put together as the test runs."""

import json
import random
import string
from base64 import b64encode

import pytest

from skfiy.core.runs import RunManager
from skfiy.daemon.server import log_failure
from skfiy.evidence.redaction import OcrRedactor, Secrets
from skfiy.host.home import Home
from skfiy.model.elements import Element

RANDOM = random.Random(15)


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(RANDOM.choices(alphabet, k=length))


JWT = f"eyJ{made_up(30)}.eyJ{made_up(60)}.{made_up(43)}"
KEYS = [
    JWT,
    "ghp_" + made_up(36),
    "github_pat_" + made_up(82),
    "glpat-" + made_up(20),
    "AKIA" + made_up(16, string.ascii_uppercase + "234567"),
    "AIza" + made_up(35),
    "sk_live_" + made_up(24),
    "sk-proj-" + made_up(48),
    "sk-ant-api03-" + made_up(93) + "AA",
    "xoxb-" + made_up(12, string.digits) + "-" + made_up(12, string.digits) + "-" + made_up(24),
    "SG." + made_up(22) + "." + made_up(43),
    "hf_" + made_up(34, string.ascii_letters),
    "dapi" + made_up(32, "0123456789abcdef"),
    "shpat_" + made_up(32, "0123456789abcdef"),
    "dckr_pat_" + made_up(27),
    "https://hooks.slack.com/services/T" + made_up(8) + "/B" + made_up(10) + "/" + made_up(24),
]


@pytest.mark.parametrize("place", ["{}", "Key {}.", '"{}"', "/a/{}?b", "x%3D{}%26", r"a\n{}\nb"])
def test_keys_of_well_known_shapes(place):
    assert {Secrets().redact(place.format(key)) for key in KEYS} == {place.format("[token]")}


IN_CONTEXT = """
/next?access_token=«Zk81mQ0vTq55xLw2»&page=2
/cb#id_token=«Hh27bN4cRr90pYe6»&token_type=bearer
/cb?code=«4f9a1c77e2b04d5a»&state=open
/file?X-Amz-Signature=«9b2f41aa07c3de5f11b0»
/join?t=«Qm4Zr8Lw2Xc7Vb1Nk5»
/in?next=%2Flab%3Ftoken%3D«abc123def456»%26a%3D1
<a href="/lab?token=«abc»">
user[password]=«p%40ss»&commit=Go
postgres://app:«p@ss:word»@db:5432/shop
redis://:«hunter»@cache
curl -s -u ada:«hunter» https://example.com
PGPASSWORD=«swordfish» psql
./.env:DB_PASSWORD=«a&b#c!»
export SECRET_KEY="«two words»"
STRIPE_KEY=«whatever-1»
SMTP_PASS='«letters»'
  POSTGRES_PASSWORD: «example»
aws_secret_access_key = «wJa1rXUtn/K7MDENG/bPxRfiCY»
Server=db;Pwd=«hunter»;Database=shop
mysql --password=«hunter» shop
tool --api-key «k3y-value» --verbose
Authorization: Bearer «opaque»
sent Bearer «mF_9.B5f-4.1JqM».
Authorization: Basic «dXNlcjpwYXNz»
X-Api-Key: «9c1d77e0»
Cookie: «sessionid=k2j4h5g6f7d8s9a0q1w2»; theme=dark
{"user": "ada", "password": "«a \\" b»", "age": 3}
{\\"refreshToken\\":\\"«r1»\\"}
{accessToken: «t0k3n-value», n: 1}
<input type="hidden" name="csrfmiddlewaretoken" value="«Xy12ab»">
Your password is «Plum-tree-4471».
Temporary password: «Plum-tree-4471»
API key: «3f9a1c77e2b04d5a»
Pay with «4111 1111 1111 1111» today
{"number":"«5555555555554444»"}
«3782-822463-10005»
Your verification code is «481516».
«481 516» is your Shop login code
otp=«0042»
<input type=hidden name=token value="«abc»">
Enter the code «739204» to sign in
/reset?t=«9f8e7d6c5b4a39281706f5e4d3c2b1a0»
/x?a=1&amp;pw=«letmein»&amp;b=2
https://«a1B2c3D4e5F6g7H8i9J0k1»@example.com/shop.git
mysql -uroot -p«hunter» shop
tool --password «swordfish»
  db_password: «swordfish»
{password: «swordfish», a: 1}
<password>«swordfish»</password>
PASSWORD_PROD=«swordfish»
PASSWORD=«(abc)123»
{"cvc":"«123»"}
API_KEY_PROD=«Zx9Kq2Lm8Np4Rt6Vw»
API_KEY_BILLING=«Zx9Kq2Lm8Np4Rt6Vw»
API_KEYS=«Zx9Kq2Lm8Np4Rt6Vw,Qm4Zr8Lw2Xc7Vb1Nk5»
API_KEYS=«Zx9Kq2Lm8Np4Rt6Vw»,…
DB_PASSWORD_PROD=«hunter»
DATABASE_URL=postgres://app:«ab/cd+Ef12»@db:5432/app
postgres://app:«1234#abc»@db/app
SECRET_KEY=«(k3#x!9z@pw2v^m8q5zzy»
SECRET_KEY = '«(k3#x!9z@pw2v^m8q5zzy»'
DB_PASSWORD=«[x7Kp2mQ9»
SMTP_PASS=«abcd efgh ijkl mnop»
DB_PASSWORD=«correct horse battery» # prod
DB_PASSWORD=«two words»
DB_PASSWORD=«grüne Wiese 42!»
DB_PASSWORD=«hunter» npm run dev
DB_PASSWORD=«hunter» ./deploy
  password: «my_db_pass»
  password: «hunter» # prod
password = "«Correct horse battery»"
password = "«my dog is rex»"
if (password === '«hunter»')
client-key-data: «LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQpNSUlF»
ENV DB_PASSWORD «Xk29fjq1»
requirepass «Xk29fjq1»
machine api.example.com login ada password «Xk29fjq1»
{"name": "DB_PASSWORD", "value": "«Xk29fjq1»"}
- name: DB_PASSWORD⏎  value: «Xk29fjq1»
- name: "API_TOKEN"⏎  value: "«Xk29fjq1»"
define('DB_PASSWORD', '«Xk29fjq1»');
os.environ["API_KEY"] = "«Xk29fjq1Lm8Np4»"
localStorage.setItem("token", "«Xk29fjq1Lm8Np4Rt6V»")
DB_PASSWORD    «Xk29fjq1Lm8Np4Rt6V»
| password | «Xk29fjq1» |
CREATE USER app WITH PASSWORD '«Xk29fjq1»';
CREATE USER 'app'@'%' IDENTIFIED BY '«Xk29fjq1»';
sshpass -p «Xk29fjq1» ssh -p 22 host
docker login -u ada -p «Xk29fjq1»
redis-cli -a «Xk29fjq1» ping
Generated password for admin: «Xk29fjq1Lm8N»
Use «482913» to verify your account
{"code": "«481516»", "message": "Sent"}
tool --api_key «k3y-value» --verbose
SECRET_KEY=«)k3#x!9z@pw2v»
password: "«MyString»"
{"password": "«not my pw 123»"}
{"token": "«kqzvxwprtj»"}
Set PASSWORD=«hunter» before you start
"""
ORDINARY = """
Forgot your password? Reset password by email
Password: Required
Password: ********
Your password must contain at least 8 characters.
Password reset complete. Token expired at 2026-01-05T10:00:00Z
{"password": ["This field is required."], "token_type": "Bearer", "max_tokens": 4096}
{"password": "Password", "key": "ArrowDown", "code": "not_found"}
Unexpected token: punc
Unexpected token u in JSON at position 0
Bearer authentication is a scheme. Basic information
password = request.form["password"]
connect(user=user, password=password)
def sign_in(password: str, token: Optional[str] = None):
PASSWORD=$DB_PASSWORD TOKEN=${{ secrets.TOKEN }} API_KEY=<your key>
PWD=/home/ada/shop SSH_AUTH_SOCK=/tmp/ssh-XXXXb2Kq/agent.1 PASSWORD_FILE=/run/db
pass=12 fail=0
password = raw_password
self.secret = secret
View: <code>%(full_name)s</code>
Password: Forgotten
Use --password to set it, or run mysql -u root -p shop
A pass is **void** if so. The token is **expired**
{% translate 'New password:' %} input("Password: ") salted(secret=secret,
HIDDEN_SECRET = re.compile("a|b")
--- PASS: TestLogin2 (0.00s)
exit code: 127, status code 500, zip code 94103, postal_code=560001
/static/main.js?v=3f9a1c77e2b04d5a9b2f&id=Qm4Zr8Lw2Xc7Vb1Nk5&sort_key=created_at
/docs#getElementsByClassName2Example
commit 9fdd5d9b2f41aa07c3de5f11b03f9a1c77e2b04d
550e8400-e29b-41d4-a716-446655440000
Order 4111111111111112 at 1767072000000000, loss 0.4111111111111111
npm_config_registry_mirror sk-learn-is-a-library-for-python re_compile_all_the_patterns
ASIAPACIFICREGIONALOFFICE task-1234567890abcdef1234
http://localhost:8000/a@b ssh://git@example.com:22/shop.git
Author: ada99@example.com, keyboard: qwerty123, design: v2-final
skfiy act fill --name Password --secret password
-----BEGIN PRIVATE KEY----- starts such a file
{"password":"can't be blank"} {"password":"is too short"} Name can't be blank
{"password": "must have at least 8 characters"} {"password": "Mot de passe"}
http://localhost:3000?email=ada@example.com http://localhost:3000#ada@example.com
http://[::1]:8000/a@b postgres://db:5432/shop?user=ada@example.com
{"code": 400001, "message": "Bad request"} total 400001.50
SECRET_KEY = settings.SECRET_KEY; sign(settings.SECRET_KEY)
SESSION_KEY = "_auth_user_id"
"jsonwebtoken": "^9.0.2", "passport-jwt": "~4.0.1", "registry-auth-token": "5.0.2"
    password: SecretStr
if (token === 'number')
  id-token: write
{"token": "hello"}
MAX_TOKEN=4096
tests pass=1204 fail=0
Token: $1,250.00
GPIO pin: 1024
docker run --name mysql -e A=1 -p3306:3306 mysql:8
https://example.com/docs#section2HowToInstall3x
/buy?product=prod_NffrFeUfNV2Hib9x
| password | varchar(128) | The user's password |
fields = ("password", "password2")
token, value = get_word(value)
def sign(key: Ed25519PrivateKey | Ed448PrivateKey
secret_data: dict
docker login -u ada --password-stdin
"""


@pytest.mark.parametrize("line", IN_CONTEXT.strip("\n").split("\n"))
def test_a_secret_by_its_context(line):
    before, secret, after = line.replace("⏎", "\n").replace("»", "«").split("«")
    secrets = Secrets()
    redacted = secrets.redact(before + secret + after)
    assert redacted in [f"{before}[{kind}]{after}" for kind in ("token", "secret", "code", "card")]
    assert secrets.redact(redacted) == redacted
    assert not secrets.contains_secret(redacted)


def test_ordinary_text_is_left_alone():
    lines = ORDINARY.split("\n")
    assert [Secrets().redact(line) for line in lines] == lines


def test_a_private_key():
    header, footer = (f"-----{end} RSA PRIVATE KEY-----" for end in ("BEGIN", "END"))
    text = f"{header}\n{made_up(64)}\n{made_up(64)}\n{footer}\nNext"
    assert Secrets().redact(text) == f"{header}\n[private key]\n{footer}\nNext"
    assert "[private key]" in Secrets().redact(json.dumps(text))


def test_a_detected_secret_is_then_known_without_its_context():
    secrets, value = Secrets(), "Zk81mQ0vTq55xLw2"
    assert secrets.redact_data([f"Got {value}", f"?token={value}", "?token=other1"]) == [
        "Got [token]",
        "?token=[token]",
        "?token=[token-2]",
    ]
    assert secrets.redact(b64encode(value.encode()).decode()) == "[token]=="
    assert secrets.detected["token"] == value


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ('{{"code": "{}"}}', "400001"),
        ('{{"password": "{}"}}', "Correct horse battery"),
        ("STRIPE_KEY={}", "whatever-1"),
        ("/join?t={}", "Qm4Zr8Lw2Xc7Vb1Nk5"),
    ],
)
def test_a_weak_match_is_hidden_only_where_it_is_detected(place, value):
    secrets, text = Secrets(), place.format(value)
    assert value not in secrets.redact(text)
    assert secrets.redact(f"See {value}") == f"See {value}"
    assert not secrets.is_on_screen(text)
    assert not OcrRedactor([secrets]).may_contain_secret(text)
    assert secrets.contains_secret(text)
    secrets.redact(f"otp={value}" if value.isdigit() else f'DB_PASSWORD="{value}"')
    assert value not in secrets.redact(f"See {value}")
    assert secrets.is_on_screen(text)
    assert OcrRedactor([secrets]).may_contain_secret(f"See {value}")


def test_a_detected_word_is_not_hidden_elsewhere():
    text = "DB_PASSWORD=postgres, and postgres is up"
    assert Secrets().redact(text) == "DB_PASSWORD=[secret], and postgres is up"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("API key", "3f9a1c77e2b0", "[token]"),
        ("Verification code", "4815", "[code]"),
        ("Token name", "deploy-2026", "deploy-2026"),
        ("Postal code", "560001", "560001"),
        ("Key", "PROJ-12", "PROJ-12"),
    ],
)
def test_a_field_by_its_name(name, value, shown):
    assert Secrets().redact_data(Element("textbox", name, value)).value == shown


@pytest.mark.parametrize(
    "unit",
    [
        *("eyJ-", "eyJaaaaaaaaa", "key=", "sk-", "a", "4", "://a:", 'token="', "curl ", "?a", " "),
        *("://a:/", "pw  ", "redis-cli ", "alter user password", "identified by '", "PASS=a b "),
    ],
)
def test_repetitive_text_does_not_explode(unit):
    """A quadratic search would take minutes."""
    assert Secrets().redact(unit * min(30_000, 200_000 // len(unit)) + "\nend").endswith("end")


def test_an_approver_sees_a_command_that_hides_in_a_value():
    assert Secrets().redact_command("PGPASSWORD=hunter2 psql") == "PGPASSWORD=[secret] psql"
    assert Secrets().redact_command("DB_PASS=hunter rm my file") == "DB_PASS=[secret] rm my file"
    for line in ("PASSWORD=a1;reboot", 'PASSWORD="a1$(reboot)" ls'):
        secrets = Secrets()
        assert "reboot" not in secrets.redact(line)
        assert secrets.redact_command(line) == line


def test_the_daemons_log(tmp_path):
    error = ValueError(f"GET /cb?token=abc123 with {KEYS[1]}")
    log_failure(tmp_path / "log", "It failed", error, RunManager(Home(tmp_path)).redact)
    assert "GET /cb?token=[token] with [token-2]" in (tmp_path / "log").read_text()


def account(username, password):
    secrets = Secrets()
    secrets.add(username, "username", whole_word=True)
    secrets.add(password, "password")
    return secrets


@pytest.mark.parametrize("pair", [("admin", "admin"), ("user", "pass"), ("test", "test")])
def test_common_credentials_are_hidden_only_as_credentials(pair):
    secrets, (username, password) = account(*pair), pair
    text = "Django admin: /admin/auth/user/ Add user, Password, 3 tests pass. Role: admin. Run test"
    assert secrets.redact(text) == text
    assert not secrets.is_on_screen(text)
    for place in ("Wrong: {}", "?password={}", '"password": "{}"', f"Use {username}/{{}}."):
        assert secrets.redact(place.format(password)) == place.format("[password]")
        assert secrets.is_on_screen(place.format(password))


def test_a_short_word_is_not_hidden_inside_another():
    assert account("ada", "board").redact("Dashboard: board") == "Dashboard: [password]"

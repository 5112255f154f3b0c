import json

import pytest

from tests.docs.manual import examples
from tests.docs.reader import shell_of
from tests.support.site import Site

OLD = "<button>Old</button><img alt='' src=/pictures/{}/old.png>"


def test_the_manuals_two_commands_pass_on_a_known_finding(skfiy, site):
    site.pages["/"] = "<button>Old</button>"
    done = shell_of(skfiy, site.url)(*examples("sweep", "sh"))
    assert done.returncode == 0, done.stdout
    assert "Old" in (skfiy.directory / "sweep.json").read_text()


def test_only_new_findings_fail_on_any_port(sweep, skfiy):
    file = skfiy.directory / "known.json"
    assert sweep(OLD.format(7), "--baseline", file, "--update-baseline").exit_code == 0
    assert json.loads(file.read_text()) == {
        "version": 1,
        "findings": [
            'dead_control / button "Old"',
            "network GET /pictures/*/old.png failed: status 404",
        ],
    }
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    with Site() as other:
        other.pages["/"] = OLD.format(8).replace("Old", "New")
        answer = skfiy("sweep", other.url, "--baseline", file)
    assert [(each["kind"], each["isKnown"]) for each in answer["findings"]] == [
        ("dead_control", False),
        ("network", True),
    ]
    assert (answer.exit_code, answer["fixed"]) == (1, ['dead_control / button "Old"'])


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (None, "bad_baseline"),
        (b'{"name": "my-app"}', "bad_baseline"),
        ('{"version": 1, "findings": []}'.encode("utf-16"), "bad_baseline"),
        (b'{"version": 2, "findings": {}}', "newer_format"),
    ],
)
def test_a_bad_file_is_refused_before_any_input_and_kept(sweep, skfiy, site, content, code):
    file = skfiy.directory / "known.json"
    if content:
        file.write_bytes(content)
    answer = sweep(
        "<button>Old</button>", "--baseline", file, *["--update-baseline"] * bool(content)
    )
    assert (answer.status, answer.exit_code, site.requests) == (code, 2, [])
    assert (file.read_bytes() if file.exists() else None) == content

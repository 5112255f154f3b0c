"""The examples of evidence.md and secrets.md, as they are written."""

import shlex

import msgspec

from skfiy.evidence.journal import FORMAT_VERSION, JournalLine
from skfiy.model.entries import AnyEntry
from tests.docs.manual import examples
from tests.docs.reader import shell_of
from tests.evidence.runs import Run
from tests.support.processes import wait_until


def run_script(skfiy, script):
    done = shell_of(skfiy)(script)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_a_stored_run_is_listed_shown_audited_and_kept(lone_skfiy):
    run = Run(lone_skfiy.home / "runs" / "r1").step().judge().end()
    [script] = examples("evidence", "sh")
    script = script.replace("RUN_DIR", shlex.quote(str(run.folder))).replace(" ID ", " r1 ")
    printed = run_script(lone_skfiy, script)
    for told in ("1 of 1 passed", 'OBSERVED click button "Save"', "r1 passed", "Removed 0 runs"):
        assert told in printed


def test_the_journal_line_is_one_that_skfiy_would_write():
    [text] = examples("evidence", "json")
    line = msgspec.json.decode(text, type=JournalLine)
    entry = msgspec.json.decode(line.entry, type=AnyEntry)
    assert (line.version, msgspec.json.encode(entry)) == (FORMAT_VERSION, bytes(line.entry))


def test_a_password_reaches_its_field_and_nothing_else(skfiy, site):
    password = "tulip-staple-9"
    site.pages["/"] = (
        "<input type=password aria-label=Password "
        f"""oninput="o.textContent = value; if (value == '{password}') fetch('/hit')"><p id=o>"""
    )
    [script] = examples("secrets", "sh")
    script = script.replace("…", password).replace("localhost:3000", site.url)
    printed = run_script(skfiy, f"{script}skfiy end")
    wait_until(lambda: site.hits == 1)
    assert ("[password]" in printed, password in printed) == (True, False)

import json
import re
from base64 import b64encode
from hashlib import sha256
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from skfiy.evidence.reports import html, write_reports
from skfiy.model.elements import Box, Element
from skfiy.model.entries import GateOverride, Goal, NoteEntry, ScreenshotEntry
from skfiy.model.errors import Fault
from skfiy.model.steps import Change, Finding, Request, SetAside
from tests.evidence.runs import DEAD, Run, jpeg

MARKUP = "<script></script><img src=x> ![a](b) [c](d) *d* | `e` ``f &amp; {{ 7*7 }}"
REPORTS = ("report.json", "report.md", "report.html")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def as_page(run, name):
    source = run.read(name)
    return Page(MarkdownIt().enable("table").render(source) if name == "report.md" else source)


def run_with_text(folder, text):
    run = Run(folder, [Goal("g1", text, [text])], url=text)
    run.step(
        "UNEXPECTED",
        text,
        act={"text": text},
        expect={text: False},
        reason=text,
        changes=[Change("changed", Element(text, text, text), text, text)],
        requests=[Request("r1", text, text, failure=text)],
        findings=[Finding("console", text)],
        candidates=[Element("button", text)],
        more={"url": text, "passage": GateOverride(text, "person", text)},
    )
    run.add(ScreenshotEntry(step=1, moment="after", withheld=text))
    run.add(NoteEntry(finding=Finding("other", text), by="caller"))
    return run.judge("fail", text).end(left=[text])


@pytest.mark.parametrize("name", ["report.md", "report.html"])
def test_an_apps_text_stays_text(tmp_path, name):
    plain = as_page(run_with_text(tmp_path / "a", "words"), name)
    marked = as_page(run_with_text(tmp_path / "b", f"{MARKUP}\n\n# h\u202e\x1b[2J"), name)
    assert [tag for tag, _ in marked.tags] == [tag for tag, _ in plain.tags]
    assert marked.text.count(MARKUP) == plain.text.count("words")
    assert not {"\u202e", "\x1b"} & set(marked.text)


def test_a_pass_is_reported_in_three_private_files(run):
    finished = run.step().judge().end().finished
    assert (finished.exit_code, finished.steps) == (0, 1)
    report = json.loads(run.read("report.json"))
    assert (report["schemaVersion"], report["goals"][0]["verdict"]) == (1, "pass")
    assert all("The goal passed" in run.read(name) for name in REPORTS[1:])
    assert {(run.folder / name).stat().st_mode & 0o777 for name in REPORTS} == {0o600}


@pytest.mark.parametrize("flaw", ["unproved", "voided", "damaged"])
def test_no_report_shows_a_pass_without_its_evidence(run, flaw):
    run.step("NO_EFFECT" if flaw == "unproved" else "OBSERVED").judge()
    if flaw == "voided":
        run.step("NOT_FOUND")
    if flaw == "damaged":
        run.path.write_text(run.path.read_text() + "junk\n")
    assert run.end().finished.exit_code == 1
    assert json.loads(run.read("report.json"))["goals"][0]["verdict"] is None
    for name in REPORTS[1:]:
        assert "Pass void" in run.read(name)
        assert "goal passed" not in run.read(name)
        assert ("journal is damaged" in run.read(name)) is (flaw == "damaged")


def test_a_claim_is_not_shown_as_an_approval(run):
    run.step(more={"passage": GateOverride("it deletes", "approved")}).end()
    for name in REPORTS[1:]:
        assert "The caller claims" in run.read(name)
        assert "A person" not in run.read(name)


@pytest.mark.parametrize("name", REPORTS[1:])
def test_a_denial_is_distinguished_from_a_stop_at_the_gate(run, name):
    run.step("GATE_REQUIRED").step("DENIED", reason=f"A person declined {MARKUP}").end()
    gates = re.search("Gates(.*?)(Timeline|Steps)", as_page(run, name).text, re.DOTALL)[1]
    assert gates.count("The gate stopped it") == 1
    assert f"It was denied, and no input was sent. A person declined {MARKUP}" in gates


def test_pictures_are_inlined_once_and_marked(run):
    red, blue = jpeg("red"), jpeg("blue")
    boxes = {"target_box": Box(14, 24, 30, 40), "change_boxes": [Box(104, 204, 5, 5)]}
    run.picture(red).step(more=boxes).picture(blue).step().picture(blue).end()
    page = as_page(run, "report.html")
    inlined = {f"#{image['id']}": image["href"].split(",")[1] for image in page.all("image")}
    shown = [inlined[use["href"]] for use in page.all("use")]
    assert len(inlined) == 2
    assert shown == [b64encode(data).decode() for data in (red, blue, blue, blue)]
    marks = [(rect["class"], rect["x"]) for rect in page.all("rect") if rect["class"] != "halo"]
    assert marks == [("target", "10.0"), ("change", "100.0")]


def test_a_step_without_input_has_one_picture(run):
    run.picture(jpeg("red")).step("GATE_REQUIRED", more={"target_box": Box(14, 24, 30, 40)})
    page = as_page(run.picture(jpeg("blue")).end(), "report.html")
    [image] = page.all("image")
    assert image["href"].endswith(b64encode(jpeg("blue")).decode())
    assert "No input was sent target" in page.text


def test_the_page_may_load_nothing_but_its_own_style_and_pictures(run):
    source = run.picture(jpeg("red")).step().end().read("report.html")
    page, style = Page(source), re.search("<style>(.*)</style>", source, re.DOTALL)[1]
    policy = next(meta["content"] for meta in page.all("meta") if "http-equiv" in meta)
    assert policy.startswith("default-src 'none'")
    assert b64encode(sha256(style.encode()).digest()).decode() in policy
    assert all(a.get("href", "#").startswith(("#", "data:")) for _, a in page.tags)


def test_a_changed_picture_or_one_outside_the_folder_is_not_shown(run):
    outside = run.folder.parent / "private.jpg"
    outside.write_bytes(jpeg("red"))
    hash = sha256(outside.read_bytes()).hexdigest()
    run.step().add(ScreenshotEntry(step=1, moment="after", file="../private.jpg", sha256=hash))
    run.step().picture(jpeg("blue"))
    (run.folder / "2-after.jpg").write_bytes(jpeg("green"))
    page = as_page(run.end(), "report.html")
    assert page.all("image") == []
    assert "2-after.jpg is missing, or was changed" in page.text


def test_a_long_run_keeps_every_step_and_the_pictures_that_matter(run, monkeypatch):
    monkeypatch.setattr(html, "MAX_SCREENSHOT_BYTES", 20 * len(jpeg("red")))
    for number in range(2000):
        run.step("NO_EFFECT" if number == 1900 else "OBSERVED")
        run.picture(jpeg("red") + str(number).encode())
    source = run.end().read("report.html")
    assert source.count('id="step-') == 2000
    assert source.count("<image") == 19
    assert b64encode(jpeg("red") + b"1900").decode() in source
    assert "leaves out 1,981 screenshots" in source


def test_a_flood_of_findings_is_collapsed_but_complete(run):
    run.step(findings=[Finding("console", f"Error {number}.") for number in range(30)]).judge()
    goals = run.end().read("report.html").partition("Timeline")[0]
    assert "Pass, 30 findings" in goals
    assert "24 more findings" in goals
    assert all(f"Error {number}." in goals for number in range(30))


def test_reports_can_be_retried(run):
    (run.folder / "report.html").mkdir()
    with pytest.raises(Fault):
        run.step().judge().end()
    (run.folder / "report.html").rmdir()
    assert write_reports(run.folder).exit_code == 0
    assert {path.name for path in run.folder.iterdir()} == {"journal.jsonl", *REPORTS}


@pytest.mark.parametrize("name", ["report.md", "report.html"])
def test_a_report_shows_what_failed_what_was_not_counted_and_what_is_claimed(run, name):
    closed = SetAside(
        "mechanics", "a menu closed", Change("disappeared", Element("menu", "<i>File"))
    )
    run.step("NO_EFFECT", findings=[DEAD], set_aside=[closed])
    run.step("UNPROVEN", "Keep").check(proves=[2])
    run.step(name="Sign in", failure="POST /login 401", expect={"failure": True})
    run.step("UNEXPECTED", "Send", goal=None, failure="POST /send 500")
    run.step(changes=[Change("more", text="18")]).judge(set_aside=[1]).end()
    report = run.read(name)
    for told in (
        "Pass, 1 step set aside",
        "The caller set step 1 aside",
        "Not counted",
        "mechanics",
        "a menu closed",
        "Withdrawn",
        "Proved later",
        "Expected failure",
        "POST /send 500",
        "and 18 more changes",
    ):
        assert told in report
    assert "<i>" not in run.read("report.html")
    steps = json.loads(run.read("report.json"))["steps"]
    assert (steps[0]["workedIn"], steps[1]["provedBy"]) == (6, 3)
    assert steps[0]["answer"]["setAside"][0]["rule"] == "mechanics"

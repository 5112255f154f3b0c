"""Reading scenario files."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Check
from skfiy.model.errors import BadInput
from skfiy.testing.scenario import read_scenario

HEAD = "target: localhost:3000\ngoals:\n  - steps:\n"
SAMPLE = """\
target: localhost:3000
strict: yes
budget: 12
goals:
  - id: save
    title: Save the café
    done-when: text=Saved
    steps:
      - fill: Notes
        text: |
          one
          two
      - press: Enter
        expect: [text=Saved, clean]
        timeout: 2.5
      - reload
      - check: text=one  # a comment
"""


@pytest.fixture
def read(tmp_path):
    def read(source, name="s.yaml"):
        (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
        return read_scenario(name, Caller(tmp_path, {}))

    return read


def steps(*lines):
    return HEAD + "".join(f"      {line}\n" for line in lines)


def commands(scenario):
    return [step.command for goal in scenario.goals for step in goal.steps]


def test_keys_become_commands(read):
    scenario = read(SAMPLE)
    assert (scenario.begin.strict, scenario.begin.budget) == (True, 12)
    assert scenario.begin.goal == ("save=Save the café",)
    assert scenario.begin.done_when == ("save:text=Saved",)
    assert commands(scenario) == [
        Act(action="fill", name="Notes", text="one\ntwo\n", goal="save"),
        Act(action="press", key="Enter", expect=("text=Saved", "clean"), timeout=2.5, goal="save"),
        Act(action="reload", goal="save"),
        Check(expect=("text=one",), goal="save"),
    ]


@pytest.mark.parametrize("typed", ["no", "007", "1.10", "null", "~", "1e3", "12:30", "2024-01-02"])
def test_text_stays_as_typed(read, typed):
    (command,) = commands(read(steps(f"- fill: {typed}", f"  text: {typed}")))
    assert (command.name, command.text) == (typed, typed)


def test_an_emoji_escaped_as_in_json_is_joined(read):
    assert commands(read(steps(r'- click: "\ud83c\udf31"')))[0].name == "🌱"


@pytest.mark.parametrize(
    "saved", [SAMPLE.replace("\n", "\r\n"), f"\ufeff{SAMPLE}", f"---\nversion: 1\n{SAMPLE}\n\n"]
)
def test_encoding_and_line_endings_make_no_difference(read, saved):
    assert commands(read(saved)) == commands(read(SAMPLE))
    assert read(saved).begin == read(SAMPLE).begin


def test_steps_can_be_reused_by_alias(read):
    scenario = read(steps("- &save {click: Save}") + "  - steps: [*save]\n")
    assert [(each.name, each.goal) for each in commands(scenario)] == [
        ("Save", "g1"),
        ("Save", "g2"),
    ]


def test_paths_are_relative_to_the_file(read, tmp_path):
    (tmp_path / "flows").mkdir()
    source = steps("- upload: Photo", "  file: a.png").replace("localhost:3000", "app.html")
    for name in ("app.html", "a.png"):
        (tmp_path / name).touch()
        with pytest.raises(BadInput, match=f"no file.*flows/{name}"):
            read(source, "flows/s.yaml")
        (tmp_path / "flows" / name).touch()
    assert read(source, "flows/s.yaml").caller.directory == tmp_path / "flows"


MISTAKES = {
    "verb": (steps("- clik: Save"), 4, "Did you mean click?"),
    "bare verb": (steps("- relaod"), 4, "Did you mean reload?"),
    "step key": (steps("- click: Save", "  expct: clean"), 5, "Did you mean expect?"),
    "top key": ("onwer: yours\n" + SAMPLE, 1, "Did you mean owner?"),
    "goal key": (SAMPLE.replace("done-when", "done_when"), 7, "Did you mean done-when?"),
    "choice": (steps("- click: Save", "  gate: aproved"), 5, "Did you mean approved?"),
    "status": (steps("- click: A", "  status: gate-required"), 5, "Did you mean GATE_REQUIRED?"),
    "condition": (steps("- click: A", "  expect:", "  - clean", "  - txt=B"), 7, "mean text?"),
    "condition as key": (steps("- click: A", "  expect:", "  - text: B"), 6, "text=Saved"),
    "shell quotes": (steps('- check: no-text="Error"'), 4, "quotes after ="),
    "curly quotes": (steps("- check: no-text=“Error”"), 4, "quotes after ="),
    "key name": (steps("- reload", "- press: Entr"), 5, "mean enter?"),
    "no text": (steps("- fill: Email"), 4, "text"),
    "viewport": ("viewport: big\n" + SAMPLE, 1, "big"),
    "switch": (SAMPLE.replace("yes", "maybe"), 2, "true or false"),
    "unit": (SAMPLE.replace("2.5", "2s"), 15, "must be a number"),
    "range": (SAMPLE.replace("2.5", "nan"), 15, "out of range"),
    "duplicate key": (steps("- click: A", "  click: B"), 5, "first is on line 4"),
    "duplicate goal": (SAMPLE + "  - {id: save, steps: [reload]}", 18, "Two goals"),
    "two verbs": (steps("- click: A", "  hover: B"), 4, "click and hover"),
    "no verb": (steps("- name: A"), 4, "one action"),
    "check with input": (steps("- check: clean", "  text: A"), 5, "takes no text"),
    "expected failure": (steps("- click: A", "  status: NO_EFFECT"), 5, "not a valid status"),
    "no evidence": (steps("- click: A", "  status: GATE_REQUIRED"), 4, "no evidence"),
    "no steps": (HEAD, 3, "not nothing"),
    "no target": ("goals: []", 1, "target is missing"),
    "blank": (steps("- fill: A", "  text:"), 5, 'empty text is ""'),
    "lost to a comment": (steps("- check: text=Order #12"), 4, '"#12" as a comment'),
    "lost to a tag": (steps("- fill: A", "  text: !very good"), 5, "as a tag"),
    "colon": (steps("- click: Note: read"), 4, "in quotes"),
    "tab": (HEAD + "\t- click: A", 4, "tab"),
    "no-break space": (SAMPLE.replace("strict: ", "strict:\xa0"), 2, "no-break space"),
    "newer": ("new-key: 1\nversion: 2\n", 2, "upgrade"),
    "empty": ("# nothing\n", 1, "empty"),
    "UTF-16": (SAMPLE.encode("utf-16"), 1, "UTF-16"),
    "UTF-16 unmarked": (HEAD.encode("utf-16-le"), 1, "UTF-16"),
    "Latin-1": (SAMPLE.encode("latin-1"), 6, "Latin-1"),
    "nesting": ("goals: " + "[" * 100_000, 1, "nested more than"),
    "alias loop": ("target: localhost\ngoals: &g [*g]", 2, "not a list"),
    "alias bomb": (
        steps(f"- &s {{check: [&c text={'x' * 900}{', *c' * 200}]}}", *["- *s"] * 200),
        4,
        "aliases",
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_names_its_line_and_cause(read, name):
    source, line, cause = MISTAKES[name]
    with pytest.raises(BadInput, match=rf"^s\.yaml:{line}: .*{re.escape(cause)}"):
        read(source)


def test_a_file_that_is_not_a_scenario_is_refused(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {"pipe": "regular file", ".": "regular file", "gone": "No such"}.items():
        with pytest.raises(BadInput, match=cause):
            read_scenario(name, Caller(tmp_path, {}))
    with pytest.raises(BadInput, match="over 256 KB"):
        read(SAMPLE + "#" * 300_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged")


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(
    place=st.integers(0, len(SAMPLE)),
    cut=st.integers(0, 12),
    noise=st.text("-:[]{}&*!|>'\"\\%?,#= \t\n\0aU09", max_size=6),
)
def test_a_corrupted_file_is_read_or_refused_with_a_line_number(folder, place, cut, noise):
    (folder / "s.yaml").write_bytes((SAMPLE[:place] + noise + SAMPLE[place + cut :]).encode())
    try:
        outcome = read_scenario("s.yaml", Caller(folder, {})).name + ":1: "
    except BadInput as error:
        outcome = error.message
    assert re.match(r"s\.yaml:\d+: ", outcome)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["- fill: Firm", "  text: &co Ltd"], '"&co" as an anchor'),
        (["- click: &Save as"], '"&Save" as an anchor'),
        (["- click: &Save"], '"&Save" as an anchor'),
        (["- {fill: Firm, text: &co Ltd}"], '"&co" as an anchor'),
        (["- fill: Firm", "  text: &co"], '"&co" as an anchor'),
        (["- fill: Note", "  text: *bold"], '"*bold" is read as an alias'),
        (["- fill: Note", "  text: !urgent call"], "read as a tag"),
        (["- fill: Age", "  text: >5"], '">5" as the start of an empty'),
        (["- fill: Separator", "  text: |", "- reload"], '"|" as the start of an empty'),
        (["- fill: Path", r'  text: "C:\new\table"'], r"reads \n as a control character"),
        (["- click: Save", "   - reload"], 'joins "- reload"'),
        (["- check:", "    no-text=Error", "    no-text=Failed"], "joins the conditions"),
        (["- fill: Note", '  text: "wait\x85 go"'], "U+0085"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_yaml_would_change_is_a_mistake(read, lines, cause, newline):
    with pytest.raises(BadInput, match=re.escape(cause)):
        read(steps(*lines).replace("\n", newline))


def test_yaml_that_is_used_on_purpose_is_read(read):
    scenario = read(
        steps(
            *("- fill: A", "  text: &co Ltd", "- fill: B", "  text: *co"),
            *("- &unused", "  fill: C", "  text: &spare 'R&D'", "  timeout: &slow 9"),
            *("- &first fill: D", r'  text: "Q:\nA:\tB"', "  expect: &saved text=Saved"),
            *("- fill: E", "  text: one long", "    line", "- fill: F", r"  text: 'C:\new'"),
            *("- fill: G", "  text: &below", "    Ltd", "- fill: H", "  text: a &co  # note"),
        )
    )
    texts = ["Ltd", "Ltd", "R&D", "Q:\nA:\tB", "one long line", r"C:\new", "Ltd", "a &co"]
    assert [command.text for command in commands(scenario)] == texts

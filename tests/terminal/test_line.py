"""Following keystrokes, and reading a shell's marks, with no terminal."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skfiy.evidence.redaction import Secrets
from skfiy.model.errors import BadInput
from skfiy.model.intents import Chord, Intent
from skfiy.surfaces.terminal import transcript as transcripts
from skfiy.surfaces.terminal.foreground import reader_kind
from skfiy.surfaces.terminal.line import InputLine, key_sequence
from skfiy.surfaces.terminal.output import OutputStore, join_wrapped_secrets, plain_text, redact
from skfiy.surfaces.terminal.session import ShellSession
from skfiy.surfaces.terminal.surface import TerminalSurface

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


@pytest.mark.parametrize(
    ("keys", "command", "is_certain"),
    [
        ("ls -l\r", "ls -l", True),
        ("ls\n", "ls", True),
        ("ls\rpwd\rcd", "ls\npwd", True),
        ("lx\x7fs\r", "ls", True),
        ("echo \x15ls\r", "ls", True),
        ("echo \x1b[A\x03ls\r", "ls", True),
        ("ls \\\r-l\r", "ls \\\n-l", True),
        ("echo 'a\rb'\rls\r", "echo 'a\nb'\nls", True),
        ("ls |\rwc\r", "ls |\nwc", True),
        ("cat <<E\r'$(ls)'\rE\r", "cat <<E\n'$(ls)'\nE", True),
        ("ls\x04", "ls", True),
        ("echo $(ls)\t", "echo $(ls)", True),
        ("ls\x0f", "ls", False),
        ("ls\x18\x05", "ls", False),
        ("ls\x1b\r", "ls", False),
        ("\x1b[A\r", "", False),
        ("\x1b[A\x15ls\r", "ls", False),
        ("l\t\r", "l", False),
        ("echo é\x7f\r", "echo é", False),
        ("echo !!\r", "echo !!", False),
        ("ls # ; pwd\r", "ls # ; pwd", False),
    ],
)
def test_keys_predict_a_command(keys, command, is_certain):
    typed = InputLine().type(keys)
    assert (typed.command, not typed.concern) == (command, is_certain)


@seeded
@given(st.lists(st.sampled_from([*"ab '\\|\r\x7f\x15\x03\t\x0f\x18", "\x1b[A"]), max_size=14))
def test_splitting_the_keys_hides_no_command_and_no_concern(keys):
    whole, line, parts = InputLine().type("".join(keys)), InputLine(), []
    for key in keys:
        parts.append(line.type(key))
        line = parts[-1].line
    assert line == whole.line
    assert any(part.concern for part in parts) == bool(whole.concern)
    for command in whole.command.split("\n"):
        assert command in "\n".join(part.command for part in parts)


def test_keys_are_spelled_as_a_terminal_sends_them():
    names = ["ctrl+c", "alt+b", "shift+Tab", "ctrl+Left", "Up", "F1", "Delete", "ctrl+Space"]
    spelled = ["\x03", "\x1bb", "\x1b[Z", "\x1b[1;5D", "\x1b[A", "\x1bOP", "\x1b[3~", "\x00"]
    assert [key_sequence(Chord.parse(name)) for name in names] == spelled
    assert key_sequence(Chord.parse("Up"), application_arrows=True) == "\x1bOA"
    with pytest.raises(BadInput):
        key_sequence(Chord.parse("cmd+v"))


@pytest.mark.parametrize(
    ("command", "reader"),
    [
        ("-zsh", "shell"),
        ("/bin/bash --rcfile x", "shell"),
        ("sh -s word", "shell"),
        ("bash install.sh", "program"),
        ("bash -c read", "program"),
        ("ssh host", "relay"),
        ("python3", "interpreter"),
        ("python3 ask.py", "program"),
        ("sqlite3 data.db", "interpreter"),
    ],
)
def test_programs_are_classified_by_how_they_treat_lines(command, reader):
    assert reader_kind(command.split()) == reader


def marked(stream):
    return stream.replace("<", "\x1b]7777;N;").replace(">", "\a").encode()


@seeded
@given(st.integers(1, 40))
def test_marks_are_found_however_the_stream_is_cut(size):
    stream = marked("<done;0;1;/a>$ <prompt;>ls\r\n<start;>é\x1b[1m!\r\n<done;2;9;/b;c>$ <prompt;>")
    tokens = []
    transcript = transcripts.ShellTranscript("N", tokens.append)
    for start in range(0, len(stream), size):
        transcript.feed(stream[start : start + size])
    assert (plain_text(transcript.job.raw), transcript.job.code) == ("é!\n", 2)
    assert (tokens, transcript.directory, transcript.phase) == (["1", "9"], "/b;c", "prompt")


def test_a_flood_keeps_its_two_ends_in_whole_lines(monkeypatch):
    monkeypatch.setattr(transcripts, "MAX_OUTPUT", 1000)
    job = transcripts.ShellJob("seq")
    for number in range(5000):
        job.add(b"line %d\n" % number)
    first, *middle, last = job.raw.decode().splitlines(keepends=True)
    assert (first, last, len(job.raw) <= 1000) == ("line 0\n", "line 4999\n", True)
    assert [line for line in middle if not line.startswith("line ")] == [transcripts.GAP_NOTICE]


def test_plain_text_has_no_escapes_and_no_full_screen_drawing():
    raw = b"10%\r99%\r\r\n\x1b[1mbold\r\n\x1b]0;title\a\x1b[?1049hmenu\x1b[?1049lend"
    assert plain_text(raw) == "99%\nbold\nend"


def test_keys_and_secrets_across_rows_are_redacted():
    secrets = Secrets()
    secrets.add("open-sesame-42", "password")
    rows = ["0123456789", "", "it is open", "-sesame-42", "!"]
    assert join_wrapped_secrets(rows, 10, secrets) == ["0123456789", "", "it is open-sesame-42!"]
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIB\nAAAA\n-----END RSA PRIVATE KEY-----"
    assert redact(key, secrets).split("\n")[1:-1] == ["[private key]"]
    look_alikes = "task-runner-for-the-whole-team sk-learn"
    assert redact(look_alikes, secrets) == look_alikes


def test_conditions_see_the_middle_of_a_flood_up_to_a_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(transcripts, "MAX_OUTPUT", 1000)
    monkeypatch.setattr(transcripts, "OVERLAP", 30)
    job, outputs = transcripts.ShellJob("seq"), OutputStore(tmp_path, Secrets(), emulate=None)
    for number in range(600):
        if number == 300:
            job.echoes.append((len(job.raw), "typed\r"))
            job.add(b"typed ")
        job.add(b"<%d>\r\n" % number)

    async def missing(texts):
        return [text for text in texts if not await outputs.has_printed(job, text)]

    pairs = [f"<{number}> <{number + 1}>" for number in range(599)]
    assert asyncio.run(missing([*pairs, "typed", "left some out"])) == ["typed", "left some out"]
    assert not job.has_lost_output
    monkeypatch.setattr(transcripts, "MAX_SEARCHED", 1000)
    job.add(b"more\n" * 500)
    assert job.has_lost_output


def test_an_action_without_a_sender_is_refused_before_the_shell_is_touched():
    surface = TerminalSurface(ShellSession(Secrets()), outputs=None)
    with pytest.raises(BadInput, match="cannot take the action 'fill'"):
        asyncio.run(surface.aim(Intent("fill", text="ls\n"), None))

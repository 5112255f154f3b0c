import resource
from contextlib import contextmanager

import pytest

from skfiy.evidence.journal import Journal, read_journal
from skfiy.evidence.redaction import Secrets
from skfiy.model.entries import EndEntry, SendEntry
from skfiy.model.errors import BadInput, Fault


@contextmanager
def room_for(size):
    """The system itself refuses to let a file grow past this size."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def kinds(run):
    reading = read_journal(run.folder)
    assert reading.damage is None
    return [type(entry).__name__ for entry in reading.entries]


def redact(word):
    secrets = Secrets()
    secrets.add(word, "password")
    return secrets.redact_data


@pytest.mark.parametrize(
    "spoil",
    [
        lambda lines: [lines[0], lines[1].replace(b"click", b"hover"), lines[2]],
        lambda lines: [lines[0], lines[2]],
        lambda lines: [lines[0], lines[2], lines[1]],
        lambda lines: [lines[0], b"\xff\0\n", *lines[1:]],
        lambda lines: [lines[0], b'{"entry":' + b"[" * 100_000 + b"\n"],
    ],
)
def test_damage_is_found_and_not_written_over(run, spoil):
    run.step()
    run.path.write_bytes(b"".join(spoil(run.path.read_bytes().splitlines(keepends=True))))
    reading = read_journal(run.folder)
    assert reading.damage.startswith("line 2 ")
    assert len(reading.entries) == 1
    assert Journal.resume(run.folder) is None
    with pytest.raises(Fault, match="was changed"):
        run.journal.rewrite(redact("localhost"))


@pytest.mark.parametrize(("cut", "kept"), [(0, 3), (1, 3), (2, 2), (40, 2)])
def test_a_crash_in_the_last_line_is_survived(run, cut, kept):
    content = run.step().path.read_bytes()
    run.path.write_bytes(content[: len(content) - cut])
    Journal.resume(run.folder).append(EndEntry(reason="interrupted"))
    assert kinds(run) == [*["BeginEntry", "SendEntry", "StepEntry"][:kept], "EndEntry"]


def test_a_full_disk_loses_nothing_and_tears_no_line(run):
    with room_for(run.path.stat().st_size + 10):
        with pytest.raises(Fault) as raised:
            run.judge("fail", "Typed hunter2")
        with pytest.raises(Fault):
            run.journal.append(SendEntry(step=1, action="click", target=""), keep_on_failure=False)
    assert raised.value.code == "disk_full"
    assert kinds(run) == ["BeginEntry"]
    run.journal.rewrite(redact("hunter2"))
    run.add(EndEntry(reason="asked"))
    assert kinds(run) == ["BeginEntry", "VerdictEntry", "EndEntry"]
    assert "hunter2" not in run.path.read_text()


def test_a_late_secret_is_taken_out(run):
    run.step(name="Hello hunter2")
    times = [entry.at for entry in read_journal(run.folder).entries]
    run.journal.rewrite(redact("hunter2"))
    run.judge()
    assert "hunter2" not in run.path.read_text()
    assert kinds(run) == ["BeginEntry", "SendEntry", "StepEntry", "VerdictEntry"]
    assert [entry.at for entry in read_journal(run.folder).entries[:3]] == times
    assert run.path.stat().st_mode & 0o777 == 0o600


def test_a_rewrite_is_all_or_nothing(run):
    before = run.step(name="hunter2").path.read_bytes()
    with room_for(100):
        run.journal.rewrite(redact("absent"))
        with pytest.raises(Fault):
            run.journal.rewrite(redact("hunter2"))
    assert list(run.folder.iterdir()) == [run.path]
    assert run.path.read_bytes() == before
    assert kinds(run.judge())[-1] == "VerdictEntry"


def test_a_newer_format_is_named(run):
    run.path.write_text('{"version":3,"chain":[]}\n')
    with pytest.raises(BadInput, match="newer skfiy"):
        read_journal(run.folder)

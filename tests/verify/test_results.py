"""Tests results and process attribution on made-up facts, since a real run takes minutes."""

import os
import subprocess
import sys
from itertools import count, pairwise, product

import psutil
import pytest
from msgspec.structs import replace

from skfiy.host.processes import ProcessIdentity
from skfiy.model.errors import Fault
from skfiy.verify.config import PHASES, RunConfigFile
from skfiy.verify.facts import (
    FramesEvent,
    GateResult,
    HelperEvent,
    OpenedEvent,
    PhaseDone,
    ProcessUsage,
    ReadyEvent,
    Sample,
    SubjectEventReader,
)
from skfiy.verify.models import Launch
from skfiy.verify.processes import ProcessTracker
from skfiy.verify.results import CYCLE_GATES, compute_result, cpu_seconds
from tests.support.processes import wait_until

LAUNCH = Launch(purpose="measured", executable="/app", home="/h", launcher=(1, 0), subject=(2, 0))


def complete_run(percent):
    """Returns a run's facts, with six samples a phase and a megabyte more in each cycle."""
    clock = (tick / 2 for tick in count())
    facts = [
        ReadyEvent(engine="E", roles=["web-content"]),
        GateResult(name="completed", result="pass"),
    ]
    for cycle, phase in product((1, 2, 3), PHASES):
        view = {"view": "main", "generation": cycle}
        if phase == "open":
            facts += [GateResult(name=name, result="pass", cycle=cycle) for name in CYCLE_GATES]
            facts.append(OpenedEvent(at=next(clock), **view))
        for number, at in zip(range(6), clock, strict=False):
            readings = [ProcessUsage((2, 0), "app", 0, 0, cycle * 10**6)]
            if phase == "open":
                readings.append(ProcessUsage((9, cycle), "web-content", at * percent / 100, 0, 1))
                facts.append(FramesEvent(at=at, frames=number, regions={"clock": number}, **view))
            facts.append(Sample(at=at, clock=at, cycle=cycle, phase=phase, readings=readings))
        facts.append(PhaseDone(cycle=cycle, phase=phase))
    before = [
        GateResult(purpose="preflight", name=name, result="pass")
        for name in ("frames", "preflight")
    ]
    return [*before, *(replace(fact, purpose="measured") for fact in facts)]


def result_of(machine, facts):
    return compute_result(RunConfigFile.read(machine.path).config, facts, [LAUNCH], None, "linux")


def test_a_complete_run_is_compared_with_its_budget(machine):
    light, busy = result_of(machine, complete_run(5)), result_of(machine, complete_run(50))
    assert (light.outcome, light.figure("cpu.open").value) == ("pass", 5)
    assert (busy.outcome, busy.figure("cpu.open.web-content").value) == ("fail", 50)
    gpu = light.figure("cpu.open.gpu")
    assert (gpu.state, gpu.value, light.figure("memory.trend").value) == (
        "unsupported",
        None,
        10**6,
    )
    machine.configure(budget={"cpu_percent": 15, "roles": ["gpu"]})
    assert result_of(machine, complete_run(5)).outcome == "unsupported"


def without_helper(fact):
    is_second = isinstance(fact, Sample) and fact.cycle == 2
    return replace(fact, readings=fact.readings[:1]) if is_second else fact


def frozen(fact):
    is_last = isinstance(fact, FramesEvent) and fact.generation == 3
    return replace(fact, regions={"clock": min(fact.frames, 1)}) if is_last else fact


@pytest.mark.parametrize("percent", [5, 50])
def test_whatever_is_missing_is_neither_a_pass_nor_a_budget_failure(machine, percent):
    facts = complete_run(percent)
    lacking = [
        *(
            facts[:at] + facts[at + 1 :]
            for at, f in enumerate(facts)
            if isinstance(f, GateResult | PhaseDone)
        ),
        [
            f
            for f in facts
            if not (isinstance(f, Sample) and (f.cycle, f.phase) == (3, "post-close"))
        ],
        [f for f in facts if not (isinstance(f, FramesEvent) and f.generation == 1)],
        list(map(without_helper, facts)),
        list(map(frozen, facts)),
        [replace(f, regions={}) if isinstance(f, FramesEvent) else f for f in facts],
    ]
    machine.configure(budget={"cpu_percent": 15})
    config = RunConfigFile.read(machine.path).config
    assert {compute_result(config, each, [LAUNCH], None, "linux").outcome for each in lacking} == {
        "not-run"
    }
    machine.configure(qualify=True)
    assert result_of(machine, facts).outcome == "not-run"


def test_a_helper_that_ends_between_two_samples_is_counted_once():
    def sample(*readings):
        return Sample(cycle=1, phase="open", clock=0, readings=list(readings))

    before = sample(
        ProcessUsage((2, 0), "app", 1, 0, 0), ProcessUsage((3, 0), "web-content", 4, 0, 0)
    )
    after = sample(
        ProcessUsage((2, 0), "app", 1.5, 6, 0), ProcessUsage((4, 0), "web-content", 1, 0, 0)
    )
    assert cpu_seconds(before, after) == {"app": 0.5, "web-content": 1, "gpu": 0, "other": 2}


def test_helpers_are_bound_retired_and_refused():
    with subprocess.Popen(["sh", "-c", "sleep 60 & sleep 60"], start_new_session=True) as app:
        try:
            subject = psutil.Process(app.pid)
            wait_until(lambda: len(subject.children()) == 2)
            first, second = (each.pid for each in subject.children())
            tracker = ProcessTracker(replace(LAUNCH, subject=ProcessIdentity.of(subject)))

            def claim(pid, role="web-content", generation=1):
                helper = HelperEvent(view="main", generation=generation, role=role, pid=pid)
                return [
                    (each.state, each.why[:15]) for each in tracker.attribute(helper, {"main": 1})
                ]

            assert claim(os.getppid()) == [("refused", "it is foreign: ")]
            assert claim(first, generation=2) == claim(app.pid) == [("refused", "it is ambiguous")]
            assert (claim(first), claim(first)) == ([("bound", "")], [])
            assert claim(first, "gpu") == [("refused", "it is ambiguous")]
            assert claim(second) == [("retired", "it was replaced"), ("bound", "")]
            roles = {each.process[0]: each.role for each in tracker.sample()}
            assert roles == {app.pid: "app", first: "other", second: "web-content"}
        finally:
            os.killpg(app.pid, 9)


def test_a_child_that_has_detached_itself_is_counted(tmp_path):
    launch = replace(LAUNCH, home=str(tmp_path), subject=(2**22, 0))
    with subprocess.Popen(["/bin/sleep", "60"], env={"SKFIY_VERIFY_HOME": launch.home}) as child:
        readings = wait_until(ProcessTracker(launch).sample)
        child.kill()
    assert [(each.process[0], each.role) for each in readings] == [(child.pid, "other")]


SLOW_TO_WAIT = """
import os, sys, time
if not os.fork():
    while time.process_time() < 0.3:
        pass
    print(os.getpid(), flush=True)
    time.sleep(60)
sys.stdin.readline()
print(os.wait(), flush=True)
sys.stdin.readline()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="macOS gives no time of ended children")
def test_a_helper_that_is_a_zombie_at_a_sample_is_not_counted_again():
    def sample():
        return Sample(cycle=1, phase="open", clock=0, readings=tracker.sample())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", SLOW_TO_WAIT], **pipes) as app:
        helper = psutil.Process(int(app.stdout.readline()))
        tracker = ProcessTracker(
            replace(LAUNCH, subject=ProcessIdentity.of(psutil.Process(app.pid)))
        )
        samples = [sample()]
        helper.kill()
        wait_until(lambda: helper.status() == psutil.STATUS_ZOMBIE)
        samples.append(sample())
        app.stdin.write(b"\n")
        app.stdout.readline()
        samples.append(sample())
    assert [len(each.readings) for each in samples] == [2, 2, 1]
    assert sum(sum(cpu_seconds(*pair).values()) for pair in pairwise(samples)) < 0.2


@pytest.mark.parametrize(
    "line", [b"{", b"\xff", b"x" * 9000, b'{"type":"opened","view":"=A1","generation":1}']
)
def test_a_bad_event_is_refused_by_its_line(tmp_path, line):
    reader, path = SubjectEventReader(tmp_path, "p"), tmp_path / "p.events"
    path.write_bytes(b'{"type":"ready"}\r\n' + line[:1])
    assert [type(event) for event in reader.read_new()] == [ReadyEvent]
    path.write_bytes(b'{"type":"ready"}\r\n' + line + b"\n")
    with pytest.raises(Fault, match="of the subject's events"):
        reader.read_new()

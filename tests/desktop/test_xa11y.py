"""The part of the macOS back end that xa11y carries, run on a real GTK app."""

import asyncio
from pathlib import Path

import psutil
import pytest

from skfiy.core.runs import RunManager
from skfiy.host.home import Home
from skfiy.host.processes import Cleanup
from skfiy.model.caller import Caller
from skfiy.model.commands import Act, Begin
from skfiy.surfaces.native.backend import AppNotResponding, UnsupportedOperation
from skfiy.surfaces.native.worker import start_backend
from tests.support.processes import wait_until

HERE = Path(__file__).parent


class Form:
    def __init__(self, backend, loop, pid, witness):
        self.backend, self.run, self.pid = backend, loop.run_until_complete, pid
        self.witness = witness

    def tree(self, limit=500, menus=False):
        return self.run(self.backend.tree(self.pid, limit, menus))

    def node(self, name, menus=False):
        return wait_until(lambda: [n for n in self.tree(menus=menus).nodes if n.name == name])[0]

    def perform(self, node, verb, value=""):
        self.run(self.backend.perform(self.pid, node.key, verb, value))

    def await_record(self, line):
        wait_until(lambda: line in self.witness.read_text("utf-8").splitlines())


@pytest.fixture(scope="module")
def form(desktop, tmp_path_factory):
    yield from open_form(desktop, tmp_path_factory.mktemp("form"))


@pytest.fixture
def fresh_form(desktop, tmp_path):
    yield from open_form(desktop, tmp_path)


def open_form(desktop, folder):
    (witness := folder / "witness").touch()
    cleanup, env = Cleanup(folder), desktop.env | {"PYTHONPATH": str(HERE)}
    loop = asyncio.new_event_loop()
    with desktop.app("/usr/bin/python3", HERE / "form.py", witness) as app:
        try:
            form = Form(start_backend(env, cleanup, "xa11y_backend"), loop, app.pid, witness)
            form.node("Save")
            yield form
        finally:
            loop.run_until_complete(cleanup.run())
            loop.run_until_complete(asyncio.sleep(0.05))
            loop.close()


def test_reads_roles_states_and_boxes(form):
    nodes = form.tree().nodes
    window, named = nodes[0], {node.name: node for node in nodes}
    assert (window.role, window.name, window.depth) == ("window", "Form", 0)
    roles = [named[name].role for name in ("Name", "Volume", "Agree", "Save")]
    assert roles == ["textbox", "slider", "checkbox", "button"]
    assert "disabled" in named["Locked"].states
    assert "disabled" not in named["Save"].states
    assert "password" in named["Password"].states
    assert named["Password"].value == "•" * 7
    assert window.box.y <= named["Name"].box.y < named["Save"].box.y


def test_sets_and_presses_with_keys_of_earlier_trees(form):
    text = "Grüße 世界 \u200fשלום 🙂"
    name, volume, agree, save = map(form.node, ("Name", "Volume", "Agree", "Save"))
    form.perform(name, "set", text)
    form.perform(volume, "set", "7")
    form.perform(agree, "press")
    wait_until(lambda: "checked" in form.node("Agree").states)
    form.perform(save, "press")
    form.await_record(f"{text} True 7.0")
    assert (form.node("Name").value, form.node("Volume").value) == (text, "7")


def test_a_closed_menu_is_read_only_when_asked_for(form):
    assert "Sort" not in [node.name for node in form.tree().nodes]
    item = form.node("Sort", menus=True)
    assert "hidden" in item.states
    assert item.box is None
    form.perform(item, "press")
    form.await_record("sorted")


def test_a_press_does_not_wait_for_the_app(form):
    form.perform(form.node("Slow"), "press")
    form.witness.write_text("go on\n")
    form.await_record("went on")


def test_a_change_is_reported_until_the_next_tree(fresh_form):
    # On Linux, xa11y's subscription falls silent in the course of the other tests.
    form = fresh_form

    def is_told(seconds):
        return form.run(form.backend.wait_for_change(form.pid, seconds))

    box = form.node("Agree")
    wait_until(lambda: form.tree() and not is_told(0.1))
    form.perform(box, "press")
    assert is_told(15)
    assert is_told(0)


def test_a_dialog_is_a_root(form):
    form.perform(form.node("Ask"), "press")
    dialog = form.node("Sure?")
    assert (dialog.role, dialog.depth) == ("dialog", 0)
    form.perform(form.node("Yes"), "press")
    form.await_record("answered 1")


def test_refuses_what_an_element_does_not_offer(form):
    for name, verb, value in (("Save", "set", "x"), ("Name", "press", ""), ("Volume", "set", "x")):
        with pytest.raises(UnsupportedOperation):
            form.perform(form.node(name), verb, value)


def test_a_limit_says_that_it_left_something_out(form):
    tree = form.tree(limit=4)
    assert len(tree.nodes) == 4
    assert tree.left_out > 0


def test_a_process_without_a_tree_has_an_empty_one(form):
    assert form.run(form.backend.tree(psutil.Process().pid, 10, False)).nodes == []


def test_the_judge_is_not_misled_by_keys_that_change(form, desktop, tmp_path, monkeypatch):
    monkeypatch.setattr("skfiy.surfaces.native.desktop.start_backend", lambda *_: form.backend)
    runs, caller = RunManager(Home(tmp_path / "home").prepare()), Caller(tmp_path, desktop.env)
    (runs.home.root / "policy.toml").write_text('version = 1\n[apps]\n"*" = "allow"\n')

    async def statuses(*names):
        begun = await runs.begin(Begin(target=str(form.pid), surface="native"), caller)
        run = runs.find(begun.run_id, caller)
        try:
            clicks = (Act(action="click", name=name, timeout=60) for name in names)
            return [(await run.act(click, caller)).status for click in clicks]
        finally:
            await runs.close()

    found = form.run(statuses("Dead", "Agree"))
    assert found == ["NO_EFFECT", "OBSERVED"]


def test_a_frozen_app_is_silent(form):
    app = psutil.Process(form.pid)
    app.suspend()
    try:
        with pytest.raises(AppNotResponding, match="the app"):
            form.tree()
    finally:
        app.resume()

"""The table of actions is complete for every surface and front, and fails closed."""

import ast
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

import skfiy
from skfiy.core.descriptor import SURFACE_NAMES, descriptor_of
from skfiy.core.request import validate
from skfiy.core.surface import Surface
from skfiy.model.actions import ACTIONS, Action, ActionSpec, InputKind, Operand, actions_of
from skfiy.model.commands import Act
from skfiy.model.errors import BadInput
from skfiy.model.intents import Intent
from skfiy.model.records import RunRecord

SOURCE = Path(skfiy.__file__).parent


def surface_class(name):
    module = import_module(f"skfiy.surfaces.{name}.surface")
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    return next(c for c in classes if issubclass(c, Surface) and c.__module__ == module.__name__)


def test_every_package_of_a_surface_is_registered():
    packages = {each.parent.name for each in SOURCE.glob("surfaces/*/__init__.py")}
    assert packages == set(SURFACE_NAMES)
    assert all(descriptor_of(name).noun for name in SURFACE_NAMES)


@pytest.mark.parametrize("name", SURFACE_NAMES)
def test_a_surface_can_send_every_action_of_the_kinds_that_it_takes(name):
    sendable = set(surface_class(name).actions)
    assert sendable
    assert sendable == set(actions_of(*{ACTIONS[action].kind for action in sendable}))


def test_some_surface_can_send_each_action():
    sendable = {action for name in SURFACE_NAMES for action in surface_class(name).actions}
    assert sendable == set(ACTIONS) == set(get_args(Action))


def test_every_operand_is_an_argument_of_act():
    fields = {field for operand in Operand for field in operand.value}
    assert fields <= set(Act.__struct_fields__)


def test_a_new_row_is_gated_unless_it_says_otherwise():
    row = ActionSpec("long-press", InputKind.POINTER, "Press and hold the target")
    assert (row.is_harmless, row.only_looks, row.leaves_page) == (False, False, False)


def test_an_action_without_a_row_is_refused():
    with pytest.raises(BadInput, match="There is no action 'smash'"):
        validate(Act(action="smash", name="Delete"))
    with pytest.raises(BadInput, match="There is no action 'smash'"):
        _ = Intent("smash").spec


def test_a_surface_refuses_an_action_that_it_cannot_send(page):
    run = page("<button onclick=\"fetch('/pressed')\">Go</button>")
    assert run("act run --text ls").status == "usage"
    assert run("act mkdir --file a").status == "usage"
    assert len(run.site.asked("/")) == 1


def test_the_core_never_names_a_surface():
    named = [
        f"{path.name}:{node.lineno}"
        for path in (SOURCE / "core").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and node.value in SURFACE_NAMES and node.value != "files"
    ]
    assert named == []


def test_a_report_knows_which_surfaces_have_a_screen():
    for name in SURFACE_NAMES:
        assert RunRecord(run_id="", surface=name).has_screen != descriptor_of(name).works_in_folder

"""The parts of the macOS backend that can run with stand-ins for Apple's frameworks."""

import importlib.util
import sys
from unittest.mock import MagicMock, patch

import psutil
import pytest

FRAMEWORKS = ("AppKit", "objc", "Quartz")
MODULES_THAT_NEED_A_MAC = (
    "skfiy.host.desktop.macos",
    "skfiy.surfaces.native.macos.accessibility",
    "skfiy.surfaces.native.macos.ax",
    "skfiy.surfaces.native.macos.events",
)


@pytest.fixture
def backend(monkeypatch):
    for name in (*FRAMEWORKS, *MODULES_THAT_NEED_A_MAC):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    spec = importlib.util.find_spec("skfiy.surfaces.native.macos.backend")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("module", "name"),
    [("skfiy.companion.pet", "skfiy"), ("skfiy.fronts.pet", "skfiy"), ("my_app", "Python")],
)
def test_a_pet_is_named_skfiy_even_if_it_was_started_before_an_upgrade(backend, module, name):
    app = backend.AppKit.NSRunningApplication.runningApplicationWithProcessIdentifier_.return_value
    app.localizedName.return_value = "Python"
    with patch.object(psutil.Process, "cmdline", return_value=["python", "-P", "-m", module]):
        [found] = backend._apps_of([psutil.Process().pid])
    assert found.name == name

"""The parts of the macOS backend that can run with stand-ins for Apple's frameworks."""

import asyncio
import importlib.util
import io
import sys
from unittest.mock import AsyncMock, MagicMock, patch

import psutil
import pytest
import xa11y
from PIL import Image

from skfiy.model.elements import Box, Point
from skfiy.surfaces.native.backend import AccessibilityNode, AccessibilityTree, MouseClick
from skfiy.surfaces.native.macos import accessibility
from skfiy.surfaces.native.macos.layout import DisplayLayout
from skfiy.surfaces.native.pixels import capture_windows, compose_screenshot

FRAMEWORKS = ("AppKit", "objc", "Quartz")
MODULES_THAT_NEED_A_MAC = (
    "skfiy.host.desktop.macos",
    "skfiy.surfaces.native.macos.accessibility",
    "skfiy.surfaces.native.macos.ax",
    "skfiy.surfaces.native.macos.events",
)
MAIN, LEFT = Box(0, 0, 800, 600), Box(-400, -100, 400, 300)


def load(name):
    spec = importlib.util.find_spec(f"skfiy.surfaces.native.macos.{name}")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def backend(monkeypatch):
    for name in (*FRAMEWORKS, *MODULES_THAT_NEED_A_MAC):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    return load("backend")


@pytest.fixture
def mac(backend):
    """A backend on two displays, with one red window at the level of a menu on the left one."""
    quartz, box = backend.Quartz, Box(-300, -20, 100, 50)
    quartz.CGWindowListCopyWindowInfo.return_value = [
        {
            quartz.kCGWindowBounds: dict(zip(("X", "Y", "Width", "Height"), box, strict=True)),
            quartz.kCGWindowLayer: 101,
            quartz.kCGWindowAlpha: 1,
            quartz.kCGWindowNumber: 7,
            quartz.kCGWindowOwnerPID: psutil.Process().pid,
        }
    ]
    backend.displays = lambda: {1: MAIN, 2: LEFT}
    backend.capture_window = AsyncMock(return_value=Image.new("RGB", (200, 100), "red"))
    backend.call_in_thread = AsyncMock(return_value=[])
    backend.ax.is_same_frame = Box.__eq__
    tree = AccessibilityTree([AccessibilityNode("", 0, "window", box=box)])
    backend.Xa11yClient.return_value.tree = AsyncMock(return_value=tree)
    return backend.MacBackend()


def test_a_window_on_a_second_display_is_in_the_picture_and_gets_its_clicks(backend, mac):
    [window] = asyncio.run(mac.windows())
    [node] = asyncio.run(mac.tree(window.pid, 10, False)).nodes
    assert window.box == node.box == Box(100, 80, 100, 50)
    captures = asyncio.run(capture_windows(mac, [window]))
    picture = Image.open(io.BytesIO(compose_screenshot(captures, backend._layout().screen).jpeg))
    assert picture.size == (1200, 700)
    assert picture.getpixel((150, 105))[0] > 200
    asyncio.run(mac.send(window, [MouseClick(Point(150, 105))]))
    mac._event_factory.gestures.assert_called_with([MouseClick(Point(-250, 5))])


def test_the_panel_of_an_app_in_the_menu_bar_is_its_window(mac):
    [app] = asyncio.run(mac.apps())
    assert asyncio.run(mac.windows())[0].kind == "popup"
    asyncio.run(mac.tree(app.pid, 10, False))
    assert asyncio.run(mac.windows())[0].kind == "window"


def test_displays_of_two_scales_make_one_picture():
    images = {1: Image.new("RGB", (1600, 1200), "blue"), 2: Image.new("RGB", (400, 300), "red")}
    picture = DisplayLayout({1: MAIN, 2: LEFT}).join(images)
    assert picture.size == (2400, 1400)
    assert [picture.getpixel((x, 500)) for x in (799, 800)] == [(255, 0, 0), (0, 0, 255)]


@pytest.mark.parametrize(
    ("level", "box", "kind"),
    [
        (20, MAIN, None),
        (24, Box(0, 0, 800, 37), None),
        (25, Box(-60, -100, 30, 24), None),
        (25, MAIN, None),
        (25, Box(500, 37, 280, 400), "window"),
        (25, Box(500, 300, 200, 30), "window"),
        (0, MAIN, "window"),
    ],
)
def test_a_status_panel_is_a_window_and_the_menu_bar_is_not(level, box, kind):
    assert DisplayLayout({1: MAIN, 2: LEFT}).window_kind(level, box) == kind


def test_switches_and_fields_are_read_past_xa11y(monkeypatch):
    monkeypatch.setitem(sys.modules, "ApplicationServices", MagicMock())
    ax = load("ax")
    elements = {
        "on": {"AXValue": True},
        "off": {"AXValue": False},
        "field": {"settable": ("AXValue", "AXFocused")},
        "terminal": {"settable": ("AXFocused",)},
        "label": {"settable": ()},
    }
    ax._element_of, ax.get = lambda _app, node: elements[node.name], dict.get
    ax.is_settable = lambda element, name: name in element["settable"]
    editable = {"states": frozenset(["editable"]), "actions": frozenset(["set"])}
    nodes = [AccessibilityNode("", 1, "switch", name, box=MAIN) for name in ("on", "off")]
    nodes += [AccessibilityNode("", 1, "textbox", n, box=MAIN, **editable) for n in [*elements][2:]]
    ax.correct_switches_and_fields(1, nodes)
    assert [node.states | node.actions for node in nodes] == [
        *({"checked"}, set()),
        *({"editable", "set"}, {"editable"}, {"readonly"}),
    ]


def test_one_odd_child_does_not_pass_for_an_empty_list():
    odd = xa11y.PlatformError("Platform error (-25200)")

    def read(*answers):
        element, tree = MagicMock(), AccessibilityTree([])
        element.children.side_effect = answers
        return asyncio.run(accessibility._read_children(element, tree)), tree.left_out

    assert read(odd, ["child"]) == (["child"], 0)
    assert read(odd, odd) == ([], 1)
    assert read(xa11y.PlatformError("Platform error (-25202)")) == ([], 0)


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

"""The table of actions.

Validation, gating, aiming, the fronts and the reference all read this table. To add an action,
add its row here and its sender to each surface that takes its kind of input.
"""

from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Literal

from skfiy.model.errors import BadInput, suggest


class Operand(Enum):
    """A kind of argument of an action. Its value lists the command fields that supply it."""

    TARGET = ("ref", "name", "at", "test_id", "selector")
    TEXT = ("text", "secret")
    DESTINATION = ("to_ref", "to_name", "to_at", "to_test_id", "to_selector")
    KEY = ("key",)
    FILE = ("file",)
    TO = ("to",)
    BY = ("by",)
    URL = ("url",)
    TAB = ("tab",)
    MODIFIER = ("modifier",)
    HOLD = ("hold",)
    SCALE = ("scale",)
    VIEWPORT = ("viewport",)


class InputKind(Enum):
    """How an action reaches the app. A surface takes all the actions of a kind, or none."""

    POINTER = "pointer"
    TOUCH = "touch"
    KEYS = "keys"
    VALUE = "value"
    UPLOAD = "upload"
    DIALOG = "dialog"
    NAVIGATION = "navigation"
    TAB = "tab"
    BROWSER = "browser"
    SCRIPT = "script"
    COMMAND = "command"
    FILES = "files"


@dataclass(frozen=True)
class ActionSpec:
    """One action's operands and traits. Every default is the cautious choice."""

    name: str
    kind: InputKind
    summary: str
    required: tuple[Operand, ...] = ()
    optional: tuple[Operand, ...] = ()
    prefers: Literal["control", "field", "anything"] = "control"
    """Which element is meant, when several have the target's name."""
    is_harmless: bool = False
    """The action cannot set off a control, so the control's label is not gated."""
    only_looks: bool = False
    """The action changes what is in view and nothing else, so its target may be disabled."""
    activates: bool = False
    """A control that does not respond to the action is reported as dead."""
    leaves_page: bool = False
    """The action is a way out of a page, so the policy for that page's host does not apply."""
    is_quick: bool = False
    """The action is often over within a frame, so its screenshot is started early."""
    is_multi_input: bool = False
    """The action takes several inputs with waits between them, so it gets more time."""
    ends_as: Literal["checked", "unchecked"] | None = None
    """The state that the target must end in. Nothing is sent if it has that state already."""

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.required + self.optional


TARGET, TEXT, DESTINATION, KEY, FILE, TO, BY, URL, TAB, MODIFIER, HOLD, SCALE, VIEWPORT = Operand

_TABLE = (
    ActionSpec(
        "click",
        InputKind.POINTER,
        "Click the target",
        (TARGET,),
        (MODIFIER, HOLD),
        activates=True,
        is_quick=True,
    ),
    ActionSpec(
        "double-click",
        InputKind.POINTER,
        "Click the target twice",
        (TARGET,),
        (MODIFIER,),
        activates=True,
    ),
    ActionSpec(
        "right-click",
        InputKind.POINTER,
        "Open the target's context menu",
        (TARGET,),
        (MODIFIER, HOLD),
        is_harmless=True,
    ),
    ActionSpec(
        "tick",
        InputKind.POINTER,
        "Tick a box, unless it is ticked",
        (TARGET,),
        (MODIFIER,),
        activates=True,
        ends_as="checked",
    ),
    ActionSpec(
        "untick",
        InputKind.POINTER,
        "Untick a box, unless it is unticked",
        (TARGET,),
        (MODIFIER,),
        activates=True,
        ends_as="unchecked",
    ),
    ActionSpec(
        "hover",
        InputKind.POINTER,
        "Move the pointer onto the target",
        (TARGET,),
        (MODIFIER,),
        prefers="anything",
        is_harmless=True,
        only_looks=True,
    ),
    ActionSpec(
        "fill",
        InputKind.VALUE,
        "Replace a field's text",
        (TARGET, TEXT),
        prefers="field",
        activates=True,
        is_quick=True,
    ),
    ActionSpec(
        "type",
        InputKind.KEYS,
        "Type text, key by key",
        (TEXT,),
        (TARGET,),
        prefers="field",
        activates=True,
        is_quick=True,
        is_multi_input=True,
    ),
    ActionSpec(
        "select",
        InputKind.VALUE,
        "Choose an option from a list",
        (TARGET, TEXT),
        prefers="field",
        activates=True,
        is_multi_input=True,
    ),
    ActionSpec("press", InputKind.KEYS, "Press a key", (KEY,), (TARGET,), is_quick=True),
    ActionSpec("hotkey", InputKind.KEYS, "Press a shortcut", (KEY,), (TARGET,)),
    ActionSpec(
        "scroll",
        InputKind.POINTER,
        "Scroll, or bring the target into view",
        (),
        (TARGET, BY, MODIFIER),
        prefers="anything",
        is_harmless=True,
        only_looks=True,
    ),
    ActionSpec(
        "drag",
        InputKind.POINTER,
        "Drag the target to a destination",
        (TARGET, DESTINATION),
        (MODIFIER, HOLD),
        prefers="anything",
        activates=True,
        is_multi_input=True,
    ),
    ActionSpec(
        "pinch",
        InputKind.TOUCH,
        "Zoom with two fingers",
        (SCALE,),
        (TARGET,),
        prefers="anything",
        is_harmless=True,
        is_multi_input=True,
    ),
    ActionSpec(
        "upload",
        InputKind.UPLOAD,
        "Give files or a folder to a page",
        (FILE,),
        (TARGET,),
        activates=True,
        is_multi_input=True,
    ),
    ActionSpec("accept", InputKind.DIALOG, "Accept a dialog, or send a held request", (), (TEXT,)),
    ActionSpec(
        "dismiss", InputKind.DIALOG, "Dismiss a dialog, or drop a held request", is_harmless=True
    ),
    ActionSpec("navigate", InputKind.NAVIGATION, "Open a URL", (URL,)),
    ActionSpec(
        "back", InputKind.NAVIGATION, "Go back one page", is_harmless=True, leaves_page=True
    ),
    ActionSpec("reload", InputKind.NAVIGATION, "Reload the page", is_harmless=True),
    ActionSpec(
        "switch",
        InputKind.TAB,
        "Switch to a tab or window",
        (TAB,),
        is_harmless=True,
        leaves_page=True,
    ),
    ActionSpec(
        "close",
        InputKind.TAB,
        "Close a tab or window",
        (),
        (TAB,),
        is_harmless=True,
        leaves_page=True,
    ),
    ActionSpec(
        "resize",
        InputKind.BROWSER,
        "Change the size of the page",
        (VIEWPORT,),
        is_harmless=True,
        only_looks=True,
    ),
    ActionSpec(
        "save-state",
        InputKind.BROWSER,
        "Write the cookies and site storage to a file",
        (TO,),
        only_looks=True,
    ),
    ActionSpec(
        "eval",
        InputKind.SCRIPT,
        "Run a script that changes the page",
        (TEXT,),
        (TARGET,),
        prefers="anything",
    ),
    ActionSpec("run", InputKind.COMMAND, "Run a shell command", (TEXT,)),
    ActionSpec("mkdir", InputKind.FILES, "Create folders", (FILE,)),
    ActionSpec("move", InputKind.FILES, "Move files", (FILE, TO)),
    ActionSpec("rename", InputKind.FILES, "Rename a file", (FILE, TO)),
    ActionSpec("copy", InputKind.FILES, "Copy files", (FILE, TO)),
    ActionSpec("trash", InputKind.FILES, "Move files to the trash", (FILE,)),
    ActionSpec("organize", InputKind.FILES, "Sort loose files into folders", (), (FILE, BY)),
    ActionSpec("undo", InputKind.FILES, "Undo a change to files", (), (TARGET,)),
)
ACTIONS = {spec.name: spec for spec in _TABLE}


def spec_of(action: str) -> ActionSpec:
    """Returns the action's row. An action without one is refused."""
    if action not in ACTIONS:
        raise BadInput("usage", f"There is no action {action!r}.", suggest(action, ACTIONS))
    return ACTIONS[action]


def actions_of(*kinds: InputKind) -> tuple[str, ...]:
    """Returns the names of the actions of these kinds, in the table's order."""
    return tuple(spec.name for spec in _TABLE if spec.kind in kinds)


FILE_ACTIONS = actions_of(InputKind.FILES)
SINGLE_CLICKS = ("click", *(spec.name for spec in _TABLE if spec.ends_as))

# Schemas and decoders need the names as a type, which a type checker cannot compute.
if TYPE_CHECKING:
    Action = str
    FileAction = str
else:
    Action, FileAction = Literal[tuple(ACTIONS)], Literal[FILE_ACTIONS]


OrganizeRule = Literal["type", "extension", "month"]

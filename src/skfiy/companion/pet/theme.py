"""The bubble's colours."""

from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

BYPASS, BYPASS_COLOUR = "BYPASS", "#c2410c"

LIGHT = {
    "paper": "#fffdf8",
    "edge": "#3a3440",
    "well": "#f1ede4",
    "ink": "#221f26",
    "plain": "#645f6b",
    "busy": "#2558c9",
    "good": "#15703a",
    "caution": "#935400",
    "bad": "#b42323",
    "asked": "#e3ebff",
    "gate": "#fff3d6",
}
DARK = {
    "paper": "#232028",
    "edge": "#bdb6c9",
    "well": "#312d38",
    "ink": "#f2eff6",
    "plain": "#b1abbb",
    "busy": "#93b4ff",
    "good": "#74d697",
    "caution": "#f5bd5c",
    "bad": "#ff9494",
    "asked": "#2d3a5c",
    "gate": "#3d3220",
}
TONES = ("plain", "busy", "good", "caution", "bad")

_SHEET = Template("""
* { color: $ink; font-size: 13px; background: transparent; border: none; }
[look=title] { font-weight: 600; }
[look=small] { font-size: 11px; color: $plain; }
[look=status] { font-size: 11px; font-weight: 600; }
[look=badge] { font-size: 10px; font-weight: 600; color: white; background: $bypass;
               border-radius: 3px; padding: 1px 5px; }
QFrame[look=asked] { background: $asked; border-radius: 8px; }
QFrame[look=well] { background: $well; border-radius: 8px; }
QFrame[look=gate] { background: $gate; border: 1px solid $caution; border-radius: 8px; }
QLineEdit { background: $well; border: 1px solid $well; border-radius: 8px; padding: 7px 8px;
            placeholder-text-color: $plain; }
QLineEdit:focus { border-color: $busy; }
QPushButton { background: $paper; border: 1px solid $plain; border-radius: 6px; padding: 4px 12px;
              outline: none; }
QPushButton:hover, QPushButton:focus { border-color: $busy; background: $asked; }
QPushButton[look=main] { background: $ink; color: $paper; border-color: $ink; font-weight: 600; }
QPushButton[look=main]:hover, QPushButton[look=main]:focus { background: $busy; }
QPushButton[look=main]:disabled { background: $well; color: $plain; border-color: $well; }
QPushButton[look=link] { border: none; background: none; padding: 0 2px; color: $busy;
                         font-size: 12px; }
QPushButton[look=link]:hover, QPushButton[look=link]:focus { text-decoration: underline; }
QScrollBar { width: 6px; }
QScrollBar::handle { background: $plain; border-radius: 3px; min-height: 24px; }
QScrollBar::add-line, QScrollBar::sub-line { height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QMenu { background: $paper; border: 1px solid $plain; }
QMenu::item:selected { background: $asked; }
QMenu::item:disabled { color: $plain; }
""")


def colours() -> dict[str, str]:
    return DARK if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT


def style_sheet() -> str:
    now = colours()
    tones = (f"[tone={tone}] {{ color: {now[tone]}; }}" for tone in TONES)
    return "\n".join([_SHEET.substitute(now, bypass=BYPASS_COLOUR), *tones])

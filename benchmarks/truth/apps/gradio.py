"""Gradio (Svelte). Its answers come over an event stream, as do a clock and a gauge."""

from functools import partial

from benchmarks.truth.apps.serving import program
from benchmarks.truth.tour import (
    App,
    At,
    Move,
    Site,
    Task,
    Write,
    click,
    fill,
    press,
    select,
    type_in,
    wait_for,
)


def greetings(site: Site) -> object:
    return sorted(site.data.glob("greeted-*"))


RESULT, TABS, CHAT = "#result textarea,#result input", "[role=tab]", ".message"
TOUR = [
    wait_for("%"),
    fill("Name", "Linus"),
    click("Greet", greetings, write=Write('queue/join.*"Linus"')),
    click("Ponder", RESULT),
    click("Recite", RESULT),
    Move("check", "Result", None, options={"expect": "value=la la la la "}),
    click("Whisper", RESULT),
    type_in("Name", " T"),
    press("Enter", RESULT),
    click("Notify", ".toast-body"),
    click("Clear", RESULT),
    click("Grace", "input,textarea"),
    click("Advanced", "textarea"),
    fill("Notes", "Stir well"),
    click("Choices", TABS, role="tab"),
    click("Loud", "input"),
    click("Pepper", "input"),
    press("Space", "input", "Salt"),
    click("Coffee", "input"),
    select("City", "Kyoto", "input", "press"),
    press("ArrowRight", "input", "Heat", role="slider"),
    click("Reset to default value", "input"),
    fill("Guests", "4"),
    click("Chat", TABS, role="tab"),
    fill("Message", "stressed"),
    click("Say", CHAT),
    click("Undo", CHAT),
    click("Data", TABS, role="tab"),
    click(At(".json-node .json-node button.toggle"), ".json-node"),
    type_in("Code input container", "0", ".cm-content"),
    click("Settings", ".api-docs", role="button"),
    click(At(".api-docs .backdrop"), ".api-docs"),
    click("Use via API", ".api-docs"),
]
APP = App(partial(program, "gradio_studio.py", "gradio==6.34.0"), [Task("studio", "/", TOUR)])

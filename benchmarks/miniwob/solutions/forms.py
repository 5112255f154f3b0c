"""Fields, lists, pickers and sliders."""

from contextlib import suppress
from datetime import datetime

from PIL import ImageColor

import skfiy
from benchmarks.miniwob.page import Page, solves


@solves("enter-text", "enter-text-dynamic")
def text(page: Page) -> None:
    page.answer(page.quoted[0])


@solves("enter-text-2")
def text_in_case(page: Page) -> None:
    [text] = page.quoted
    page.run.type(text.lower() if "lower" in page.instruction else text.upper(), ref=_field(page))
    page.submit()


@solves("enter-password")
def password(page: Page) -> None:
    page.run.fill("Verify password", page.quoted[0])
    page.run.fill("Password", page.quoted[0])
    page.submit()


@solves("login-user", "login-user-popup")
def login(page: Page) -> None:
    for label, text in zip(("Username", "Password"), page.quoted, strict=True):
        # A pop-up may come as the field takes the focus.
        with suppress(skfiy.StepFailed):
            page.run.fill(label, text, timeout=1)
        if cancel := page.find("Cancel"):
            page.click(cancel)
            page.run.fill(label, text)
    page.click(page.all("button")[0])


@solves("enter-date")
def date(page: Page) -> None:
    page.answer(datetime.strptime(page.match_instruction(r"Enter (\S+)")[0], "%m/%d/%Y").date())


@solves("enter-time")
def time(page: Page) -> None:
    page.answer(
        f"{datetime.strptime(page.match_instruction(r'Enter (.*M) as')[0], '%I:%M %p'):%H:%M}"
    )


@solves("choose-date")
def calendar(page: Page) -> None:
    pick_date(page, _field(page), page.match_instruction(r"Select (\S+)")[0])
    page.submit()


def pick_date(page: Page, field: str, wanted: str) -> None:
    day = datetime.strptime(wanted, "%m/%d/%Y")
    page.run.click(ref=field)
    months = [f"{datetime(day.year, month, 1):%B %Y}" for month in range(1, 13)]
    shown = next(line.name for line in page.observe() if line.name in months)
    distance = day.month - 1 - months.index(shown)
    for _ in range(abs(distance)):
        page.run.click("Next" if distance > 0 else "Prev")
    page.run.click(str(day.day), role="link")


@solves("choose-list", "click-scroll-list")
def options(page: Page) -> None:
    [chooser] = page.all("combobox") + page.all("listbox")
    for name in page.match_instruction("Select (.*) from")[0].split(", "):
        page.run.select(text=name, ref=chooser.ref)
    page.submit()


@solves("use-autocomplete")
def autocomplete(page: Page) -> None:
    start, end, *_ = *page.quoted, ""
    page.run.type(start, target="Tags")
    offered = (line for line in page.observe()[1:] if line.states and line.role != "textbox")
    page.click(next(o for o in offered if o.name.startswith(start) and o.name.endswith(end)))
    page.submit()


@solves("use-spinner")
def spinner(page: Page) -> None:
    wanted, (up, down, _) = int(page.match_instruction(r"Select (\S+)")[0]), page.all("button")
    for _step in range(abs(wanted)):
        page.click(up if wanted > 0 else down)
    page.submit()


@solves("use-slider")
def slider(page: Page) -> None:
    wanted, handle = int(page.match_instruction(r"Select (\S+)")[0]), page.all("generic")[0]
    while (value := int(next(n for n in page.observe()[1:] if n.role == "text").name)) != wanted:
        keys = ("PageUp", "ArrowUp") if wanted > value else ("PageDown", "ArrowDown")
        page.run.press(keys[abs(wanted - value) < 12], ref=handle.ref)
    page.submit()


@solves("use-colorwheel")
def colour(page: Page) -> None:
    red, green, blue = ImageColor.getrgb(page.match_instruction(r"Select (\S+)")[0])[:3]
    page.run.fill(text=f"{red:02X}{green:02X}{blue:02X}", ref=_field(page))
    # Its picker lies over the button until the focus leaves.
    page.run.press("Tab")
    page.submit()


@solves("multi-orderings")
def labelled_fields(page: Page) -> None:
    values = page.match_instruction(r"for (.*) movies directed by (.*) from year (\d+)")
    for label, value in zip(("Genre", "Director", "Year"), values, strict=True):
        page.run.fill(label, value)
    page.run.click("Submit")


@solves("form-sequence-2")
def radio_and_field(page: Page) -> None:
    radio, field = map(int, page.match_instruction(r"the (\d).* the (\d)"))
    page.click(page.all("radio")[radio - 1])
    page.fill(page.all("textbox")[field - 1], page.quoted[0])
    page.submit()


@solves("copy-paste", "copy-paste-2")
def clipboard(page: Page) -> None:
    [place], fields = page.match_instruction(r"(?:in|from) the (\d?)"), page.all("textbox")
    sources = [field for field in fields if field.value]
    page.run.press("mod+a", ref=sources[int(place or 1) - 1].ref)
    page.run.press("mod+c")
    page.run.press("mod+v", ref=next(field.ref for field in fields if not field.value))
    page.submit()


def _field(page: Page) -> str:
    return page.all("textbox")[0].ref

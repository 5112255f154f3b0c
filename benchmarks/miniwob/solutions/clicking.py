"""Buttons, links, boxes, tabs, menus and dialogs."""

from benchmarks.miniwob.page import Page, solves


@solves("click-test")
def the_button(page: Page) -> None:
    page.click(page.all("button")[0])


@solves("click-test-2", "click-button-sequence")
def buttons_in_turn(page: Page) -> None:
    for name in ("ONE", "TWO"):
        if name in page.instruction:
            page.run.click(name, role="button")


@solves("click-button", "unicode-test", "click-link")
def by_name(page: Page) -> None:
    page.click(page.find(page.quoted[0]))


@solves("click-checkboxes", "click-checkboxes-large", "click-option")
def boxes(page: Page) -> None:
    for name in page.match_instruction("Select (.*) and click")[0].split(", "):
        if name != "nothing":
            page.run.click(name, expect="checked")
    page.submit()


@solves("click-widget")
def widget(page: Page) -> None:
    [kind] = page.quoted
    if kind in ("text", "textarea"):
        # The tree calls both a textbox, and only a text area can scroll up and down.
        fields = page.all("textbox")
        page.click(next(f for f in fields if ("scrollable" in f.states) == (kind == "textarea")))
    else:
        page.click(page.all(kind)[0])


@solves("click-tab")
def tab(page: Page) -> None:
    page.run.click(page.match_instruction(r"(Tab #\d)")[0], role="tab")


@solves("click-tab-2", "click-tab-2-hard", "click-collapsible-2")
def link_behind_a_tab(page: Page) -> None:
    closed = (line for line in page.all("tab") if "selected" not in line.states)
    while not (link := page.find(page.quoted[0], "generic")):
        page.click(next(closed))
    page.click(link)


@solves("click-collapsible")
def collapsible(page: Page) -> None:
    page.click(page.all("tab")[0])
    page.submit()


@solves("click-menu")
def menu(page: Page) -> None:
    *path, leaf = page.match_instruction("Select (.*)")[0].split(">")
    for name in path:
        page.run.hover(name, role="menuitem")
    page.run.click(leaf, role="menuitem")


@solves("click-dialog", "click-dialog-2")
def dialog(page: Page) -> None:
    [name] = page.quoted
    page.run.click("Close" if name == "x" else name, role="button")


@solves("focus-text", "focus-text-2")
def focus(page: Page) -> None:
    [place] = page.match_instruction(r"the (\d?)")
    page.click(page.all("textbox")[int(place or 1) - 1])

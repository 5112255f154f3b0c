"""Dragging and the wheel."""

from benchmarks.miniwob.page import Page, solves


@solves("drag-box")
def box(page: Page) -> None:
    page.run.drag("s", "L")
    page.submit()


@solves("drag-items")
def item(page: Page) -> None:
    names = [line.name for line in page.all("listitem")]
    name, where = page.match_instruction(r"Drag (\S+) (.*)\.")
    now = names.index(name)
    places = {"top": 0, "bottom": len(names) - 1, "up": now - 1, "down": now + 1}
    named = (places[word] for word in where.split() if word in places)
    place = int(where[7]) - 1 if where[7].isdigit() else next(named)
    page.run.drag(name, names[place])


@solves("drag-sort-numbers")
def sort(page: Page) -> None:
    wanted = sorted((line.name for line in page.all("listitem")), key=int)
    for place, name in enumerate(wanted):
        items = [line for line in page.observe() if line.role == "listitem"]
        if items[place].name != name:
            mover = next(item for item in items[place:] if item.name == name)
            page.run.drag(mover.element, items[place].element)
    page.submit()


@solves("scroll-text-2")
def wheel(page: Page) -> None:
    down = 5000 if "bottom" in page.instruction else -5000
    page.run.scroll(ref=page.all("textbox")[0].ref, by=(0, down))
    page.submit()

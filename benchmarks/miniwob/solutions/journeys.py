"""Small apps, in which a task takes several screens."""

from itertools import pairwise

from benchmarks.miniwob.page import Page, solves


@solves("navigate-tree")
def tree(page: Page) -> None:
    [name], opened = page.quoted, set()
    while not any(line.name == name for line in page.observe()[1:]):
        names = (
            line.name for line in page.observe()[1:] if line.name and "clickable" in line.states
        )
        opened.add(folder := next(each for each in names if each not in opened))
        page.run.click(folder)
    page.run.click(name)


@solves("search-engine")
def search(page: Page) -> None:
    sheet, place = divmod(int(page.match_instruction(r"the (\d+)\w+ search")[0]) - 1, 3)
    page.fill(page.all("textbox")[0], page.quoted[0])
    page.run.click("Search", role="button")
    if sheet:
        page.run.click(str(sheet + 1), role="link")
    page.click([line for line in page.observe() if line.role == "link"][place])


@solves("phone-book")
def phone_book(page: Page) -> None:
    name, detail = page.match_instruction(r"Find (\S+) .* their (\w+)")
    while not page.find(name, "heading"):
        page.run.click(">", role="link")
    details = [line for line in page.observe() if line.role == "generic"]
    page.click(details[["phone", "email", "address"].index(detail)])


@solves("email-inbox-forward", "email-inbox-reply")
def mail(page: Page) -> None:
    [sender], is_reply = page.match_instruction(r"email by (\S+)"), bool(page.quoted)
    page.click(next(row for row, first in pairwise(page.lines) if first.name == sender))
    page.run.click("Reply" if is_reply else "Forward")
    lines = page.observe()
    text = page.quoted[0] if is_reply else page.match_instruction(r"email to (\w+)")[0]
    page.fill(next(line for line in lines if line.role == "textbox"), text)
    # The send button is an icon with no name, after the one that closes.
    page.click([line for line in lines if "clickable" in line.states][1])


@solves("terminal")
def terminal(page: Page) -> None:
    [ending] = page.match_instruction(r"(\.\w+|no file extension)\.?$")
    page.run.type("ls\n")
    lines = [line.name for line in page.observe()]
    files = lines[lines.index("user$ ls") + 1].split()
    name = next(f for f in files if (f.endswith(ending) if "." in ending else "." not in f))
    page.run.type(f"rm {name}\n")


@solves("sign-agreement")
def agreement(page: Page) -> None:
    if not page.quoted:
        page.run.click("Cancel", role="button")
        return
    terms, name = page.all("textbox")
    page.run.scroll(ref=terms.ref, by=(0, 5000))
    page.fill(name, page.quoted[0])
    page.run.click(page.quoted[1], role="button")

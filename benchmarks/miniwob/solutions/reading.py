"""Tasks whose answer is in the page's text, tables or feedback."""

import operator
import re
from itertools import pairwise

from benchmarks.miniwob.page import Page, solves

OPERATORS = {"+": operator.add, "-": operator.sub, "x": operator.mul}


@solves("find-word")
def nth_word(page: Page) -> None:
    [place] = page.match_instruction(r"the (\d+|last)")
    words = re.findall(r"\w+", page.all("text")[0].name)
    page.answer(words[-1 if place == "last" else int(place) - 1])


@solves("scroll-text")
def last_word(page: Page) -> None:
    [end] = page.match_instruction("the (first|last) word")
    page.answer(re.findall(r"\w+", page.all("textbox")[0].value)[-(end == "last")])


def _table(page: Page) -> dict[str, str]:
    return dict(row.name.split(" | ") for row in page.all("row"))


@solves("read-table")
def cell(page: Page) -> None:
    page.answer(_table(page)[page.match_instruction("value of (.*) into")[0]])


@solves("read-table-2")
def cells(page: Page) -> None:
    for label, field in pairwise(page.lines):
        if field.role == "textbox":
            page.fill(field, _table(page)[label.name.rstrip(":")])
    page.submit()


@solves("simple-arithmetic")
def arithmetic(page: Page) -> None:
    left, sign, right, _ = page.all("text")[0].name.split()
    page.answer(OPERATORS[sign](int(left), int(right)))


@solves("simple-algebra")
def algebra(page: Page) -> None:
    left, sign, right, _, total = page.all("text")[0].name.split()

    def holds(x: int) -> bool:
        terms = (x if term == "x" else int(term) for term in (left, right))
        return bool(OPERATORS[sign](*terms) == int(total))

    page.answer(next(filter(holds, range(-999, 999))))


@solves("odd-or-even")
def parity(page: Page) -> None:
    for odd, number, even in zip(page.lines, page.lines[1:], page.lines[2:], strict=False):
        if odd.name == "Odd":
            page.click(odd if int(number.name) % 2 else even)
    page.submit()


@solves("find-greatest")
def greatest(page: Page) -> None:
    cards, numbers = page.all("generic"), []
    for card in cards:
        page.click(card)
        numbers.append(next(int(n.name) for n in page.observe() if n.name.isdigit()))
    if numbers[-1] != max(numbers):
        page.click(cards[numbers.index(max(numbers))])
    page.submit()


@solves("guess-number")
def guess(page: Page) -> None:
    low, high = 0, 9
    while low <= high:
        middle = (low + high) // 2
        page.fill(page.all("spinbutton")[0], str(middle))
        page.submit()
        hint = page.observe()[1].name
        if "higher" not in hint and "lower" not in hint:
            return
        low, high = (middle + 1, high) if "higher" in hint else (low, middle - 1)


@solves("generate-number")
def generate(page: Page) -> None:
    [rule] = page.match_instruction("Generate an? (.*), then")

    def suits(number: int) -> bool:
        if "than" not in rule:
            return number % 2 == ("odd" in rule)
        bound = int(rule.split()[-1])
        return number < bound if "less" in rule else number > bound

    page.run.click("Generate", role="button")
    while not suits(int(page.observe()[1].name)):
        page.run.click("Generate", role="button")
    page.submit()

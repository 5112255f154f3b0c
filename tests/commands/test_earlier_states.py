import pytest

from skfiy.core.goals import Baseline
from skfiy.core.surface import View, ViewLine
from skfiy.model.commands import Condition
from skfiy.model.elements import Element
from skfiy.model.steps import Change

MAIL, NAME = Element("checkbox", "Mail"), Element("textbox", "Name", "Ada")
LINES = [Element("text", "Total:"), Element("text", "42"), Element("text", "3 items"), MAIL, NAME]
VIEW = View("http://app/a%20b", "Shop", [ViewLine(each, 0, 0) for each in LINES])
SINCE = [Change("changed", Element("text", "3 items"), was="2 items")]


@pytest.mark.parametrize(
    ("source", "target", "was_false"),
    [
        ("text=Milk", None, True),
        ("text=Total: 42", None, False),
        ("text=3 items", None, True),
        ("text=items", None, False),
        ("no-text=2 items", None, True),
        ("no-text=Milk", None, False),
        ("url=/done", None, True),
        ("url=a b", None, False),
        ("title=Shop", None, False),
        ("checked", MAIL, True),
        ("unchecked", MAIL, False),
        ("value=Bob", NAME, True),
        ("value=Ada", NAME, False),
        ("screen", None, False),
        ("clean", None, False),
        ("request=/save", None, False),
    ],
)
def test_what_is_known_to_have_been_false(source, target, was_false):
    baseline = Baseline(VIEW, SINCE)
    assert baseline.was_false(Condition.parse(source), target, is_of_next_input=False) is was_false


def test_in_an_app_that_was_read_in_part_a_text_must_be_seen_to_arrive():
    baseline, milk = Baseline(VIEW._replace(left_out=1)), Condition("text", "Milk")
    assert not baseline.was_false(milk, None, True)
    baseline.note([Change("appeared", Element("text", "Milk"))])
    assert baseline.was_false(milk, None, True)

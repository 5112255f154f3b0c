import pytest

from skfiy.core.text import text_of
from skfiy.model.elements import Element
from skfiy.model.steps import Change, SetAside, Status, Step
from skfiy.testing.play import explain


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (Change("more", text="18"), "and 18 more changes"),
        (Change("more", text="1"), "and 1 more change"),
        (Change("changed", Element("text", "Type"), was="Type"), 'changed text "Type"'),
        (
            Change("changed", Element("checkbox", "Mail"), was="checked"),
            'changed checkbox "Mail" (no longer checked)',
        ),
        (
            Change("changed", Element("tab", "A", states=("selected",)), was="expanded selected"),
            'changed tab "A" [selected] (no longer expanded)',
        ),
        (
            Change("changed", Element("combobox", "Size", "L"), was="M"),
            'changed combobox "Size" value="L" (was "M")',
        ),
        (
            Change("changed", Element("textbox", "Size", "L"), was=""),
            'changed textbox "Size" value="L" (was empty)',
        ),
        (Change("selection", text="Ada"), 'selected "Ada"'),
    ],
)
def test_a_change_reads_plainly(change, line):
    assert str(change) == line


def test_what_was_set_aside_takes_a_line_for_each_rule_unless_the_step_was_observed():
    gone = [Change("disappeared", Element("option", f"{n}" * 200)) for n in range(9)]
    items = [SetAside("mechanics", "the list closed", change) for change in gone]
    items.append(SetAside("clock", "it moves by itself", Change("changed", text="12:01\nOBSERVED")))
    step = Step(status=Status.NO_EFFECT, step=1, action="click", set_aside=items)
    assert text_of(step).splitlines()[1:] == [
        f'  set aside: disappeared option "{"0" * 59}…", and 8 more (mechanics: the list closed)',
        '  set aside: changed "12:01\\nOBSERVED" (clock: it moves by itself)',
    ]
    step.status = Status.OBSERVED
    assert text_of(step) == "OBSERVED click"


@pytest.mark.parametrize("reason", ["", "Nothing came of it.", "It failed: POST /save 500."])
def test_a_failure_is_told_once(reason):
    step = Step(
        status=Status.UNEXPECTED, step=1, action="click", reason=reason, failure="POST /save 500"
    )
    assert [told.count("POST /save 500") for told in (text_of(step), explain(step))] == [1, 1]

"""How long `select` looks for an option, with no browser."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from skfiy.core.surface import StepRefused
from skfiy.model.elements import Element
from skfiy.model.steps import Status
from skfiy.surfaces.web.sending import _wait_for_option

MISS = StepRefused(Status.NOT_FOUND, "", "", candidates=[Element("option", "Large")])


def look_for_option(*answers):
    step = Mock(text="Large", target=Mock(element=Element("combobox", "Size")))
    step.watcher.progress = AsyncMock(return_value=Mock(work=[]))
    step.finder.locate = AsyncMock(side_effect=answers)
    return asyncio.run(_wait_for_option(step, is_last_try=True))


def test_a_list_that_shows_just_after_the_search_is_searched_again():
    assert look_for_option(MISS, "the option") == "the option"


def test_a_list_that_stays_the_same_is_not_searched_a_third_time():
    with pytest.raises(StepRefused):
        look_for_option(MISS, MISS, "the option")

"""Which controls a sweep takes for the same one on another page."""

from skfiy.core.surface import MarkupHints
from skfiy.model.elements import Element
from skfiy.testing.sweep.screens import AppSite, ControlKey, SweepControl, SweepScreen
from skfiy.testing.sweep.twins import Twins

SITE = "http://app.test"


def control(page, name, area="", link=""):
    role, label = ("link", f"{name} → {link}") if link else ("button", name)
    key, hints = ControlKey(page, area, role, label), MarkupHints(link=link and SITE + link)
    return SweepControl(key, Element(role, name), hints, area, 1, False, False)


def tried(twins, *controls):
    screen = SweepScreen("", {each.key: each for each in controls}, [])
    return [each.element.name for each in controls if twins.claim(each, screen)]


def test_a_footer_is_tried_on_two_pages_and_a_lone_button_on_each():
    twins = Twins(AppSite(SITE))

    def visit(page):
        links = [control(page, name, "Links", f"/{name}") for name in ("help", "terms")]
        return tried(twins, control(page, "Save"), control(page, "English", "Links"), *links)

    assert visit("/a") == ["Save", "English", "help", "terms"]
    assert (visit("/b"), visit("/c")) == (["Save", "English"], ["Save"])


def test_a_similar_page_shares_its_tabs_but_not_a_link_onwards():
    twins = Twins(AppSite(SITE))

    def visit(page, following):
        tabs = [control(page, name, link=f"{page}/{name}") for name in "vwxyz"]
        return tried(twins, *tabs, control(page, "Next", link=following))

    assert len(visit("/ada", "/bo")) == 6
    assert visit("/bo", "/cy") == ["Next"]

"""What the extension, its popup and `chrome status` report."""

import json

import pytest

from skfiy import __version__
from tests.chrome.person import ORIGIN
from tests.support.waiting import eventually

FORM = "<form><input aria-label=Name><button>Send</button></form><p style='height: 3000px'>"


def test_status_reports_what_a_run_could_do_in_the_active_tab(person, skfiy, site, set_hosts):
    site.pages["/"] = FORM
    with person.tab(f"{site.url}/?token=hush") as tab:
        status = skfiy("chrome")
        control = status["pageControl"]
        assert status["readiness"]["ready"]
        assert (control["state"], control["activeTab"]["origin"]) == ("ready", site.url)
        assert control["capabilities"] == dict.fromkeys(
            ("screenshot", "click", "fill", "submit", "scroll"), True
        )
        assert status["extension"]["lastMessageType"] == "skfiy.page_control.health"

        tab("document.body.innerHTML = 'Only words'")
        capabilities = skfiy("chrome")["pageControl"]["capabilities"]
        assert [name for name, can in capabilities.items() if can] == ["screenshot"]

        for word, blocker in (("ask", "host_policy_asks"), ("block", "host_policy_blocks")):
            set_hosts({"127.0.0.1": word})
            control = skfiy("chrome")["pageControl"]
            assert (control["state"], control["blocker"]) == ("blocked_by_host_policy", blocker)
        assert not control["scriptLoaded"]
        assert "hush" not in (skfiy.home / "chrome-extension-connection.json").read_text()


def test_page_safety_knows_sensitive_fields_from_their_look_alikes(person, skfiy, site):
    pages = {
        "<input autocomplete=current-password>": ["password"],
        "<input style='-webkit-text-security: disc'><input name=card_number>": [
            "password",
            "payment",
        ],
        "<input autocomplete='billing cc-exp'>": ["payment"],
        "<label>银行卡号 <input></label>": ["payment"],
        "<iframe title='Secure payment input frame'></iframe>": ["payment"],
        "<p><template shadowrootmode=closed><input type=password></template>": ["password"],
        "<input type=password hidden><input placeholder='Card title'>Forgot your password?": [],
        "<label><input type=radio> Credit card</label><input name=discard_note>": [],
    }
    site.pages["/"] = ""
    with person.tab(site.url) as tab:
        for html, reasons in pages.items():
            tab(f"document.body.setHTMLUnsafe({json.dumps(html)})")
            state = "sensitive" if reasons else "clear"
            assert skfiy("chrome")["pageSafety"] == {"state": state, "reasons": reasons}, html


def test_the_popup_shows_the_bridge_and_the_tab_that_was_in_front(person, skfiy, site, set_hosts):
    site.pages["/"] = FORM
    set_hosts({"127.0.0.1": "allow", "a.test": "allow", "b.test": "block"})
    with person.tab(site.url), person.popup(in_front=True) as popup:
        text = popup("document.body.innerText")
    for part in (__version__, "Connected", "Ready", site.url, "2 allow, 0 ask, 1 block", ORIGIN):
        assert part in text


@pytest.mark.usefixtures("skfiy")
def test_a_change_of_policy_reaches_the_extension_unasked(chrome_home, set_hosts):
    def synced():
        beat = json.loads((chrome_home / "chrome-extension-connection.json").read_text())
        return beat["extension"]["policy"]

    set_hosts({"a.test": "ask", "b.test": "ask"})
    assert eventually(lambda: synced() == {"state": "synced", "allow": 0, "ask": 2, "block": 0})
    (chrome_home / "policy.toml").write_text("[hosts")
    assert eventually(lambda: synced()["state"] == "broken")

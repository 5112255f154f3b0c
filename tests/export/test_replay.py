import re
import shutil

import pytest

from tests.docs.manual import examples
from tests.docs.reader import follow, shell_of
from tests.export import shop


def test_a_replay_does_the_same_and_proves_the_goal_again(skfiy, recorded):
    replayed = skfiy("replay", recorded.id)
    assert (replayed.exit_code, replayed["steps"], replayed["difference"]) == (0, 5, None)
    assert shop.orders(recorded.site) == [shop.ORDER]
    assert skfiy("runs", "show", replayed["runId"])["goals"][0]["verdict"] == "pass"


@pytest.mark.long
def test_the_manuals_replay_of_a_shop_that_loses_orders(skfiy, recorded):
    recorded.site.pages["/"] = shop.WRONG
    [session] = examples("scenarios", "console")
    follow(re.sub(r"\d{8}-\d{6}-\w{6}", recorded.id, session), shell_of(skfiy))


def test_a_replay_stops_at_the_first_step_that_differs(skfiy, page):
    html = (
        "<button onclick=\"this.after('Order placed')\">Order</button>"
        "<button onclick=\"fetch('/hit'); this.after('Sent')\">Next</button>"
    )
    run = page(html)
    assert run("batch", "click --name Order --timeout 1", "click --name Next").status == "OBSERVED"
    run.site.pages["/v2"] = html.replace("placed", "lost")

    printed = skfiy.text("replay", run.id, "--target", f"{run.site.url}/v2")
    assert printed.exit_code == 1
    assert printed.splitlines()[0] == f'Step 1 of {run.id} differs: click button "Order"'
    then, now = printed.split("\n  now ")
    assert "Order placed" in then
    assert "Order lost" in now
    assert run.site.hits == 1


def test_a_run_from_elsewhere_is_not_played_unread(skfiy, recorded):
    shutil.copytree(recorded.directory, skfiy.directory / "theirs")
    assert skfiy("replay theirs").status == "not_repeatable"
    assert not recorded.site.requests

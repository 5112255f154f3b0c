"""React with MUI, beside a clock that sets state. The state that the app reports is the witness."""

import json
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.apps.npm_app import bundle
from tests.support.site import Reply, Site
from tests.support.waiting import eventually

SOURCE = Path(__file__).with_name("mui")
FRUITS = ["Apricot", "Banana", "Grape", "Papaya"]


@contextmanager
def prepare(folder):
    """Build the app, and yield its bundled script."""
    yield bundle(SOURCE, folder).read_bytes()


@contextmanager
def serve(script):
    def search(request):
        return Reply(json.dumps([name for name in FRUITS if request.query["q"] in name.lower()]))

    with Site() as site:
        site.pages["/"] = "<title>Notes</title><div id=root></div><script src=/app.js></script>"
        site.route("/app.js", script)
        site.route("/state", status=204)
        site.routes["/search"] = search
        yield site


def current_state(site):
    """Waits for a report that is newer than this call."""
    now = time.time() * 1000

    def fresh():
        reports = (json.loads(request.body) for request in reversed(site.asked("/state")))
        return next((report for report in reports if report.pop("at") > now), None)

    state = eventually(fresh)
    assert state, "The app has stopped reporting."
    # The snackbar expires by itself, so it is not compared.
    del state["snackbar"]
    return state


def flow(skfiy, script, tally):
    with serve(script) as site, skfiy.begin(site.url) as run:
        works = partial(tally.works, run)
        does_nothing = partial(tally.does_nothing, run, state=partial(current_state, site))

        def state(**wanted):
            return lambda: wanted.items() <= current_state(site).items()

        for name in ("Export", "Refresh", "Sync", "Star", "Recent", "Stuck"):
            does_nothing(f"act click --name {name}")
        does_nothing("act click --name Print", status="NOT_ENABLED")

        works("act click --name Sort", state(menu=True), shows="By date")
        does_nothing("act click --name 'By colour'")
        works("act click --name 'By date'", state(menu=False, order="date"), shows="by date")

        works("act click --name Rename", state(dialog=True), shows="Choose a title")
        does_nothing("act click --name Help")
        works("act fill --name 'New title' --text Harvest", state(draft="Harvest"))
        works("act click --name Apply", state(dialog=False, title="Harvest"), shows="Harvest")

        works("act select --name Size --text Large", state(size="Large"))
        works("act click --name Alerts --expect checked", state(alerts=True))
        works("act click --name Alerts", state(alerts=False))
        works("act fill --name Search --text pap", state(results=["Papaya"]), shows="Papaya")

        works("act click --name Archive", state(archived=1), shows="Note archived")
        # The snackbar expires during one of these.
        for name in ("Export", "Refresh", "Export", "Refresh"):
            does_nothing(f"act click --name {name}")
    return run

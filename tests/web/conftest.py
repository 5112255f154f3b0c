import pytest

from tests.support.cli import Skfiy
from tests.support.site import Site
from tests.web.snippets import DONE, OUT, script


@pytest.fixture(scope="module")
def show(shared_home, tmp_path_factory):
    """Loads a page into a shared run, so that each case need not start a browser."""
    skfiy = Skfiy(shared_home, tmp_path_factory.mktemp("judge"))
    with Site() as site, skfiy.begin(f"{site.url}/hit") as run:
        site.pages["/next"] = "<h1>Next page</h1>"
        site.pages["/listener"] = OUT + script(f"onmessage=()=>setTimeout(()=>{DONE},400)")
        draw = script("document.write(Math.random())")
        site.pages["/reloads"] = draw + script("setTimeout(()=>location.reload(),600)")
        site.pages["/refreshes"] = draw + "<meta http-equiv=refresh content=1>"
        site.pages["/reads"] = "<h1>Reads</h1>" + script("fetch('/fail')")
        site.pages["/shares"] = "<h1>Shares</h1>" + script("new SharedWorker('/answers.js')")
        later = "setTimeout(()=>%s.postMessage(0),500)"
        site.route("/answers.js", f"onconnect=({{ports:[p]}})=>p.onmessage=()=>{later % 'p'}")
        site.route("/serves.js", f"onmessage=e=>{later % 'e.source'}")
        site.route("/refused", "No", 403)
        site.route("/late.js", "export default 'Done'")
        site.route("/plain.js", "0")
        for name, colour in (("a", "red"), ("b", "blue")):
            image = f"<svg xmlns='http://www.w3.org/2000/svg' style='background:{colour}'/>"
            site.route(f"/{name}.svg", image, headers={"Content-Type": "image/svg+xml"})

        def load(html):
            path = f"/case{len(site.pages)}"
            site.pages[path] = html
            assert run("act", "navigate", "--url", path, "--timeout", 20).status == "OBSERVED"
            run.site = site
            return run

        yield load

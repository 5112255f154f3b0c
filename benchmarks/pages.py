"""The benchmark's pages. Each has one button, and reports its true state to the witness server."""

from typing import NamedTuple

BUTTON = "Press"
DONE = "All done"

# The page reports its state only when asked, between turns. A request on each click would slow
# the tools that wait for requests.
TEMPLATE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Benchmark</title>
<link rel="icon" href="data:,">
<style>
  body { font: 16px sans-serif; margin: 24px }
  label { display: block; margin: 8px 0 }
  td, th { padding: 2px 12px; text-align: left }
</style>
%s
<script>
  const button = document.getElementById("press"), result = document.getElementById("result");
  let clicks = 0, work;
  button.addEventListener("click", () => { clicks += 1; work = handle(); });
  const questions = new EventSource(location.pathname + "/questions");
  // A page that is kept for the back button would hold one of the host's six connections.
  addEventListener("pagehide", () => questions.close());
  questions.onmessage = async () => {
    await Promise.allSettled([work]);
    const seen = { clicks, result: result.textContent, viewport: [innerWidth, innerHeight] };
    fetch(location.pathname, { method: "POST", body: JSON.stringify(seen) });
  };
  function handle() { %s }
</script>
</html>
"""
COUNT_SCRIPT = "result.textContent = `Clicked ${clicks} times`;"
DONE_SCRIPT = f"result.textContent = '{DONE}';"
FIELDS = """
<h1>Profile</h1>
<form>
  <label>Name <input value="Ada"></label>
  <label>Email <input type="email" value="ada@example.test"></label>
  <label>Plan <select><option>Free</option><option>Team</option></select></label>
  <label><input type="checkbox"> Weekly digest</label>
</form>
"""


def count_text(clicks: int | str) -> str:
    return f"Clicked {clicks} times"


def _page(script: str, *, above: str = "", below: str = "", text: str, state: str = "") -> str:
    control = f'<button id="press" {state}>{BUTTON}</button><p id="result">{text}</p>'
    return TEMPLATE % (above + control + below, script)


def form() -> str:
    return _page(COUNT_SCRIPT, above=FIELDS, text=count_text(0))


def table(rows: int) -> str:
    head = "<tr><th>Order</th><th>Customer</th><th>Total</th></tr>"
    body = "".join(
        f"<tr><td>{row}</td><td>Customer {row}</td><td>{row * 37 % 900}.00</td></tr>"
        for row in range(1, rows + 1)
    )
    return _page(COUNT_SCRIPT, below=f"<table>{head}{body}</table>", text=count_text(0))


class Control(NamedTuple):
    title: str
    script: str = DONE_SCRIPT
    beside: str = ""
    state: str = ""

    def page(self) -> str:
        return _page(self.script, below=self.beside, text="Waiting", state=self.state)


CLOCK = """<p id="clock">0</p>
<script>setInterval(() => { clock.textContent = new Date().toISOString(); }, 250);</script>"""
PRESS_STYLE = "<style>button:hover { background: gold } button:focus { color: red }</style>"
COVER = '<div style="position: fixed; inset: 0; background: %s">%s</div>'

CONTROLS = (
    Control("Live"),
    Control("Live, beside a clock", beside=CLOCK),
    Control(
        "Live, after an 800 ms timer",
        f"return new Promise(go => setTimeout(go, 800)).then(() => {{ {DONE_SCRIPT} }});",
    ),
    Control(
        "Live, after an 800 ms request", f"return fetch('/slow').then(() => {{ {DONE_SCRIPT} }});"
    ),
    Control("Dead", ""),
    Control("Dead, with hover and focus styles", "", PRESS_STYLE),
    Control("Dead, beside a clock", "", CLOCK),
    Control("Its handler throws", "throw new Error('Broken');"),
    Control("Its request fails silently", "return fetch('/failing');"),
    Control("Covered by a banner", beside=COVER % ("white", "We use cookies")),
    Control("Covered by a clear layer", beside=COVER % ("transparent", "")),
    Control("Disabled", state="disabled"),
)

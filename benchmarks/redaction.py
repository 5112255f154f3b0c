"""Counts the ordinary texts of real apps that redaction changes.

python -m benchmarks.redaction [APP ...]

It takes each app's tour. After every move, a second DevTools client reads the page's texts,
labels, field values, links and requests, and they go through the redactor as a run's would.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from benchmarks.devtools import PageError, private_daemon
from benchmarks.truth.tour import App, Site
from benchmarks.truth.trials import SABOTEUR, STEP_SECONDS, VIEWPORT, Tour
from skfiy.evidence.redaction import Secrets

APPS = ("jupyter_lab", "gradio", "tensorboard", "django_admin", "react_mui")
ACCOUNTS = (("admin", "admin"), ("user", "pass"), ("test", "test"))
READ_TEXTS = """(() => {
  const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
  const named = ["aria-label", "title", "placeholder", "alt"];
  return [document.body.innerText, [
    location.href,
    document.title,
    ...document.body.innerText.split("\\n"),
    ...named.flatMap((name) => all(`[${name}]`, (each) => each.getAttribute(name))),
    ...all("input:not([type=password],[type=hidden]),textarea", (each) => each.value),
    ...all("a[href]", (each) => String(each.href)),
    ...performance.getEntriesByType("resource").map((each) => each.name),
  ]];
})()"""


@dataclass
class AppTexts:
    screens: dict[str, None] = field(default_factory=dict)
    texts: dict[str, None] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    """The app's real secrets: its password or token, and its cookies."""


def collect_texts(name: str) -> AppTexts:
    app: App = import_module(f"benchmarks.truth.apps.{name}").APP
    collected = AppTexts()
    with private_daemon() as begin, tempfile.TemporaryDirectory() as folder:
        blank = Path(folder, "blank.html")
        with app.serve(Path(folder)) as site:
            blank.write_text("<title>Blank</title>")
            with begin(str(blank), VIEWPORT) as (run, devtools):
                devtools.inject(SABOTEUR + ";performance.setResourceTimingBufferSize(10000)")
                for _ in _walk(app, Tour(name, site, run, devtools, 0, "", STEP_SECONDS)):
                    with suppress(PageError):
                        screen, texts = devtools.evaluate(READ_TEXTS)
                        collected.screens[screen] = None
                        collected.texts |= dict.fromkeys(filter(str.strip, texts))
                        cookies = devtools.request("Network.getCookies")["cookies"]
                        collected.secrets |= _secrets_of(site, [each["value"] for each in cookies])
    return collected


def _walk(app: App, tour: Tour) -> Iterator[None]:
    for task in filter(None, [app.sign_in, *app.tasks]):
        tour.load(task)
        yield
        for move in task.moves:
            tour.set_up(move)
            yield


def _secrets_of(site: Site, cookies: list[str]) -> set[str]:
    return {value for value in (site.password, *cookies) if len(value) >= 12}


def changes(collected: AppTexts, account: tuple[str, str] | None) -> tuple[dict[str, str], int]:
    """Return the ordinary texts that redaction changes, and the number of withheld screenshots."""
    secrets = Secrets()
    if account:
        secrets.add(account[0], "username", whole_word=True)
        secrets.add(account[1], "password")

    def ordinary(texts: dict[str, None]) -> list[str]:
        return [text for text in texts if not any(each in text for each in collected.secrets)]

    texts = ordinary(collected.texts)
    redacted = zip(texts, secrets.redact_data(texts), strict=True)
    withheld = sum(map(secrets.is_on_screen, ordinary(collected.screens)))
    return {before: after for before, after in redacted if before != after}, withheld


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", default=APPS, metavar="APP")
    wrong = 0
    for name in parser.parse_args().apps:
        collected = collect_texts(name)
        print(f"{name}: {len(collected.texts)} texts, {len(collected.screens)} screens", flush=True)
        printed: set[tuple[str, str]] = set()
        for account in (None, *ACCOUNTS):
            changed, withheld = changes(collected, account)
            who = "/".join(account) if account else "no credentials"
            print(f"  {who}: {len(changed)} texts changed, {withheld} pictures withheld")
            for before, after in sorted(changed.items() - printed):
                print(f"    {before[:200]!r} -> {after[:200]!r}", flush=True)
            printed |= changed.items()
            wrong += len(changed) + withheld
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

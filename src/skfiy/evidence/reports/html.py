"""Renders report.html, a single page that needs no network and no script."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from skfiy.evidence.journal import file_hash
from skfiy.evidence.reports import wording
from skfiy.model.elements import count, shorten
from skfiy.model.file_plans import quote_whole
from skfiy.model.records import RunRecord, ScreenshotRecord, StepRecord, pass_caveats

TEMPLATES = Path(__file__).parent
STYLE = TEMPLATES / "report.css"
MAX_SCREENSHOT_BYTES = 30_000_000
"""The most that one page embeds. Further screenshots are only in the run's folder."""
MAX_SWEEP_SCREENSHOT_BYTES = 3_000_000
"""The limit for a sweep's many attempts, in addition to the screenshots of its findings."""
TONES = {
    **dict.fromkeys(("OBSERVED", "pass"), "good"),
    **dict.fromkeys(("UNEXPECTED", "NO_EFFECT", "fail"), "bad"),
    **dict.fromkeys(("GATE_REQUIRED", "DENIED", "blocked"), "held"),
}
"""The CSS class for each status or verdict. Any other is a warning."""


class Gallery:
    """The screenshots to embed in the page: each once, and only if it matches its hash."""

    def __init__(self, record: RunRecord, run_dir: Path, only: StepRecord | None = None) -> None:
        self._run_dir, self._bytes_left = run_dir, MAX_SCREENSHOT_BYTES
        self._shown: dict[str, tuple[str, str]] = {}
        self._absent: dict[str | None, str] = {}
        self.left_out = 0
        if record.sweep:
            confirming = {finding.step for finding in record.sweep.findings}
            for step in (step for step in record.steps if step.step in confirming):
                self._embed_screenshot(step.before)
                self._embed_screenshot(step.after)
            self._bytes_left = min(self._bytes_left, MAX_SWEEP_SCREENSHOT_BYTES)
        proofs = {goal.steps[-1] for goal in record.goals if goal.steps}
        steps = [only] if only else record.steps
        for step in sorted(steps, key=lambda step: not _is_important_step(step, proofs)):
            if not wording.sent_no_input(step):
                self._embed_screenshot(step.before)
            self._embed_screenshot(step.after)
        if not record.steps:
            self._embed_screenshot(record.start)

    def id(self, picture: ScreenshotRecord | None) -> str | None:
        if picture is None or not picture.file or picture.file in self._absent:
            return None
        return self._shown[picture.sha256][0]

    def why_absent(self, picture: ScreenshotRecord | None) -> str:
        if picture is None:
            return "No screenshot was taken."
        if not picture.file:
            return f"No screenshot: {picture.withheld.rstrip('.') or 'it was withheld'}."
        return self._absent[picture.file]

    def images(self) -> Iterator[tuple[str, Markup]]:
        for id, file in self._shown.values():
            yield id, Markup(b64encode((self._run_dir / file).read_bytes()).decode())

    def _embed_screenshot(self, picture: ScreenshotRecord | None) -> None:
        if not picture or not picture.file or picture.file in self._absent:
            return
        if picture.sha256 in self._shown:
            return
        if file_hash(self._run_dir, picture.file) != picture.sha256:
            self._absent[picture.file] = f"{picture.file} is missing, or was changed."
        elif (size := (self._run_dir / picture.file).stat().st_size) > self._bytes_left:
            self._absent[picture.file] = f"Left out to keep this page small: {picture.file}"
            self.left_out += 1
        else:
            self._bytes_left -= size
            self._shown[picture.sha256] = (f"p{len(self._shown)}", picture.file)


def render_html(record: RunRecord, run_dir: Path) -> Iterator[str]:
    template = run_environment(record, Gallery(record, run_dir)).get_template("report.html.jinja")
    return template.generate(style_context(STYLE))


def style_context(*sheets: Path) -> dict[str, str]:
    """Returns a page's style, and the hash by which its content security policy allows it."""
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return {
        "style": Markup(style),
        "style_hash": b64encode(sha256(style.encode()).digest()).decode(),
    }


def template_environment(*folders: Path) -> Environment:
    """Returns an environment for templates in `folders`, which may use the report's macros."""
    environment = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_invisible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "wording": wording,
        "count": count,
        "shorten": shorten,
        "whole": quote_whole,
        "remarks": pass_caveats,
        "tone": _status_tone,
    }
    return environment


def run_environment(record: RunRecord, gallery: Gallery, *folders: Path) -> Environment:
    environment = template_environment(*folders)
    environment.globals |= {
        "run": record,
        "gallery": gallery,
        "overall_tone": _overall_tone(record),
        "titles": {goal.id: goal.title for goal in record.goals},
        "statuses": {step.step: step.status for step in record.steps},
    }
    return environment


def _escape_invisible(value: object) -> object:
    return value if isinstance(value, Markup) else wording.escape_invisible(str(value))


def _status_tone(status: str | None) -> str:
    return TONES.get(status, "warn") if status else "none"


def _overall_tone(record: RunRecord) -> str:
    verdicts = {goal.verdict for goal in record.goals}
    if record.damage or "fail" in verdicts:
        return "bad"
    if sweep := record.sweep:
        is_clean = sweep.is_complete and not (sweep.findings or sweep.withheld)
        if sweep.has_failed:
            return "bad"
        return "good" if is_clean else "warn"
    if record.findings or verdicts - {"pass"} or any(goal.set_aside for goal in record.goals):
        return "warn"
    return "good" if verdicts else "none"


def _is_important_step(step: StepRecord, proofs: set[int]) -> bool:
    has_findings = step.answer is not None and bool(step.answer.findings)
    return step.status != "OBSERVED" or has_findings or bool(step.passage) or step.step in proofs

"""A batch: the folder of evidence from one attempt. It is written once, and checked offline."""

import csv
import io
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import groupby, pairwise
from math import ceil, floor, log10
from pathlib import Path

import msgspec

from skfiy import __version__
from skfiy.evidence.journal import file_hash
from skfiy.evidence.reports.html import STYLE, style_context, template_environment
from skfiy.host.build import build_commit
from skfiy.host.home import private_opener
from skfiy.host.storage import load_json
from skfiy.model.data import SCHEMA_VERSION, Data
from skfiy.model.elements import count
from skfiy.model.errors import BadInput, Fault, SkfiyError
from skfiy.verify.attempt import Attempt
from skfiy.verify.commands import ProblemReport
from skfiy.verify.config import CYCLES, PHASES, RunConfig, fingerprint
from skfiy.verify.facts import (
    FACTS_FILE,
    AnyFact,
    AttemptResult,
    Figure,
    GateResult,
    HelperAttribution,
    Sample,
    read_facts,
)
from skfiy.verify.models import LeaseState, Receipt, StopReason
from skfiy.verify.processes import ATTRIBUTION_METHOD
from skfiy.verify.results import FIGURE_SOURCES, compute_result, cpu_percent, resident_bytes

MANIFEST_FILE = "manifest.json"
CHECKSUM_FILE = "files.txt"
MAX_LOG_BYTES = 1024 * 1024
SAMPLE_COLUMNS = "at cycle phase pid started role cpu_seconds children_seconds resident_bytes"
TEMPLATES = Path(__file__).with_name("templates")
PLOT_WIDTH, PLOT_HEIGHT = 1000, 200


class BatchManifest(Data, kw_only=True):
    """The contents of a batch's `manifest.json`."""

    schema_version: int = SCHEMA_VERSION
    skfiy: str
    platform: str
    source_commit: str
    scenarios: list[str]
    launch_mode: str
    attribution: str
    profile: dict[str, str]
    """The SHA-256 of each file in the subject's profile."""
    config: RunConfig
    receipt: Receipt | None
    stop: StopReason | None
    cleanup: LeaseState
    """The lease's state when the batch was written, which shows how each launch ended."""
    outcomes: AttemptResult
    files: dict[str, str] = {}
    """The SHA-256 of each other file in the batch."""


def batch_folder(output: str | None, attempt: Attempt) -> Path:
    """Returns the folder that `--output` names, or else a new one under `.skfiy-verify`."""
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{attempt.files.lease.id}"
    return attempt.caller.path(output or f".skfiy-verify/{name}")


def current_result(attempt: Attempt) -> AttemptResult:
    """Computes the result from the facts that the attempt has recorded so far."""
    files = attempt.files
    facts, launches = read_facts(files.records), files.state().launches
    return compute_result(attempt.config, facts, launches, files.stop_reason(), sys.platform)


def write_batch(attempt: Attempt, folder: Path) -> BatchManifest:
    config, files, receipt = attempt.config, attempt.files, attempt.files.receipt()
    if receipt:
        attempt.check_fingerprint(receipt)
    facts, state, stop = read_facts(files.records), files.state(), files.stop_reason()
    manifest = BatchManifest(
        skfiy=f"{__version__} {build_commit()}",
        platform=sys.platform,
        source_commit=config.subject.source_commit,
        scenarios=[config.scenario],
        launch_mode=config.subject.mode,
        attribution=ATTRIBUTION_METHOD,
        profile=attempt.config_file.profile_hashes(),
        config=config,
        receipt=receipt,
        stop=stop,
        cleanup=state,
        outcomes=compute_result(config, facts, state.launches, stop, sys.platform),
    )
    samples = [fact for fact in facts if isinstance(fact, Sample)]
    figure_rows = map(msgspec.structs.astuple, manifest.outcomes.figures)
    contents = {
        FACTS_FILE: msgspec.json.Encoder().encode_lines(facts),
        "samples.csv": _to_csv(SAMPLE_COLUMNS.split(), _sample_rows(samples)),
        "figures.csv": _to_csv(Figure.__struct_fields__, figure_rows),
        "report.html": _render_report(manifest, facts, samples).encode(),
        **{log.name: _read_tail(log) for log in sorted(files.records.glob("*.log"))},
    }
    manifest.files = {name: sha256(data).hexdigest() for name, data in contents.items()}
    checksums = "".join(f"{hash}  {name}\n" for name, hash in manifest.files.items()).encode()
    manifest.files[CHECKSUM_FILE] = sha256(checksums).hexdigest()
    contents[CHECKSUM_FILE] = checksums
    # The manifest comes last, so that a batch that was cut short has none.
    contents[MANIFEST_FILE] = msgspec.json.format(msgspec.json.encode(manifest))
    _write_new_folder(folder, contents)
    return manifest


def check_batch(folder: Path) -> ProblemReport:
    """Checks a batch's hashes, and that its outcome follows from its facts."""
    if not (manifest := load_json(folder / MANIFEST_FILE, BatchManifest)):
        raise BadInput("not_a_batch", f"{folder} has no {MANIFEST_FILE}.", "Give a batch's folder.")
    changed = [name for name, hash in manifest.files.items() if file_hash(folder, name) != hash]
    # A file manager leaves hidden files behind.
    present = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    unlisted = sorted(present - {MANIFEST_FILE, *manifest.files})
    problems = [f"{name} is missing, or was changed." for name in changed]
    problems += [f"{name} is not in the manifest." for name in unlisted]
    problems = problems or list(_contradictions(manifest, folder))
    if problems:
        return ProblemReport(False, problems, f"The batch has {count(len(problems), 'problem')}.")
    closure = "confirmed" if manifest.cleanup.is_cleaned else "not confirmed"
    state = f"its outcome is {manifest.outcomes.outcome}, and its closure is {closure}"
    return ProblemReport(True, [], f"The batch is whole: {state}.")


def _contradictions(manifest: BatchManifest, folder: Path) -> Iterator[str]:
    if manifest.platform not in FIGURE_SOURCES:
        yield f"The platform {manifest.platform!r} is not known."
        return
    try:
        facts = read_facts(folder)
    except SkfiyError as error:
        yield error.message
        return
    config, receipt, state = manifest.config, manifest.receipt, manifest.cleanup
    stated = manifest.source_commit, manifest.launch_mode, manifest.scenarios
    if stated != (config.subject.source_commit, config.subject.mode, [config.scenario]):
        yield "The source commit, the launch mode or the scenario is not the config's."
    if state.closure and state.closure.confirmed == bool(state.closure.left):
        yield "The closure contradicts what it says was left."
    result = compute_result(config, facts, state.launches, manifest.stop, manifest.platform)
    if result != manifest.outcomes:
        yield "The outcomes do not follow from the facts."
    is_released = receipt and receipt.inputs_sha256 == fingerprint(config, manifest.profile)
    if (facts or receipt) and not is_released:
        yield "The config and the profile do not match a receipt."


def _sample_rows(samples: Sequence[Sample]) -> Iterator[Sequence[object]]:
    for sample in samples:
        for usage in sample.readings:
            amounts = usage.cpu_seconds, usage.children_seconds, usage.resident_bytes
            yield sample.at, sample.cycle, sample.phase, *usage.process, usage.role, *amounts


def _to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Formats a table. No cell comes from the subject, so none needs escaping as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()


def _read_tail(log: Path) -> bytes:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - MAX_LOG_BYTES, 0))
        return file.read(MAX_LOG_BYTES)


def _write_new_folder(folder: Path, contents: dict[str, bytes]) -> None:
    try:
        folder.mkdir(0o700, parents=True)
        for name, data in contents.items():
            with open(folder / name, "xb", opener=private_opener) as file:
                file.write(data)
    except OSError as error:
        message = f"The batch was not written: {error.strerror}: {error.filename or folder}."
        fix = "The facts are kept. Run `skfiy verify evidence` with another --output."
        raise Fault("evidence_refused", message, fix) from error


@dataclass(frozen=True)
class Plot:
    """A line chart in a batch's report."""

    top: float
    """The value at the top of the vertical axis."""
    lines: list[str] = field(default_factory=list)
    """The points of an SVG polyline for each phase, so that no line crosses unsampled time."""

    @classmethod
    def of(cls, series: list[list[tuple[float, float]]], min_top: float) -> "Plot":
        highest = 1.05 * max([min_top, *(y for points in series for _, y in points)])
        step = 10 ** floor(log10(highest)) / 2
        plot = cls(ceil(highest / step) * step)
        for points in series:
            plot.lines.append(" ".join(f"{x},{plot.y_of(value)}" for x, value in points))
        return plot

    def y_of(self, value: float) -> float:
        return round(PLOT_HEIGHT - PLOT_HEIGHT * value / self.top, 1)


def _render_report(manifest: BatchManifest, facts: Sequence[AnyFact], samples: list[Sample]) -> str:
    phases = [list(group) for _, group in groupby(samples, lambda s: (s.cycle, s.phase))]
    seconds = samples[-1].clock - samples[0].clock if len(samples) > 1 else 0

    def x_of(sample: Sample) -> float:
        return round(PLOT_WIDTH * (sample.clock - samples[0].clock) / (seconds or 1), 1)

    cpu = [
        [(x_of(end), cpu_percent([pair])) for pair in pairwise(phase) for end in pair]
        for phase in phases
    ]
    memory = [[(x_of(each), resident_bytes(each) / 1e6) for each in phase] for phase in phases]
    template = template_environment(TEMPLATES).get_template("batch.html.jinja")
    return template.render(
        style_context(STYLE, TEMPLATES / "batch.css"),
        batch=manifest,
        result=manifest.outcomes,
        cycles=range(1, CYCLES + 1),
        phases=PHASES,
        seconds=seconds,
        open_spans=[(x_of(each[0]), x_of(each[-1])) for each in phases if each[0].phase == "open"],
        cpu=Plot.of(cpu, manifest.config.budget.cpu_percent),
        memory=Plot.of(memory, 1),
        gates=[fact for fact in facts if isinstance(fact, GateResult)],
        helpers=[fact for fact in facts if isinstance(fact, HelperAttribution)],
    )

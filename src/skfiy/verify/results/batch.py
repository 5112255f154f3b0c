"""A batch of evidence: written once into a new folder, and checked with nothing but that folder."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path

import msgspec

from skfiy import __version__
from skfiy.evidence.files import file_hash
from skfiy.host.build import build_commit
from skfiy.host.home import private_opener
from skfiy.host.storage import load_json
from skfiy.model.elements import count
from skfiy.model.errors import BadInput, Fault, SkfiyError
from skfiy.verify.booking.admission import Attempt
from skfiy.verify.measurements import AnyFact, Figure, Manifest, Result, Sample
from skfiy.verify.models import Checked
from skfiy.verify.plan import fingerprint
from skfiy.verify.results.reducer import reduce
from skfiy.verify.results.report import render_report
from skfiy.verify.results.usage import SOURCES
from skfiy.verify.watch.attribution import METHOD
from skfiy.verify.watch.facts import FILE_NAME, read_facts

MANIFEST, FILE_LIST = "manifest.json", "files.txt"
KEPT_OUTPUT = 1024 * 1024
SAMPLE_COLUMNS = "at cycle phase pid started role cpu_seconds children_seconds resident_bytes"


def result_of(attempt: Attempt) -> Result:
    files = attempt.files
    facts, launches = read_facts(files.records), files.state().launches
    return reduce(attempt.plan.config, facts, launches, files.stopped(), sys.platform)


def write_batch(attempt: Attempt, folder: Path) -> Manifest:
    plan, files, receipt = attempt.plan, attempt.files, attempt.files.receipt()
    if receipt:
        attempt.check_config(receipt)
    facts, state, stop = read_facts(files.records), files.state(), files.stopped()
    manifest = Manifest(
        skfiy=f"{__version__} {build_commit()}",
        platform=sys.platform,
        source_commit=plan.config.subject.source_commit,
        scenarios=[plan.config.scenario],
        launch_mode=plan.config.subject.mode,
        attribution=METHOD,
        profile=plan.profile(),
        config=plan.config,
        receipt=receipt,
        stop=stop,
        cleanup=state,
        outcomes=reduce(plan.config, facts, state.launches, stop, sys.platform),
    )
    contents = {
        FILE_NAME: msgspec.json.Encoder().encode_lines(facts),
        **_tables(facts, manifest.outcomes.figures),
        "report.html": render_report(manifest, facts).encode(),
        **{log.name: _tail(log) for log in sorted(files.records.glob("*.log"))},
    }
    manifest.files = {name: sha256(data).hexdigest() for name, data in contents.items()}
    listed = "".join(f"{hash}  {name}\n" for name, hash in manifest.files.items()).encode()
    manifest.files[FILE_LIST] = sha256(listed).hexdigest()
    # The manifest comes last, so that a batch that was cut short has none.
    contents |= {FILE_LIST: listed, MANIFEST: msgspec.json.format(msgspec.json.encode(manifest))}
    _write_once(folder, contents)
    return manifest


def check_batch(folder: Path) -> Checked:
    if not (manifest := load_json(folder / MANIFEST, Manifest)):
        raise BadInput("not_a_batch", f"{folder} has no {MANIFEST}.", "Give a batch's folder.")
    problems = [
        f"{name} is missing, or was changed."
        for name, hash in manifest.files.items()
        if file_hash(folder, name) != hash
    ]
    # A file manager leaves hidden files behind.
    present = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    problems += [
        f"{name} is not in the manifest." for name in sorted(present - {MANIFEST, *manifest.files})
    ]
    if not problems:
        problems += _contradictions(manifest, folder)
    closure = manifest.cleanup.closure
    told = f"its outcome is {manifest.outcomes.outcome}, and its closure is "
    told += "confirmed" if closure and closure.confirmed else "not confirmed"
    summary = f"has {count(len(problems), 'problem')}" if problems else f"is whole: {told}"
    return Checked(not problems, problems, f"The batch {summary}.")


def _contradictions(manifest: Manifest, folder: Path) -> Iterable[str]:
    if manifest.platform not in SOURCES:
        yield f"The platform {manifest.platform!r} is not known."
        return
    try:
        facts = read_facts(folder)
    except SkfiyError as error:
        yield error.message
        return
    config, receipt, closure = manifest.config, manifest.receipt, manifest.cleanup.closure
    told = manifest.source_commit, manifest.launch_mode, manifest.scenarios
    if told != (config.subject.source_commit, config.subject.mode, [config.scenario]):
        yield "The source commit, the launch mode or the scenario is not the config's."
    if closure and closure.confirmed == bool(closure.left):
        yield "The closure contradicts what it says was left."
    if (
        reduce(config, facts, manifest.cleanup.launches, manifest.stop, manifest.platform)
        != manifest.outcomes
    ):
        yield "The outcomes do not follow from the facts."
    if (facts or receipt) and not (
        receipt and receipt.inputs_sha256 == fingerprint(config, manifest.profile)
    ):
        yield "The config and the profile are not those of a receipt."


def _tables(facts: Sequence[AnyFact], figures: Sequence[Figure]) -> dict[str, bytes]:
    """Each cell is a number or one of skfiy's own words, so none is a formula."""
    readings = [
        (
            s.at,
            s.cycle,
            s.phase,
            *r.process,
            r.role,
            r.cpu_seconds,
            r.children_seconds,
            r.resident_bytes,
        )
        for s in facts
        if isinstance(s, Sample)
        for r in s.readings
    ]
    return {
        "samples.csv": _csv([SAMPLE_COLUMNS.split(), *readings]),
        "figures.csv": _csv([Figure.__struct_fields__, *map(msgspec.structs.astuple, figures)]),
    }


def _csv(rows: Iterable[Iterable[object]]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode()


def _tail(log: Path) -> bytes:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - KEPT_OUTPUT, 0))
        return file.read(KEPT_OUTPUT)


def _write_once(folder: Path, contents: dict[str, bytes]) -> None:
    try:
        folder.mkdir(0o700, parents=True)
        for name, data in contents.items():
            with open(folder / name, "xb", opener=private_opener) as file:
                file.write(data)
    except OSError as error:
        message = f"The batch was not written: {error.strerror}: {error.filename or folder}."
        fix = "The facts are kept. Run `skfiy verify evidence` with another --output."
        raise Fault("evidence_refused", message, fix) from error

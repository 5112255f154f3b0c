"""Loads a stored run, and makes the `begin` command for another run like it."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from skfiy.core.descriptor import descriptor_of
from skfiy.core.plan import target_url
from skfiy.core.request import secret_names
from skfiy.evidence.record import build_record, open_journal
from skfiy.evidence.redaction import is_standard_label
from skfiy.evidence.store import find_run
from skfiy.model.caller import Caller
from skfiy.model.commands import Begin
from skfiy.model.entries import BeginEntry, ScreenshotEntry, StepEntry
from skfiy.model.errors import BadInput
from skfiy.model.records import RunRecord
from skfiy.policy.credentials import DEFAULT_PREFIX, variable_name
from skfiy.policy.origins import origin_of
from skfiy.testing.export.expectations import StableText


def not_repeatable_error(message: str, fix: str) -> BadInput:
    return BadInput("not_repeatable", message, fix)


@dataclass
class StoredRun:
    """A run that was read from its journal, to be exported or replayed."""

    folder: Path
    began: BeginEntry
    record: RunRecord
    steps: list[StepEntry]
    scrolled: set[int]
    """The numbers of the steps for which skfiy scrolled to the target."""
    stable: StableText
    directory: Path
    """The directory that the run's paths are relative to."""

    @classmethod
    def load(cls, run: str, runs_dir: Path, caller: Caller) -> "StoredRun":
        folder = find_run(runs_dir, run, caller)
        reading = open_journal(folder)
        record = build_record(reading, folder.name)
        if record.damage:
            message = f"The journal of {record.run_id} is damaged: {record.damage}."
            raise not_repeatable_error(message, "Take the steps again in a new run.")
        if unanswered := [step.step for step in record.steps if step.answer is None]:
            message = f"Step {unanswered[0]} was sent, and what came of it is not on record."
            fix = "Let it finish, or take the steps again in a new run."
            raise not_repeatable_error(message, fix)
        entries = reading.entries
        began = next(entry for entry in entries if isinstance(entry, BeginEntry))
        steps = [entry for entry in entries if isinstance(entry, StepEntry)]
        scrolled = {
            e.step for e in entries if isinstance(e, ScreenshotEntry) and e.moment == "before"
        }
        stable = StableText({name for step in steps if step.act for name in secret_names(step.act)})
        # A username is redacted in the path of its home folder too.
        directory = caller.directory if stable.secret_in(began.directory) else Path(began.directory)
        return cls(folder, began, record, steps, scrolled, stable, directory)

    def begin_command(self, target: str | None, caller: Caller, base: Path) -> Begin:
        """Returns a `begin` without goals or the user's pointer, with paths relative to `base`."""
        begin = replace(self.began.command, goal=(), done_when=(), attended=False, budget=None)
        if not begin.private_desktop:
            begin.allow_foreground = False
        if self.began.url.startswith("tab:") and not target:
            message = "The run began in a tab that was open, which may show anything by now."
            raise not_repeatable_error(message, "Give the address that it had, with --target.")
        if target and not self._has_same_origin(target, caller):
            # The original target's owner and launch command do not carry over to another origin.
            if begin.owner == "yours":
                begin.owner = None
            begin.launch, begin.private_desktop, begin.allow_foreground = None, False, False
        begin.target = self._rebased_target(target, caller, base)
        if begin.credentials_file:
            begin.credentials_file = self.rebase(begin.credentials_file, base)
        if begin.storage_state:
            begin.storage_state = self.rebase(begin.storage_state, base)
        if begin.launch and base != self.directory:
            begin.launch = (
                f"cd {shlex.quote(self.rebase('.', base, prefix='./'))} && {begin.launch}"
            )
        for flag, text in _flag_values(begin):
            for label in self.stable.secrets_in(text):
                # `begin` fills these in.
                is_filled = flag in ("target", "header", "proxy") or (
                    flag == "launch" and "password" not in label
                )
                if is_filled and is_standard_label(label):
                    continue
                fix = "Give it with --target." if flag == "target" else "Record it without that."
                raise not_repeatable_error(f"The run's {flag} contains its redacted {label}.", fix)
        return begin

    def secret_name(self, label: str) -> str:
        """Returns the name that `--secret` takes for a redaction marker's label."""
        return label.removeprefix(f"{self._credentials_prefix}_").lower()

    def variable_of(self, name: str) -> str:
        return variable_name(self._credentials_prefix, name)

    @property
    def _credentials_prefix(self) -> str:
        return (self.began.command.credentials_env or DEFAULT_PREFIX).removesuffix("_")

    def rebase(self, given: str, base: Path, prefix: str = "") -> str:
        return _rebase_path(given, self.directory, base, prefix)

    def _has_same_origin(self, target: str, caller: Caller) -> bool:
        is_page = self.began.url.startswith("http")
        return is_page and origin_of(target_url(target, caller)) == origin_of(self.began.url)

    def _rebased_target(self, given: str | None, caller: Caller, base: Path) -> str | None:
        began = self.began
        descriptor = descriptor_of(began.surface)
        target = given or began.command.target or ("." if descriptor.starts_shell else None)
        start = caller.directory if given else self.directory
        if target and descriptor.works_in_folder:
            return _rebase_path(target, start, base)
        if target and descriptor.is_own_browser:
            name = re.split(r"[?#]", target)[0]
            is_file = os.path.isfile(start / name) if given else began.url.startswith("file:")
            if is_file and not target.startswith("file:"):
                return _rebase_path(name, start, base) + target.removeprefix(name)
        return target


def _rebase_path(given: str, start: Path, base: Path, prefix: str = "") -> str:
    """Makes a path relative to `base`. An absolute path outside `base` stays absolute."""
    if given.startswith("~") or (os.path.isabs(given) and not Path(given).is_relative_to(base)):
        return given
    path = os.path.relpath(start / given, base)
    return path if path.startswith(".") else prefix + path


def _flag_values(begin: Begin) -> Iterator[tuple[str, str]]:
    """Yields each string in the command, with the name of its flag."""
    for name in begin.__struct_fields__:
        value = getattr(begin, name)
        for each in value if isinstance(value, tuple) else (value,):
            if isinstance(each, str):
                yield name.replace("_", "-"), each

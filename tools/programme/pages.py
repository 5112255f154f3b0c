"""Renders the Markdown pages, the JSON embedded in them, and the commands for testers to copy."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from skfiy.evidence.reports.markdown import code
from skfiy.host.storage import atomic_write, write_json
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import BadInput
from tools.programme.model import SYNTHETIC_PREFIXES, Alpha, Plan, Versioned
from tools.programme.store import BUILD

INSTALL_APP = f"{BUILD}/skfiy setup app"
S = TypeVar("S", bound=Versioned)


class Page(NamedTuple):
    """A command's output. The text is saved at `path` with `.md`, and the data with `.json`."""

    path: Path
    text: str
    data: Versioned
    exit_code: int = 0

    def save(self, **more: object) -> dict[str, object]:
        """Write both files, and return the contents of the JSON file."""
        data: dict[str, object] = msgspec.to_builtins(self.data) | more
        self.path.parent.mkdir(exist_ok=True)
        write_json(self.path.with_suffix(".json"), data)
        with atomic_write(self.path.with_suffix(".md")) as file:
            file.write(self.text.encode())
        return data


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.md.jinja").render(values).strip() + "\n"


def has_embedded(body: str, kind: str) -> bool:
    return bool(_markers(body, kind))


def read_embedded(body: str, kind: str, record_type: type[S]) -> S:
    """Parse the JSON embedded in an issue or comment, which may have been edited in a browser."""
    markers = _markers(body, kind)
    try:
        if len(markers) != 1:
            raise ValueError(f"it has {len(markers)} markers, and needs one")
        rest = markers[0].string[markers[0].end() :]
        if not (block := re.match(r"\s*```json *\n(.*?)\n *```", rest, re.DOTALL)):
            raise ValueError("no JSON block follows its marker")
        if int(markers[0][1]) > SCHEMA_VERSION:
            raise ValueError("it is from a newer skfiy")
        data = msgspec.json.decode(block[1], type=record_type)
        if data.schema_version > SCHEMA_VERSION:
            raise ValueError("it is from a newer skfiy")
        return data
    except (ValueError, RecursionError) as error:
        fix = "Update the checkout, or put back the text as the command wrote it."
        raise BadInput("bad_issue", f"The {kind} cannot be read: {error}.", fix) from error


def _markers(body: str, kind: str) -> list[re.Match[str]]:
    body = body.removeprefix("\ufeff").replace("\r\n", "\n")
    return list(
        re.finditer(rf"^ *<!-- skfiy-dogfood:{kind}:(\d{{1,6}}) --> *$", body, re.MULTILINE)
    )


def _embed(data: Versioned, kind: str) -> Markup:
    """Format data as a JSON block. JSON escapes newlines, so no string can end the block early."""
    text = msgspec.json.format(msgspec.json.encode(data), indent=1).decode()
    block = f"<!-- skfiy-dogfood:{kind}:{SCHEMA_VERSION} -->\n```json\n{text}\n```"
    return Markup(f"<details><summary>Data: do not edit</summary>\n\n{block}\n\n</details>")


def _shell(commands: list[str]) -> Markup:
    return Markup("\n".join(["```sh", *commands, "```"]))


def _escape(value: object) -> object:
    """Wrap each string in a code span, unless the template marks it `safe`."""
    if isinstance(value, list | tuple):
        return ", ".join(str(_escape(each)) for each in value) or "none"
    if isinstance(value, str) and not isinstance(value, Markup):
        # A vertical bar ends a table cell even inside a code span.
        return value and code(value.replace("|", "¦"))
    return value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=StrictUndefined,
        finalize=_escape,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"embed": _embed, "shell": _shell}
    environment.globals |= {"tester_commands": tester_commands, "synthetic": SYNTHETIC_PREFIXES}
    return environment


def dogfood_command(*words: str) -> str:
    return shlex.join(["scripts/dogfood", *words])


def tester_commands(plan: Plan, tester_id: str) -> list[str]:
    """List the commands that a tester runs. They contain no path of the maintainer's machine."""
    tag = plan.alpha.tag
    return [
        shlex.join(["gh", "repo", "clone", plan.repo, f"skfiy-{tag}", "--", "--branch", tag]),
        shlex.join(["cd", f"skfiy-{tag}"]),
        dogfood_command(
            "prepare-alpha", "--repo", plan.repo, "--tag", tag, "--tester-id", tester_id
        ),
        *commands_after_prepare(plan.alpha, tester_id, plan.assignments[tester_id]),
    ]


def commands_after_prepare(alpha: Alpha, tester_id: str, workflows: list[str]) -> list[str]:
    """List the commands after `prepare-alpha`. For a real tester, the last one files the report."""
    grants = [INSTALL_APP, f"{BUILD}/skfiy permissions --open"] if alpha.is_for_mac else []
    tester = ("tester", "--tester-id", tester_id)
    smokes = (*tester, "--workflows", ",".join(workflows), "--require-passed")
    if tester_id.startswith(SYNTHETIC_PREFIXES):
        return [*grants, dogfood_command(*smokes, "--allow-synthetic-tester-id")]
    return [
        *grants,
        dogfood_command(*smokes),
        dogfood_command(*tester, "--from-preview", "--file-issue"),
    ]

"""`verify check-inputs`: follows an app's relative imports, and names those that lead nowhere."""

import ast
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

from skfiy.model.elements import count
from skfiy.model.errors import BadInput
from skfiy.verify.models import Checked

MAX_FILES = 20_000
MAX_BYTES = 20 * 1024 * 1024
SCRIPTS = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
FOLLOWED = (*SCRIPTS, ".py", ".css", ".html", ".htm")
# Comments, regular expressions and strings are matched too, so that they are passed over whole.
_SCRIPT = re.compile(
    r"""//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)
    |(?<![\w$.])(?:from\s*|import\s*(?:\(\s*)?|require\s*\(\s*)(["'`])(?P<name>\.\.?(?:/[^"'`$\n]*)?)\1
    |[(=,:!&|?;]\s{0,8}/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n]){0,200}\]|[^/\\\n\[]){1,500}/
    |"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?|`(?:\\[\s\S]|[^`\\])*`?""",
    re.VERBOSE,
)
_STYLE = re.compile(r"""/\*[\s\S]*?(?:\*/|\Z)|@import\s*(?:url\(\s*)?["']?(?P<name>[^"')\s;]+)""")
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|/|#")

Wanted = tuple[str, list[Path]]
"""As it is written, and the files that it may mean."""


def check_inputs(root: Path, entry: Path) -> Checked:
    root, entry = root.resolve(), entry.resolve()
    if not (entry.is_file() and entry.is_relative_to(root)):
        raise BadInput("no_file", f"{entry} is no file inside {root}.", "Give ROOT, then ENTRY.")
    if entry.suffix.lower() not in FOLLOWED:
        message = f"The imports of {entry.name} cannot be followed, so nothing would be checked."
        raise BadInput("bad_path", message, f"Give a file that ends in {', '.join(FOLLOWED)}.")
    seen, waiting, problems = {entry}, [entry], []
    while waiting:
        path = waiting.pop()
        if len(seen) > MAX_FILES or path.stat().st_size > MAX_BYTES:
            message = f"At {path}: the limits are {MAX_FILES:,} modules of {MAX_BYTES:,} bytes."
            raise BadInput("bad_path", message, "Check the app in parts.")
        for name, candidates in _imports(path):
            found = next((each.resolve() for each in candidates if each.is_file()), None)
            if not found or not found.is_relative_to(root):
                why = "is outside the root" if found else "is missing"
                problems.append(f"{path.relative_to(root)}: {name} {why}")
            elif found not in seen:
                seen.add(found)
                waiting.append(found)
    summary = f"{count(len(seen), 'module')} found, and {len(set(problems))} missing."
    return Checked(not problems, sorted(set(problems)), summary)


def _imports(path: Path) -> Iterator[Wanted]:
    kind = path.suffix.lower()
    if kind not in FOLLOWED:
        return
    try:
        text = path.read_text(encoding="utf-8-sig")
        if kind == ".py":
            yield from _of_python(ast.parse(text), path)
    except (ValueError, SyntaxError, RecursionError) as error:
        raise BadInput(
            "bad_encoding", f"{path} cannot be read: {error}.", "Mend it, as UTF-8."
        ) from error
    if kind in SCRIPTS:
        yield from _of_script(text, path)
    elif kind == ".css":
        yield from _of_addresses([m["name"] for m in _STYLE.finditer(text) if m["name"]], path)
    elif kind != ".py":
        (page := _Page()).feed(text)
        yield from _of_addresses(page.addresses, path)
        yield from _of_script("\n".join(page.scripts), path)


def _of_script(text: str, path: Path) -> Iterator[Wanted]:
    for name in (found["name"] for found in _SCRIPT.finditer(text) if found["name"]):
        base = path.parent / re.split(r"[?#]", name)[0]
        # TypeScript imports a file by the name that it has once it is compiled.
        typed = [base.with_suffix(each) for each in (".ts", ".tsx") if base.suffix == ".js"]
        endings = (*SCRIPTS, ".json", *(f"/index{each}" for each in SCRIPTS))
        is_typed = "ts" in path.suffix
        yield name, [base, *typed * is_typed, *(Path(f"{base}{each}") for each in endings)]


def _of_addresses(addresses: list[str], path: Path) -> Iterator[Wanted]:
    for address in addresses:
        if address and not _ELSEWHERE.match(address):
            yield address, [path.parent / unquote(re.split(r"[?#]", address)[0])]


def _of_python(tree: ast.AST, path: Path) -> Iterator[Wanted]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = path.parent.joinpath(*[".."] * (node.level - 1))
            base, dots = package.joinpath(*(node.module or "").split(".")), "." * node.level
            if node.module and not base.is_dir():
                yield dots + node.module, [base.with_suffix(".py")]
                continue
            # Out of a package, a name is a module or else something that the package defines.
            for name in (alias.name for alias in node.names):
                own = base / "__init__.py"
                defines = own.is_file() and re.search(
                    rf"\b{re.escape(name)}\b|\*", own.read_text(errors="replace")
                )
                files = [base / f"{name}.py", base / name / "__init__.py"]
                yield (
                    f"{dots}{node.module or ''} {name}",
                    files + [own] * bool(defines and own != path),
                )


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.addresses: list[str] = []
        self.scripts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: (value or "").strip() for name, value in attrs}
        if tag == "script":
            self.addresses.append(given.get("src", ""))
        elif tag == "link" and given.get("rel", "").lower() in ("stylesheet", "modulepreload"):
            self.addresses.append(given.get("href", ""))

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "script":
            self.scripts.append(data)

"""`fill` and `type` in real editors. The text of each editor's own model is the witness."""

from pathlib import Path

import pytest

from tests.apps.npm_app import bundle
from tests.support.cli import Skfiy
from tests.support.site import Site
from tests.support.waiting import eventually

SOURCE = Path(__file__).with_name("editors")
CODE_EDITORS = ("monaco", "monaco-textarea", "codemirror5", "codemirror6")
RICH_EDITORS = ("draft", "lexical", "slate", "quill", "prosemirror")
CODE = 'if (a) {\n\tb("[", <i>);\n\n    c  = `é😀`\n}\n'
PROSE = "First <b>line</b>\n\n  indented,  spaced é😀\nlast"
LONG = "\n".join(f"call({number});" for number in range(300))


@pytest.fixture(scope="module")
def run(shared_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("editors")
    script = bundle(SOURCE, folder, "--define:global=window")
    monaco = SOURCE / "node_modules/monaco-editor/min"
    with Site() as site, Skfiy(shared_home, folder).begin(f"{site.url}/hit") as run:
        page = "<link rel=stylesheet href=/app.css><div id=root style=height:200px></div>"
        site.pages["/"] = f"{page}<script src=/vs/loader.js></script><script src=/app.js></script>"
        site.route("/app.js", script.read_bytes())
        site.route("/app.css", script.with_suffix(".css").read_bytes())
        site.route("/model", status=204)
        for file in filter(Path.is_file, monaco.rglob("*")):
            site.route(f"/{file.relative_to(monaco)}", file.read_bytes())
        run.site = site
        yield run


@pytest.mark.parametrize("editor", CODE_EDITORS + RICH_EDITORS)
def test_an_editor_gets_exactly_the_text(run, editor):
    def model():
        reports = sorted(run.site.asked("/model"), key=lambda each: int(each.query["count"]))
        return reports[-1].body if reports else None

    def enter(action, text, result):
        flags = "--name", "Source", "--text", text, "--timeout", 20
        answer = run("act", action, *flags, "--expect", f"value={result}")
        assert eventually(lambda: model() == result), (model(), answer)
        assert answer.status == "OBSERVED"

    run.site.requests.clear()
    run("act", "navigate", "--url", f"/?{editor}", "--timeout", 30)
    assert eventually(model, 60) == "old words\nin two lines"
    enter("type", "!", "old words\nin two lines!")
    texts = (CODE, "(", LONG) if editor in CODE_EDITORS else (PROSE, "one line")
    for text in (*texts, ""):
        enter("fill", text, text)

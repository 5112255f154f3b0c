import shutil
from pathlib import Path

FILES = {
    "index.html": '<link rel=stylesheet href="a.css?v=2">'
    '<script type=module src="js/main.js"></script>'
    '<script src="https://example.test/x.js"></script><script>import("./inline.js")</script>',
    "a.css": '/* @import "no.css"; */ @import url("b.css");',
    "js/main.js": """\ufeffimport {a,\r\n b} from './lib'; // import './comment.js'
        const text = "import './string.js'"; export * from "../js/typed.ts";
        const end = /\\/*$/, tick = /`/; await import(`./lazy.js`); require("./data.json");
        import "../../outside.js"; import "react";""",
    "js/lib/index.js": "import '../main.js'",
    "js/typed.ts": "import './helper.js'",
    "js/helper.ts": "",
    "js/data.json": "{}",
    "../outside.js": "",
    "tool/main.py": "from . import here, gone, NAME\nfrom .absent import x\nimport os",
    "tool/__init__.py": "NAME = 1",
    "tool/here.py": "",
}
REFERENCES = Path(__file__).parents[2] / "plugins/skfiy/skills/native-verification/references"


def test_missing_relative_modules_are_found(skfiy, tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    answer = skfiy("verify check-inputs app index.html")
    assert (answer.exit_code, answer["problems"]) == (
        1,
        [
            "a.css: b.css is missing",
            "index.html: ./inline.js is missing",
            "js/main.js: ../../outside.js is outside the root",
            "js/main.js: ./lazy.js is missing",
        ],
    )
    assert skfiy("verify check-inputs app app/tool/main.py")["problems"] == [
        "tool/main.py: . gone is missing",
        "tool/main.py: .absent is missing",
    ]
    assert skfiy("verify check-inputs app js/typed.ts").exit_code == 0
    assert skfiy("verify check-inputs app ../outside.js").status == "no_file"
    assert skfiy("verify check-inputs app js/data.json").status == "bad_path"


def test_a_route_that_no_scenario_covers_stays_unbound(skfiy, tmp_path):
    shutil.copytree(REFERENCES, tmp_path, dirs_exist_ok=True)
    routes = skfiy("verify features features.toml")["routes"]
    assert [(each["state"], each["scenarios"]) for each in routes] == [
        ("bound", ["meter-idle"]),
        ("unbound", []),
    ]

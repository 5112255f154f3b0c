"""The examples run as they are written, but for the address of the app."""

import sys
import tomllib

import msgspec
import pytest

from skfiy.policy.file import parse_policy
from skfiy.verify.config import HostsFile
from tests.docs.manual import CHECKOUT, examples
from tests.docs.reader import assert_shown, follow, shell_of
from tests.support.projects import run_pytest

PROFILE = """<input aria-label=Email oninput="echo.textContent = value"><p id=echo></p>
<button onclick="fetch('/api/profile').then(() => o.append('Saved'))">Save</button>
<button>Delete account</button><input aria-label=Title><input aria-label=Password type=password>
<button onclick="o.append('Published')">Publish</button><p id=o>"""


@pytest.fixture
def shell(skfiy, site):
    site.pages |= {"/": PROFILE, "/api/profile": "ok"}
    yield shell_of(skfiy, site.url)
    skfiy("end --all")


def test_the_quick_start_and_the_readme(shell, site, tmp_path):
    [page] = examples("quickstart", "html")
    (tmp_path / "todo.html").write_text(page)
    follow("".join(examples("quickstart", "console")), shell)
    site.pages["/"] = page.replace('id="item"', 'id="item" value="Milk"')
    follow(*examples(CHECKOUT / "README.md", "console"), shell)


@pytest.mark.parametrize("page", ["concepts", "commands", "web"])
def test_an_opening_example_saves_the_profile(shell, site, page):
    done = shell(examples(page, "sh")[0])
    assert (done.returncode, len(site.asked("/api/profile"))) == (0, 1), done.stdout


def test_the_examples_of_statuses_and_gates(shell, site):
    site.pages["/"] += """<button onclick="o.append('Deleted')">Delete all</button>"""
    shell("skfiy begin localhost:3000")
    steps = "".join(examples("judge", "sh") + examples("safety", "sh")).splitlines()
    statuses = [shell(step).stdout.split()[0] for step in steps]
    assert statuses == ["OBSERVED", "OBSERVED", "GATE_REQUIRED", "OBSERVED"]


def test_files_and_the_agent(shell, tmp_path):
    (downloads := tmp_path / "Downloads").mkdir()
    for name in ("cat.png", "tax 2026.pdf"):
        (downloads / name).touch()
    follow(*examples("files", "console"), shell)
    follow(*examples("pet", "console"), shell)
    for name in ("march.pdf", "april.pdf"):
        (downloads / name).touch()
    done = shell("import skfiy\n" + examples("files", "python")[0], sys.executable)
    assert (done.returncode, (downloads / "march.pdf").exists()) == (0, True), done.stdout
    (tmp_path / "file.yaml").write_text(
        examples("files", "yaml")[0].replace("downloads", "Downloads")
    )
    assert shell("skfiy run file.yaml").returncode == 0
    assert (downloads / "Tax/march.pdf").exists()


@pytest.mark.parametrize(
    ("page", "made", "text"),
    [
        ("terminal", "notes.md", "Buy tea"),
        pytest.param(
            "desktop",
            "note.txt",
            "Grüße, 你好",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Mousepad"),
        ),
    ],
)
def test_a_script_makes_its_file(shell, tmp_path, page, made, text):
    done = shell(examples(page, "sh")[0])
    assert done.returncode == 0, done.stdout
    assert text in (tmp_path / made).read_text()


def test_python_scenarios_and_batches(shell, site, tmp_path):
    first, goals, refusal, _ = examples("python", "python")
    opening = "import pytest\nurl = 'localhost:3000'"
    program = "\n".join([opening, first, goals, "run = skfiy.begin(url)", refusal])
    (tmp_path / "profile.yaml").write_text(
        examples("scenarios", "yaml")[0]
        .replace("launch: npm run dev\n", "")
        .replace("localhost:3000", site.url)
    )
    [batch] = examples("commands", "sh", "batch")
    batches = f"skfiy begin localhost:3000 --goal g1=Save\n{batch}"
    for done in (shell(program, sys.executable), shell("skfiy run profile.yaml"), shell(batches)):
        assert done.returncode == 0, done.stdout
    assert len(site.asked("/api/profile")) == 4


def test_failures_in_python_and_pytest(shell, skfiy, site, tmp_path):
    (tmp_path / "test_profile.py").write_text(
        examples("python", "python", "pytest")[0].replace("localhost:3000", site.url)
    )
    assert "1 passed" in run_pytest(skfiy)
    assert len(site.asked("/api/profile")) == 1

    site.pages["/"] = "<input aria-label=Email><button>Save</button><button>Export</button>"
    assert_shown(*examples("python", "text", "pytest"), run_pytest(skfiy))
    program = "import skfiy\nskfiy.begin('localhost:3000').click('Export')"
    assert_shown(examples("python", "text")[0], shell(program, sys.executable).stdout)


def test_the_tree_and_a_cover(page):
    tree, covered = examples("web", "text")
    run = page(
        "<h1>Order</h1><input type=date aria-label=Day value=2031-03-09>"
        "<button disabled>Save</button><table><tr><td>Nut<td>3</table>"
    )
    assert run.tree == tree.rstrip()
    run = page(
        "<button>Save</button><div role=dialog aria-label='Cookie settings' "
        "style='position:fixed;inset:0;background:white'><button>Close</button></div>"
    )
    assert_shown(covered, run.text("act click --name Save --timeout 0.1"))


def test_the_settings_files_are_valid(tmp_path):
    rules, words = (parse_policy(each, tmp_path) for each in examples("policy", "toml"))
    assert rules.rules["hosts"]
    assert words.words
    assert msgspec.convert(tomllib.loads(*examples("verify", "toml")), HostsFile).hosts["ci-1"].ci

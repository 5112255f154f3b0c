"""`apps`, `screenshot` and `ocr`, on real terminals."""

import contextlib
import shutil

import pytest
from PIL import Image

from skfiy.evidence.redaction import HIDDEN_LINE, OcrRedactor, Secrets
from tests.docs.manual import examples
from tests.docs.reader import shell_of
from tests.support.cli import Skfiy
from tests.support.desktop import private_desktop
from tests.support.processes import wait_until

PASSWORD = "Tr0ub4dor-horse"
RED, PAINT = (255, 0, 0), (128, 128, 128)


def terminal(text, *flags, program="xterm"):
    """Its title is set last, so that the title says the text is drawn."""
    script = r'printf "%s\n\033]2;%s\007" "$0" "Shows $0"; read _'
    look = ("-fa", "DejaVu Sans Mono", "-fs", "11")
    return [program, *look, *flags, "-e", "sh", "-c", script, text]


@pytest.fixture(scope="module")
def scene(shared_home, tmp_path_factory):
    """A dark terminal with a password in it, beside a red one that passes for a vault."""
    folder = tmp_path_factory.mktemp("scene")
    vault = shutil.copy(shutil.which("xterm"), folder / "keepassxc")
    notes = terminal(f"Total 42 key {PASSWORD}", "-geometry", "40x4+50+60", "-rv")
    place = ("-geometry", "30x4+600+300", "-bg", "red", "-class", "KeePassXC")
    with private_desktop() as desktop, contextlib.ExitStack() as apps:
        desktop.notes = apps.enter_context(desktop.app(*notes))
        apps.enter_context(desktop.app(*terminal("Bank pin", *place, program=vault)))
        skfiy = Skfiy(shared_home, folder, desktop.variables)
        wait_until(lambda: len((found := skfiy("apps"))["apps"]) == 2 and "Shows" in found)
        yield desktop


@pytest.fixture
def look(skfiy, scene):
    skfiy.env |= scene.variables
    return skfiy


def test_lists_apps_without_secrets_or_denied_titles(look, scene):
    answer = look("apps", env={"SKFIY_PASSWORD": PASSWORD})
    by_decision = {app["decision"]: app for app in answer["apps"]}
    notes, vault = by_decision["ask"], by_decision["deny"]
    assert notes["pid"] == scene.notes.pid
    assert notes["windows"][0]["title"] == "Shows Total 42 key [password]"
    assert vault["windows"][0]["title"] is None
    assert "Bank" not in answer


def test_the_screen_is_saved_with_denied_apps_painted_over(look, tmp_path):
    answer = look("screenshot")
    [file] = tmp_path.glob("screenshot-*.png")
    assert answer["path"] == str(file)
    assert file.stat().st_mode & 0o777 == 0o600
    with Image.open(file) as picture:
        assert picture.size == (1280, 800)
        assert picture.getpixel((700, 360)) == PAINT
        assert RED not in [color for _, color in picture.getcolors(10**6)]
    assert len(answer["covered"]) == 1


def test_reads_a_window_in_the_screens_units(look, scene):
    line = look("ocr", scene.notes.pid)["lines"][0]
    assert [word["text"] for word in line["words"]][:3] == ["Total", "42", "key"]
    x, y, width, _ = line["words"][0]["box"]
    assert 50 <= x < 60
    assert 60 <= y < 100
    assert 35 < width < 55


def test_a_secret_is_neither_read_out_nor_kept(look, scene, tmp_path):
    # As if OCR had misread two letters.
    env = {"SKFIY_PASSWORD": PASSWORD.replace("horse", "hcrsa")}
    line = look("ocr", scene.notes.pid, env=env)["lines"][0]
    assert (line["text"], line["words"]) == (HIDDEN_LINE, [])
    refused = look("screenshot", scene.notes.pid, env=env)
    assert (refused.exit_code, refused.status) == (3, "secret_on_screen")
    assert list(tmp_path.iterdir()) == []


def test_a_denied_app_is_not_looked_at(look):
    refused = look("screenshot keepassxc")
    assert (refused.exit_code, refused.status) == (3, "denied")


def test_no_file_is_overwritten(skfiy, tmp_path):
    (tmp_path / "mine.png").write_text("mine")
    assert skfiy("screenshot --out mine.png").exit_code == 2
    assert skfiy("screenshot --out policy.toml").exit_code == 2
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_after_the_manuals_example_it_looks_at_the_runs_private_desktop(look, tmp_path):
    done = shell_of(look)(*examples("desktop", "sh", "Looking at the desktop"))
    try:
        assert (done.returncode, "Shows Total" in done.stdout) == (0, True), done.stdout
        assert [app["name"].lower() for app in look("apps")["apps"]] == ["mousepad"]
        assert look("screenshot mousepad --out shot.png")["scale"] == 1
    finally:
        look("end")
    assert (tmp_path / "shot.png").exists()


@pytest.mark.parametrize(
    ("read", "shown"),
    [
        (f"key {PASSWORD} ok", "key [password] ok"),
        ("key TrOub4dor horse ok", HIDDEN_LINE),
        ("Troubadar-horse", HIDDEN_LINE),
        ("Trouble with the horses", "Trouble with the horses"),
        ("Signed in as administrators", "Signed in as administrators"),
    ],
)
def test_a_misread_secret_is_hidden(read, shown):
    secrets = Secrets()
    secrets.add(PASSWORD, "password")
    secrets.add("administrator", "username", whole_word=True)
    assert OcrRedactor([secrets]).hide(read) == shown

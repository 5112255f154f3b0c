import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from skfiy.companion.skins.models import STATES
from skfiy.companion.skins.store import BUNDLED_FOLDER
from tests.docs.manual import examples
from tests.support.cli import Skfiy, temporary_home

BLACK_CAT = BUNDLED_FOLDER / "skfiy-black-cat"
SVG = """<svg xmlns="http://www.w3.org/2000/svg" width="200" height="200">
<rect x="20" y="30" width="100" height="50" fill="red"/></svg>"""


@pytest.fixture(scope="module")
def home():
    with temporary_home() as home:
        yield home


@pytest.fixture
def skfiy(home, tmp_path):
    shutil.rmtree(home / "skins", ignore_errors=True)
    return Skfiy(home, tmp_path)


def figure(background, left=20):
    """A red block of 100 by 50, with a white eye."""
    image = Image.new("RGBA", (200, 200), background)
    ImageDraw.Draw(image).rectangle((left, 30, left + 99, 79), "red")
    ImageDraw.Draw(image).rectangle((left + 40, 45, left + 59, 64), "white")
    return image


def add(skfiy, source, slug="mine"):
    flags = (
        "--source",
        source,
        f"--slug={slug}",
        "--display-name",
        "小猫",
        "--license-source",
        "Mine",
    )
    return skfiy("skin", "import", *flags)


def own_copy(folder, **changes):
    """Writes the manual's example manifest beside a copy of the black cat's atlas."""
    shutil.copytree(BLACK_CAT, folder)
    manifest, path = json.loads(*examples("pet", "json")), folder / "skin.pet.json"
    path.write_text(json.dumps(manifest | {"slug": folder.name} | changes))
    return path


def test_the_bundled_skins_move_in_every_state(skfiy):
    listed = skfiy("skin list")
    assert [skin["slug"] for skin in listed["skins"]] == ["skfiy-black-cat", "skfiy-ginger-cat"]
    assert listed["current"] == listed["skins"][0]
    for skin in listed["skins"]:
        atlas = Image.open(skin["image"]).convert("RGBA")
        for state in map(skin["manifest"]["states"].get, STATES):
            top = state["row"] * 208
            cells = [
                atlas.crop((x * 192, top, x * 192 + 192, top + 208)) for x in range(state["frames"])
            ]
            assert all(cell.getbbox() for cell in cells)
            assert len({cell.tobytes() for cell in cells}) > 2


@pytest.mark.parametrize("name", ["clear.png", "flat.png", "flat.webp", "小 猫.JPG", "drawn.svg"])
def test_a_picture_is_trimmed_padded_and_aligned_to_the_bottom(skfiy, tmp_path, name):
    if name.endswith(".svg"):
        (tmp_path / name).write_text(SVG)
    else:
        picture = figure((0, 0, 0, 0)) if "clear" in name else figure("white").convert("RGB")
        picture.save(tmp_path / name, quality=95)
    skin = add(skfiy, name)
    assert skin["path"] == str(skfiy.home / "skins/mine/skin.pet.json")
    manifest = json.loads(Path(skin["path"]).read_text())
    assert (manifest["redistribution"], manifest["displayName"]) == ("local-only", "小猫")
    width, height = manifest["layout"]["hitboxWidth"], manifest["layout"]["hitboxHeight"]
    assert (width, height) == pytest.approx((100, 50), abs=3)
    frame = Image.open(skin["image"]).convert("RGBA")
    assert frame.size == pytest.approx((width * 1.14, height * 1.14), abs=1.01)
    left, _, right, bottom = frame.getbbox()
    assert (left, bottom) == pytest.approx((frame.width - right, frame.height), abs=1)
    assert frame.getpixel((frame.width // 2, frame.height - 25))[3] == 255


@pytest.mark.parametrize("name", ["walk.gif", "walk.webp", "walk.png"])
def test_an_animation_keeps_its_frames_and_their_union(skfiy, tmp_path, name):
    first, *rest = (figure("white", left).convert("RGB") for left in (20, 40, 60))
    first.save(
        tmp_path / name, save_all=True, append_images=rest, duration=[100, 200, 100], lossless=True
    )
    manifest = add(skfiy, name)["manifest"]
    assert manifest["states"]["idle"] == {"row": 0, "frames": 4, "frameMs": 100}
    assert manifest["layout"]["hitboxWidth"] == 140


def test_an_atlas_is_recognised(skfiy):
    states = add(skfiy, BLACK_CAT / "atlas.png")["manifest"]["states"]
    drawn = json.loads((BLACK_CAT / "skin.pet.json").read_text())["states"]
    for name in STATES:
        assert (states[name]["row"], states[name]["frames"]) == (
            drawn[name]["row"],
            drawn[name]["frames"],
        )


def test_what_is_refused_leaves_the_old_skin(skfiy, tmp_path):
    figure("white").save(good := tmp_path / "good.png")
    (tmp_path / "cut.png").write_bytes(good.read_bytes()[:300])
    (tmp_path / "words.gif").write_text("No picture")
    (tmp_path / "broken.svg").write_text("<svg")
    Image.new("1", (20_000, 20_000)).save(tmp_path / "huge.png")
    Image.new("RGB", (50, 50), "white").save(tmp_path / "blank.png")
    folder = Path(add(skfiy, good)["path"]).parent
    before = {file: file.read_bytes() for file in folder.iterdir()}
    for name in ("cut.png", "words.gif", "broken.svg", "huge.png", "blank.png"):
        assert add(skfiy, name).status == "bad_image"
    assert add(skfiy, "missing.png").status == "no_file"
    for slug in ("../up", "My Cat", "-a", "a\n", "x" * 65, "skfiy-black-cat"):
        assert add(skfiy, good, slug).status == "bad_slug"
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
    assert list(folder.parent.iterdir()) == [folder]


def test_the_local_skin_wins_until_another_is_chosen(skfiy):
    own_copy(skfiy.home / "skins/luoxiaohei-local")
    assert skfiy("skin list")["current"]["slug"] == "luoxiaohei-local"
    skfiy("skin use skfiy-ginger-cat")
    assert skfiy("skin use skfiy-ginger").status == "unknown_skin"
    assert skfiy("skin list")["current"]["slug"] == "skfiy-ginger-cat"


def test_a_manifest_is_used_by_its_path_and_its_loss_is_explained(skfiy, tmp_path):
    shutil.copy(BLACK_CAT / "atlas.png", atlas := tmp_path / "my atlas.png")
    path = own_copy(tmp_path / "far", asset=atlas.as_uri(), frameWidth=192.0, version="1")
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert skfiy("skin", "use", path).exit_code == 0
    assert skfiy("skin list")["current"]["image"] == str(atlas)
    atlas.unlink()
    listed = skfiy("skin list")
    assert listed["current"]["slug"] == "skfiy-black-cat"
    assert "my atlas.png" in listed["notice"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"states": {}}, "lacks the states idle"),
        ({"frameWidth": 100}, "1536x1872"),
        ({"frameWidth": "wide"}, "frameWidth"),
        ({"rows": 2}, "outside"),
        ({"asset": "https://example.test/cat.png"}, "file://"),
        ({"version": 2}, "newer skfiy"),
    ],
)
def test_check_says_what_is_wrong(skfiy, tmp_path, changes, words):
    path = own_copy(tmp_path / "odd", **changes)
    checked = skfiy("skin", "check", path)
    assert (checked.exit_code, words in checked["problem"]) == (1, True)
    assert skfiy("skin", "use", path).status == "bad_skin"

import json
import shutil
from pathlib import Path

import pytest

import skfiy
from tools.check_install import LICENCE_TEXTS
from tools.standalone.licences import gather_licences

CHECKOUT = Path(__file__).parents[2]
NOTICE = (CHECKOUT / "NOTICE").read_text()


@pytest.mark.parametrize(("name", "licence"), LICENCE_TEXTS.items())
def test_bundled_material_has_its_licence_beside_it_and_is_in_the_notice(name, licence):
    [bundled] = Path(skfiy.__file__).parent.rglob(name)
    assert "Permission is hereby granted" in bundled.with_name(licence).read_text()
    assert (name in NOTICE, licence in NOTICE) == (True, True)


def test_the_notice_names_every_library_that_the_page_scripts_can_bundle():
    dependencies = json.loads((CHECKOUT / "page/package.json").read_text())["dependencies"]
    # esbuild makes the bundles, and is not part of them.
    assert [name for name in dependencies if name not in NOTICE] == ["esbuild"]


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="The texts are Debian's")
def test_a_library_brings_its_notice_or_is_named(tmp_path):
    # Debian 12 lists one under /lib, and the other under /usr/lib.
    known = [next(Path("/usr/lib").glob(f"*/{name}")) for name in ("libz.so.1", "libssl.so.3")]
    (stranger := tmp_path / "libstranger.so").touch()
    folder = tmp_path / "licences"
    assert gather_licences([*known, stranger], folder) == [stranger.name]
    texts = {path.name: path.read_text() for path in folder.iterdir()}
    assert "zlib" in texts["libz.so.1.txt"]
    assert "Apache License" in texts["Apache-2.0"]
    assert "LESSER" in texts["LGPL-3"]


@pytest.mark.skipif(not [*Path("/usr/share/doc").glob("libicu[0-9]*")], reason="No Debian ICU")
def test_the_icu_in_qts_wheel_gets_its_text(tmp_path):
    assert gather_licences([tmp_path / "libicuuc.so.73"], tmp_path / "licences") == []
    assert "Unicode, Inc." in (tmp_path / "licences/libicuuc.so.73.txt").read_text()

import shutil
from pathlib import Path

import pytest

from tools.standalone.licences import gather_licences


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

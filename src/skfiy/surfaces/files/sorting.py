"""The folder in which `organize` puts a file, and the files that it leaves."""

import re
import time
from collections.abc import Callable, Iterable
from pathlib import PurePath

from skfiy.surfaces.files.root import Item

OTHER = "Other"
_EXTENSIONS = {
    "Archives": "7z bz2 gz rar tar tgz xz zip zst",
    "Audio": "aac aif aiff flac m4a mp3 ogg opus wav",
    "Code": "c cpp css go h html ipynb java js json py rb rs sh sql swift toml ts xml yaml yml",
    "Documents": "csv doc docx epub key md numbers odp ods odt pages pdf ppt pptx rtf tsv txt "
    "xls xlsx",
    "Images": "avif bmp gif heic ico jpeg jpg png psd svg tif tiff webp",
    "Installers": "apk appimage deb dmg exe iso msi pkg rpm",
    "Video": "avi m4v mkv mov mp4 mpeg mpg webm",
}
_TYPES = {each: folder for folder, known in _EXTENSIONS.items() for each in known.split()}
# What browsers, download managers, torrent clients and yt-dlp add to a name until it is whole.
_UNFINISHED = re.compile(
    r"(.+)\.(crdownload|crswap|opdownload|download|part(-frag\d+)?|partial|filepart|fdmdownload"
    r"|aria2|ytdl|!qb|!ut|tmp)",
    re.IGNORECASE | re.DOTALL,
)


def unfinished_downloads(names: Iterable[str]) -> set[str]:
    """With their final names, under which aria2 writes and Firefox holds a place."""
    found = set()
    for match in filter(None, map(_UNFINISHED.fullmatch, names)):
        # Firefox writes a.tar.gz as a.Xy3_k9Qw.tar.gz.part.
        found |= {match[0], match[1], re.sub(r"^([^.]*)\.[\w-]{8}(?=\.|$)", r"\1", match[1])}
    return found


def _extension(path: PurePath) -> str:
    extension = path.suffix[1:].lower()
    return extension if extension.isalnum() and len(extension) <= 10 else ""


RULES: dict[str, Callable[[PurePath, Item], str]] = {
    "type": lambda path, _: _TYPES.get(_extension(path), OTHER),
    "extension": lambda path, _: _extension(path) or OTHER,
    "month": lambda _, item: time.strftime("%Y-%m", time.localtime(item.modified_ns // 10**9)),
}

"""`pet.json` in the home: what the pet remembers."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from PySide6.QtCore import QSaveFile

from skfiy.model.data import Data

VERSION = 1
Pixel = Annotated[int, msgspec.Meta(gt=-(2**20), lt=2**20)]


class Habits(Data):
    version: int = VERSION
    place: tuple[Pixel, Pixel] | None = None
    """The middle of its lower edge, which is the same in any skin."""
    quiet: bool = False

    @classmethod
    def read(cls, file: Path) -> "Habits":
        with suppress(OSError, ValueError):
            return msgspec.json.decode(file.read_bytes(), type=cls)
        return cls()

    def write(self, file: Path) -> None:
        draft = QSaveFile(str(file))
        # A later skfiy's file may hold more than this one knows.
        if self.version <= VERSION and draft.open(QSaveFile.OpenModeFlag.WriteOnly):
            draft.write(msgspec.json.encode(self))
            draft.commit()

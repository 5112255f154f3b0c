"""An answer or an error, in the forms that fronts hand out."""

import json
import re
from dataclasses import dataclass

import msgspec

from skfiy.core.text import text_of
from skfiy.model.data import SCHEMA_VERSION
from skfiy.model.errors import SkfiyError

# JSON lets these stand, but a terminal obeys them.
_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Reply:
    answer: object

    @property
    def failed(self) -> bool:
        return isinstance(self.answer, SkfiyError)

    @property
    def exit_code(self) -> int:
        return getattr(self.answer, "exit_code", 0)

    def text(self) -> str:
        return text_of(self.answer)

    def json(self) -> str:
        if isinstance(error := self.answer, SkfiyError):
            fields = {"error": {"code": error.code, "message": error.message, "fix": error.fix}}
        else:
            fields = msgspec.to_builtins(self.answer)
        whole = {"schemaVersion": SCHEMA_VERSION, **fields}
        text = json.dumps(whole, ensure_ascii=False, separators=(",", ":"))
        return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)

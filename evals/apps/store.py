"""Notebook's stored state. The grader reads this file instead of trusting the screen."""

import json
import time
from pathlib import Path

FILE = Path("eval-state.json")


class Store(dict[str, object]):
    def __init__(self) -> None:
        super().__init__(owner="", reminders=False, sorted=False, notes=3, opened=False)
        self.put(startedAt=time.time())

    def put(self, **values: object) -> None:
        self.update(values)
        draft = FILE.with_suffix(".part")
        draft.write_text(json.dumps(self), encoding="utf-8")
        draft.replace(FILE)

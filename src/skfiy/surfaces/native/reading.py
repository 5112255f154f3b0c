"""Text for windows that have no tree, read from their pixels."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from hashlib import blake2b
from itertools import pairwise

from PIL import Image

from skfiy.model.desktop import OcrLine
from skfiy.model.elements import Box
from skfiy.surfaces.native.backend import AccessibilityNode
from skfiy.surfaces.native.ocr import line_of, read_text
from skfiy.surfaces.native.pixels import Film
from skfiy.surfaces.native.snapshot import AppSnapshot, UiElement

KEPT = 8
GAP = 2.0
"""Words that are so many times their height apart belong to different things."""


class Reader:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._readings: dict[bytes, asyncio.Task[list[OcrLine]]] = {}

    async def phrases(self, image: Image.Image) -> list[OcrLine]:
        """The same pixels are read once, also when a caller gives up waiting."""
        digest = blake2b(image.tobytes()).digest()
        if not (reading := self._readings.pop(digest, None)):
            reading = asyncio.create_task(read_text(image, self._env))
        self._readings[digest] = reading
        if len(self._readings) > KEPT:
            del self._readings[next(iter(self._readings))]
        return [phrase for line in await asyncio.shield(reading) for phrase in _split(line)]

    async def add_words(self, scene: AppSnapshot, film: Film) -> AppSnapshot:
        roots = []
        for root in scene.roots:
            if root in scene.bare and root.window and (take := film.get(root.window.id)):
                root = UiElement(root.node, None, root.window, root.id)
                root.children = [_thing(p, root) for p in await self.phrases(take.image)]
            roots.append(root)
        return replace(scene, roots=roots)

    async def close(self) -> None:
        for reading in self._readings.values():
            reading.cancel()
        await asyncio.gather(*self._readings.values(), return_exceptions=True)


def _split(line: OcrLine) -> list[OcrLine]:
    phrases = [line.words[:1]]
    for word, following in pairwise(line.words):
        if following.box.x - word.box.x - word.box.width > GAP * line.box.height:
            phrases.append([])
        phrases[-1].append(following)
    return [line_of(words) for words in phrases if words]


def _thing(phrase: OcrLine, root: UiElement) -> UiElement:
    assert root.window
    origin = root.window.box

    def node(text: str, box: Box, depth: int) -> AccessibilityNode:
        placed = box._replace(x=origin.x + box.x, y=origin.y + box.y)
        return AccessibilityNode("", depth, "text", text, box=placed)

    # It is the same for as long as it says the same in the same place.
    id = -abs(hash((root.id, phrase.text, phrase.box.x // 8, phrase.box.y // 8)))
    thing = UiElement(node(phrase.text, phrase.box, 1), root, root.window, id)
    thing.words = [node(word.text, word.box, 2) for word in phrase.words]
    return thing

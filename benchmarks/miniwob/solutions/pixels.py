"""Tasks that are solved from a screenshot, with clicks at its pixels."""

import colorsys
from collections.abc import Callable
from math import dist
from statistics import fmean

from PIL import Image, ImageColor

from benchmarks.miniwob.page import Page, solves

Pixel = tuple[int, int]
Colour = tuple[int, ...]
WIDTH, TOP, BOTTOM = 160, 52, 210
"""Where a task's area lies, below its instruction."""


def spots(image: Image.Image, suits: Callable[[Colour], bool], least: int) -> list[Pixel]:
    """Return the centre of each large enough patch of pixels with matching colours."""
    area = ((x, y) for x in range(WIDTH) for y in range(TOP, BOTTOM))
    left = {pixel for pixel in area if suits(_colour(image, pixel))}
    middles = []
    while left:
        patch = [left.pop()]
        for x, y in patch:
            near = left & {(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)}
            left -= near
            patch += near
        if len(patch) >= least:
            xs, ys = zip(*patch, strict=True)
            middles.append((round(fmean(xs)), round(fmean(ys))))
    return sorted(middles)


def _colour(image: Image.Image, pixel: Pixel) -> Colour:
    colour = image.getpixel(pixel)
    assert isinstance(colour, tuple)
    return colour


@solves("click-shades")
def shades(page: Page) -> None:
    hue = ["red", "green", "blue"].index(page.match_instruction(r"shades of (\w+)")[0]) / 3

    def suits(colour: Colour) -> bool:
        own, _, _ = colorsys.rgb_to_hsv(*colour)
        return max(colour) - min(colour) > 8 and abs((own - hue + 0.5) % 1 - 0.5) < 0.12

    for spot in spots(page.picture(), suits, 60):
        page.run.click(spot)
    page.submit()


@solves("grid-coordinate")
def grid(page: Page) -> None:
    x, y = map(int, page.match_instruction(r"\((.*),(.*)\)"))
    blue = ImageColor.getrgb("blue")
    dots = spots(page.picture(), lambda colour: dist(colour, blue) < 150, 8)
    xs, ys = zip(*dots, strict=True)
    across, down = (x + 2) / 4, (2 - y) / 4
    page.run.click((min(xs) + across * (max(xs) - min(xs)), min(ys) + down * (max(ys) - min(ys))))

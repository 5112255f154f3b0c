"""Boxes and points."""

from skfiy.model.elements import Box, Point


def centre(box: Box) -> Point:
    return Point(box.x + box.width / 2, box.y + box.height / 2)


def points_between(start: Point, end: Point, steps: int) -> list[Point]:
    """Evenly along the straight line, with both of its ends."""
    across, down = end.x - start.x, end.y - start.y
    return [
        Point(start.x + across * n / steps, start.y + down * n / steps) for n in range(steps + 1)
    ]


def contains(box: Box, point: Point) -> bool:
    return box.x <= point.x < box.x + box.width and box.y <= point.y < box.y + box.height


def overlap(one: Box, other: Box) -> Box | None:
    left, top = max(one.x, other.x), max(one.y, other.y)
    right = min(one.x + one.width, other.x + other.width)
    bottom = min(one.y + one.height, other.y + other.height)
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def overlap_ratio(one: Box, other: Box) -> float:
    """1 for the same box, 0 for two that do not touch."""
    shared = part.width * part.height if (part := overlap(one, other)) else 0
    return shared and shared / (one.width * one.height + other.width * other.height - shared)


def is_level_with(one: Box, other: Box) -> bool:
    """Whether they are on the same line."""
    return abs(centre(one).y - centre(other).y) < min(one.height, other.height) / 2

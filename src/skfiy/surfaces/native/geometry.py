"""Arithmetic on boxes and points."""

from skfiy.model.elements import Box, Point


def centre(box: Box) -> Point:
    return Point(box.x + box.width / 2, box.y + box.height / 2)


def area(box: Box | None) -> float:
    return box.width * box.height if box else 0


def points_between(start: Point, end: Point, steps: int) -> list[Point]:
    """Returns evenly spaced points on a straight line, including both of its ends."""
    dx, dy = end.x - start.x, end.y - start.y
    return [Point(start.x + dx * n / steps, start.y + dy * n / steps) for n in range(steps + 1)]


def contains(box: Box, point: Point) -> bool:
    return box.x <= point.x < box.x + box.width and box.y <= point.y < box.y + box.height


def overlap(one: Box, other: Box) -> Box | None:
    left, top = max(one.x, other.x), max(one.y, other.y)
    right = min(one.x + one.width, other.x + other.width)
    bottom = min(one.y + one.height, other.y + other.height)
    return Box(left, top, right - left, bottom - top) if right > left and bottom > top else None


def overlap_ratio(one: Box, other: Box) -> float:
    """Returns the intersection over the union: 1 for equal boxes, and 0 for disjoint ones."""
    shared = area(overlap(one, other))
    return shared / (area(one) + area(other) - shared) if shared else 0


def is_on_same_line(one: Box, other: Box) -> bool:
    return abs(centre(one).y - centre(other).y) < min(one.height, other.height) / 2

"""Whether a view was really drawing. A page that has stopped costs little, and proves nothing."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from skfiy.verify.attempts import Budget
from skfiy.verify.measurements import Frames

STALL_SECONDS = 2
MIN_ADVANCES = 2


def stalls(
    frames: Sequence[Frames],
    views: Mapping[str, int],
    budget: Budget,
    start: float,
    end: float,
) -> Iterator[str]:
    """Of the views' frames, every region that they report, and those that the budget names."""
    within = [f for f in frames if start <= f.at <= end and views.get(f.view) == f.generation]
    if not views:
        yield "no view was open"
    for view in views:
        own = [each for each in within if each.view == view]
        if not _advances([(each.at, each.frames) for each in own], start, end):
            yield f"the frames of view {view} did not keep advancing"
        for region in dict.fromkeys(name for each in own for name in each.regions):
            counts = [(each.at, each.regions[region]) for each in own if region in each.regions]
            if not _advances(counts, start, end):
                yield f"region {region} of view {view} did not keep moving"
    if not (budget.static or budget.regions or any(each.regions for each in within)):
        yield "no data-skfiy-region shows that the page moves, and the budget does not say static"
    for region in budget.regions:
        if not any(region in each.regions for each in within):
            yield f"region {region} was never reported"


def _advances(counts: Sequence[tuple[float, int]], start: float, end: float) -> bool:
    moments = [at for (_, before), (at, count) in pairwise(counts) if count > before]
    longest = max(later - earlier for earlier, later in pairwise([start, *moments, end]))
    return len(moments) >= MIN_ADVANCES and longest <= STALL_SECONDS

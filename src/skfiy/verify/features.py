"""`verify features`: which of an app's routes some scenario covers."""

from pathlib import Path
from typing import Literal

from skfiy.model.errors import BadInput, suggest
from skfiy.verify.attempts import Setting
from skfiy.verify.booking.models import Label
from skfiy.verify.models import FeatureMap, Route
from skfiy.verify.plan import Plan
from skfiy.verify.settings import read_settings


class _Map(Setting, kw_only=True):
    version: Literal[1]
    configs: list[str]
    routes: dict[Label, str]
    """Each with what a person does there."""


def feature_map(path: Path) -> FeatureMap:
    """The map cannot bind a route. Only a run config that names it does."""
    given = read_settings(path, _Map)
    covering: dict[str, list[str]] = {name: [] for name in given.routes}
    for plan in (Plan.read(path.parent / each) for each in given.configs):
        for name in plan.config.routes:
            if name not in covering:
                message = f"{plan.path} covers the route {name}, which {path.name} does not have."
                raise BadInput("bad_config", message, suggest(name, covering))
            covering[name].append(plan.config.scenario)
    return FeatureMap([Route(n, "bound" if by else "unbound", by) for n, by in covering.items()])

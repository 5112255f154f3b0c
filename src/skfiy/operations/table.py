"""Every operation, once. Handlers import on use, to keep the daemon and the fronts small."""

from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, suggest
from skfiy.operations import (
    chrome,
    desktop,
    policy,
    records,
    runs,
    testing,
    upkeep,
    verification,
    views,
    workspace,
)
from skfiy.operations.arguments import read_command
from skfiy.operations.operation import Service

TOPICS = (
    runs.topic,
    workspace.topic,
    desktop.topic,
    chrome.topic,
    testing.topic,
    records.topic,
    policy.topic,
    views.topic,
    verification.topic,
    upkeep.topic,
)
OPERATIONS = {operation.name: operation for topic in TOPICS for operation in topic.operations}


async def call(name: str, arguments: bytes, service: Service, caller: Caller) -> object:
    """Performs an operation whose arguments are a JSON object with camelCase keys."""
    if name not in OPERATIONS or OPERATIONS[name].is_local:
        raise BadInput("usage", f"There is no operation {name!r}.", suggest(name, OPERATIONS))
    operation = OPERATIONS[name]
    return await operation.handler(read_command(operation, arguments), service, caller)

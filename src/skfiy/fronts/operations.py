"""The table of all operations. Handlers import their modules lazily, to keep start-up fast."""

from skfiy.companion import commands as companion
from skfiy.core import commands
from skfiy.core.operation import Service, read_command
from skfiy.health import commands as health
from skfiy.model.caller import Caller
from skfiy.model.errors import BadInput, suggest
from skfiy.surfaces.chrome import commands as chrome
from skfiy.surfaces.files import commands as files
from skfiy.surfaces.native import commands as native
from skfiy.surfaces.terminal import commands as terminal
from skfiy.testing import commands as testing
from skfiy.verify import commands as verify

TOPICS = (
    commands.runs_topic,
    terminal.topic,
    files.topic,
    native.topic,
    chrome.topic,
    testing.topic,
    commands.stored_runs_topic,
    commands.policy_topic,
    companion.topic,
    verify.topic,
    health.topic,
)
OPERATIONS = {operation.name: operation for topic in TOPICS for operation in topic.operations}


async def call(name: str, arguments: bytes, service: Service, caller: Caller) -> object:
    """Performs an operation whose arguments are a JSON object with camelCase keys."""
    if name not in OPERATIONS or OPERATIONS[name].is_local:
        raise BadInput("usage", f"There is no operation {name!r}.", suggest(name, OPERATIONS))
    operation = OPERATIONS[name]
    return await operation.handler(read_command(operation, arguments), service, caller)

"""Commands in a terminal, tmux sessions, and files. None needs a run to be begun."""

from skfiy.model.caller import Caller
from skfiy.model.files import ChangeFiles, DryRun, FileList, FilesChanged, ListFiles
from skfiy.model.supervision import Supervise, Supervised
from skfiy.model.terminal import Ran, RunCommand
from skfiy.operations.operation import Service, Topic

topic = Topic("Terminals and files")


@topic.operation(
    "terminal run",
    "Run a command in a real terminal",
    positional=("command",),
    destructive=True,
    tool=True,
    advice="Needs no run; in a terminal run the shell keeps its state. If it waits for input, "
    "use act type or press; if it still runs, check with expect exit.",
)
async def run_command(command: RunCommand, service: Service, caller: Caller) -> Ran:
    from skfiy.flows.terminal import run_command

    return await run_command(command, service.runs, caller)


@topic.operation(
    "supervise",
    "Tell how each pane of a tmux session is doing",
    positional=("session",),
    read_only=True,
    tool=True,
    advice="A watch returns at the first change.",
)
async def supervise(command: Supervise, _service: Service, caller: Caller) -> Supervised:
    from skfiy.flows.supervision.supervisor import supervise

    return await supervise(command, caller)


@topic.operation(
    "files list",
    "List a folder, and what can be undone",
    positional=("path",),
    read_only=True,
    tool=True,
)
async def list_files(command: ListFiles, service: Service, caller: Caller) -> FileList:
    from skfiy.flows.files import list_files

    return await list_files(command, service.runs.home, caller)


@topic.operation(
    "files",
    "Change files inside a root, or undo a change",
    positional=("action", "paths"),
    destructive=True,  # It trashes, and a trash can be emptied.
    tool=True,
    advice="Needs no run. Gated, and verified on disk. Never overwrites.",
)
async def files(command: ChangeFiles, service: Service, caller: Caller) -> FilesChanged | DryRun:
    from skfiy.flows.files import change

    return await change(command, service.runs, caller)

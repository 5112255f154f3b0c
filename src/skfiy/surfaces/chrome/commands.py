"""The commands that set up the bridge to the user's own Chrome, and tell how it is."""

from skfiy.core.operation import Service, Topic
from skfiy.model.caller import Caller
from skfiy.model.commands import NoArguments
from skfiy.model.errors import Refused
from skfiy.surfaces.chrome.models import (
    ChromeStatus,
    ExtensionInfo,
    HostChanged,
    InstallHost,
    ReloadExtension,
    ShowChrome,
    UninstallHost,
)

topic = Topic("Your own Chrome")


@topic.operation(
    "chrome status",
    "Tell whether your own Chrome is connected, and its active tab is ready",
    read_only=True,
)
async def status(command: ShowChrome, service: Service, caller: Caller) -> ChromeStatus:
    from skfiy.surfaces.chrome.status import probe_status

    return await probe_status(service.runs.home, caller, command.extension_id)


@topic.operation(
    "chrome extension-info", "Tell where the extension is, and how to load it", read_only=True
)
async def extension_info(
    _command: NoArguments, _service: Service, _caller: Caller
) -> ExtensionInfo:
    from skfiy.surfaces.chrome.extension import describe_extension

    return describe_extension()


@topic.operation("chrome install-host", "Let the extension reach skfiy")
async def install_host(command: InstallHost, service: Service, caller: Caller) -> HostChanged:
    from skfiy.surfaces.chrome import registration

    return registration.install(command, service.runs.home, caller)


@topic.operation("chrome uninstall-host", "Undo install-host")
async def uninstall_host(command: UninstallHost, service: Service, caller: Caller) -> HostChanged:
    from skfiy.surfaces.chrome import registration

    return registration.uninstall(command, service.runs.home, caller)


@topic.operation(
    "chrome reload-extension", "Restart the extension from its files, and wait until it is back"
)
async def reload(command: ReloadExtension, service: Service, caller: Caller) -> ChromeStatus:
    from skfiy.surfaces.chrome.reloading import reload_extension
    from skfiy.surfaces.chrome.status import chrome_status

    runs = service.runs
    if ids := [id for id, run in runs.open_to(caller).items() if run.began.surface == "chrome"]:
        message = f"A reload would cut off the runs that are open in Chrome: {', '.join(ids)}."
        raise Refused("chrome_in_use", message, "End them first.")
    await reload_extension(command, runs.home)
    return chrome_status(runs.home, caller)

"""The commands that set up the bridge to the user's own Chrome, and their answers."""

import shlex
from typing import Annotated, Literal

from msgspec import Meta, field

from skfiy.core.operation import Service, Topic
from skfiy.model.answers import Readiness
from skfiy.model.caller import Caller
from skfiy.model.commands import Command, NoArguments, ShortText, about
from skfiy.model.data import Data
from skfiy.model.elements import quote
from skfiy.model.errors import Refused
from skfiy.model.policies import Decision

BrowserName = Literal["chrome", "chrome-for-testing", "chromium", "edge"]
ControlState = Literal[
    "ready",
    "blocked_by_host_policy",
    "blocked_by_chrome_host_permission",
    "unavailable",
    "not_probed",
]
ManifestState = Literal["installed", "mismatched", "missing", "invalid"]
ExtensionIds = Annotated[
    tuple[ShortText, ...], about("An extension that may start the host; default skfiy's own")
]


class ShowChrome(Command, kw_only=True):
    extension_id: ExtensionIds = ()


class UninstallHost(Command, kw_only=True):
    browser: Annotated[BrowserName | None, about("Default each one that has been used")] = None
    user_data_dir: Annotated[ShortText | None, about("For a browser started with that flag")] = None


class InstallHost(UninstallHost, kw_only=True):
    extension_id: ExtensionIds = ()


class ReloadExtension(Command, kw_only=True):
    extension_id: Annotated[ShortText | None, about("Default the one that is connected")] = None
    target_tab_id: Annotated[
        Annotated[int, Meta(ge=0, lt=2**31)] | None,
        about("The tab to describe afterwards; default the active one"),
    ] = None


class PageSafety(Data):
    """Whether the active tab shows a password or payment field."""

    state: Literal["clear", "sensitive", "not_probed"] = "not_probed"
    reasons: list[Literal["password", "payment"]] = []

    def __str__(self) -> str:
        return f"{self.state} ({', '.join(self.reasons)})" if self.reasons else self.state


class ActiveTab(Data):
    id: int
    origin: str
    """Only the origin, since a URL may contain a secret. Empty for the browser's own pages."""


class Capabilities(Data):
    """The kinds of action that would work in the active tab."""

    screenshot: bool = False
    click: bool = False
    fill: bool = False
    submit: bool = False
    scroll: bool = False


class PageControl(Data):
    """Whether a run could act in the active tab, as it was last probed."""

    state: ControlState = "not_probed"
    blocker: str | None = None
    reason: str = "The extension has not been asked."
    fix: str = ""
    active_tab: ActiveTab | None = None
    host_policy: Decision | None = None
    site_access: bool = False
    script_loaded: bool = False
    capabilities: Capabilities = field(default_factory=Capabilities)
    page_safety: PageSafety = field(default_factory=PageSafety)
    probed_at: str | None = None

    def __str__(self) -> str:
        tab = self.active_tab
        place = f" in tab {tab.id}" if tab else ""
        if tab and tab.origin:
            place += f" {quote(tab.origin)}"
        return f"{self.state}{place}. {self.reason} {self.fix}".rstrip()


class PolicySync(Data):
    """The user's host rules, as the extension last got them."""

    state: Literal["synced", "broken", "unsynced"] = "unsynced"
    allow: int = 0
    ask: int = 0
    block: int = 0


class ExtensionReport(Data):
    """What the extension last reported about itself."""

    version: str
    capabilities: list[str]
    file_access: bool
    policy: PolicySync
    last_message_type: str | None = None
    last_host_error: str | None = None


class HeartbeatFile(Data):
    """The content of `chrome-extension-connection.json`, which the native host keeps fresh."""

    schema_version: Literal[1]
    observed_at: float
    """When the file was written, in seconds since 1970."""
    connected: bool
    pid: int
    host_version: str
    launch_origin: str
    extension: ExtensionReport | None = None
    page_control: PageControl = field(default_factory=PageControl)


class Heartbeat(Data):
    """Whether the native host's heartbeat file shows a live connection."""

    path: str
    state: Literal["connected", "stale", "missing", "invalid"]
    age_seconds: float | None = None
    launch_origin: str | None = None
    pid: int | None = None
    """The native host's process id."""


class HostManifest(Data):
    """The state of one browser's native host manifest."""

    browser: str
    """The browser's name, or its user data folder."""
    path: str
    state: ManifestState
    installed_origins: list[str] = []
    missing_extension_ids: list[str] = []
    mismatches: list[str] = []


class NativeHost(Data):
    """The state of the best native host manifest, and the list of every browser's manifest."""

    name: str
    state: ManifestState
    expected_origins: list[str]
    installed_origins: list[str]
    missing_extension_ids: list[str]
    mismatches: list[str]
    manifests: list[HostManifest]

    def __str__(self) -> str:
        lines = [f"native host {self.state}, for {', '.join(self.expected_origins)}"]
        for each in self.manifests:
            lines.append(f"  {each.state}: {each.path}")
            if each.state == "mismatched":
                lines.append(f"    it allows {', '.join(map(quote, each.installed_origins))}")
                lines += [f"    it lacks {id}" for id in each.missing_extension_ids]
            lines += [f"    {mismatch}" for mismatch in each.mismatches]
        return "\n".join(lines)


class ChromeStatus(Data):
    readiness: Readiness
    """Whether the bridge is ready. `page_control` says whether the active tab can be used."""
    native_host: NativeHost
    heartbeat: Heartbeat
    extension: ExtensionReport | None
    page_control: PageControl
    page_safety: PageSafety

    def __str__(self) -> str:
        ready, beat = self.readiness, self.heartbeat
        age = "" if beat.age_seconds is None else f", {beat.age_seconds:.0f} s old"
        lines = [f"chrome {'ready' if ready.ready else 'not ready'}: {ready.detail}"]
        if ready.fix:
            lines.append(f"  {ready.fix}")
        lines += [str(self.native_host), f"heartbeat {beat.state}{age}: {beat.path}"]
        if extension := self.extension:
            rules, error = extension.policy, extension.last_host_error
            lines += [
                f"extension {extension.version} at {beat.launch_origin}",
                f"  capabilities: {', '.join(extension.capabilities)}",
                f"  policy {rules.state}: {rules.allow} allow, {rules.ask} ask, "
                f"{rules.block} block",
                f"  last message: {extension.last_message_type or 'none'}",
                f"  last host error: {quote(error) if error else 'none'}",
            ]
        lines += [f"pageControl {self.page_control}", f"pageSafety {self.page_safety}"]
        return "\n".join(lines)


class HostChanged(Data):
    """The manifests that were installed or removed."""

    installed: list[str] = []
    removed: list[str] = []
    allowed_origins: list[str] = []

    def __str__(self) -> str:
        lines = [f"installed {path}" for path in self.installed]
        lines += [f"  for {origin}" for origin in self.allowed_origins]
        lines += [f"removed {path}" for path in self.removed]
        return "\n".join(lines) or "no host was installed"


class ManifestSummary(Data):
    """The main fields of the extension's `manifest.json`."""

    name: str
    version: str
    manifest_version: int
    minimum_chrome_version: str
    permissions: list[str]
    optional_host_permissions: list[str]


class ExtensionInfo(Data):
    """Where the extension is, and the steps to load it."""

    path: str
    extension_id: str
    manifest: ManifestSummary
    steps: list[str]
    commands: list[str]

    def __str__(self) -> str:
        manifest = self.manifest
        return "\n".join(
            [
                f"{manifest.name} {manifest.version}, Manifest V{manifest.manifest_version}, "
                f"for Chrome {manifest.minimum_chrome_version} or later",
                f"  path: {shlex.quote(self.path)}",
                f"  id: {self.extension_id}",
                f"  permissions: {', '.join(manifest.permissions)}",
                f"  only if you grant them: {', '.join(manifest.optional_host_permissions)}",
                *(f"{number}. {step}" for number, step in enumerate(self.steps, 1)),
                "",
                *self.commands,
            ]
        )


topic = Topic("Your own Chrome")


@topic.operation(
    "chrome status",
    "Tell whether your own Chrome is connected, and its active tab is ready",
    read_only=True,
)
async def status(command: ShowChrome, service: Service, caller: Caller) -> ChromeStatus:
    from skfiy.surfaces.chrome.bridge import probe_status

    return await probe_status(service.runs.home, caller, command.extension_id)


@topic.operation(
    "chrome extension-info", "Tell where the extension is, and how to load it", read_only=True
)
async def extension_info(
    _command: NoArguments, _service: Service, _caller: Caller
) -> ExtensionInfo:
    from skfiy.surfaces.chrome.registration import describe_extension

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
    from skfiy.surfaces.chrome.bridge import chrome_status, reload_extension

    runs = service.runs
    if ids := [id for id, run in runs.usable_runs(caller).items() if run.began.surface == "chrome"]:
        message = f"A reload would cut off the runs that are open in Chrome: {', '.join(ids)}."
        raise Refused("chrome_in_use", message, "End them first.")
    await reload_extension(command, runs.home)
    return chrome_status(runs.home, caller)

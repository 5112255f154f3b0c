"""The files in which a running dashboard publishes its address and access token."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skfiy.host.processes import ProcessIdentity
from skfiy.host.storage import load_json
from skfiy.model.dashboard import DashboardDescriptor
from skfiy.model.errors import SkfiyError

ENTRY_FILE = "dashboard-entry.html"


@dataclass(frozen=True)
class DashboardFiles:
    """The dashboard's descriptor, access token and entry page in a state folder."""

    home: Path

    @property
    def descriptor(self) -> Path:
        return self.home / "dashboard-server.json"

    @property
    def token(self) -> Path:
        return self.home / "dashboard.key"

    @property
    def entry(self) -> Path:
        return self.home / ENTRY_FILE

    def running(self) -> DashboardDescriptor | None:
        """Returns the dashboard's descriptor if its process is alive."""
        with suppress(SkfiyError):
            found = load_json(self.descriptor, DashboardDescriptor)
            if found and dashboard_process(found).find():
                return found
        return None

    def remove(self) -> None:
        for path in (self.descriptor, self.token, self.entry):
            path.unlink(missing_ok=True)


def dashboard_process(descriptor: DashboardDescriptor) -> ProcessIdentity:
    return ProcessIdentity(descriptor.pid, descriptor.started_at)

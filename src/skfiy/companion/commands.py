"""The operations of the background agent, the pet's skins and the dashboard."""

import asyncio
from typing import TYPE_CHECKING

from skfiy.companion.skins.models import CheckSkin, ImportSkin, Skin, SkinList, UseSkin
from skfiy.core.operation import Service, Topic
from skfiy.model.activity import AgentTask, Ask
from skfiy.model.caller import Caller
from skfiy.model.commands import NoArguments
from skfiy.model.dashboard import (
    DashboardOpened,
    DashboardStopped,
    OpenDashboard,
)

if TYPE_CHECKING:
    from skfiy.companion.skins.store import SkinStore

topic = Topic("The pet and the dashboard")


@topic.operation(
    "ask", "Ask the background agent, as at the pet", positional=("request",), destructive=True
)
async def ask(command: Ask, service: Service, caller: Caller) -> AgentTask:
    return await service.agent.ask(command, service, caller)


@topic.operation("skin list", "List the pet's skins", read_only=True)
async def list_skins(_command: NoArguments, service: Service, caller: Caller) -> SkinList:
    return await asyncio.to_thread(_skin_store(service, caller).list)


@topic.operation("skin use", "Choose the pet's skin", positional=("skin",))
async def use_skin(command: UseSkin, service: Service, caller: Caller) -> Skin:
    skin = await asyncio.to_thread(_skin_store(service, caller).use, command.skin)
    service.runs.board.note_setting_change()
    return skin


@topic.operation(
    "skin check", "Say what is wrong with a skin", positional=("skin",), read_only=True
)
async def check_skin(command: CheckSkin, service: Service, caller: Caller) -> Skin:
    return await asyncio.to_thread(_skin_store(service, caller).check, command.skin)


@topic.operation("skin import", "Make a skin of a picture of your own")
async def import_skin(command: ImportSkin, service: Service, caller: Caller) -> Skin:
    skin = await asyncio.to_thread(_skin_store(service, caller).import_image, command)
    service.runs.board.note_setting_change()
    return skin


@topic.operation("dashboard", "Open the dashboard")
async def open_dashboard(
    command: OpenDashboard, service: Service, caller: Caller
) -> DashboardOpened:
    from skfiy.companion.dashboard import launcher

    return await launcher.open_dashboard(command, service.runs.home, caller)


@topic.operation("dashboard stop", "End the dashboard's server")
async def stop_dashboard(
    _command: NoArguments, service: Service, _caller: Caller
) -> DashboardStopped:
    from skfiy.companion.dashboard import launcher

    return await launcher.stop_dashboard(service.runs.home)


def _skin_store(service: Service, caller: Caller) -> "SkinStore":
    from skfiy.companion.skins.store import SkinStore

    return SkinStore(service.runs.home, caller)

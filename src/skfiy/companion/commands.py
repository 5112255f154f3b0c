"""What a person watches: the pet, its agent and its skins, and the dashboard."""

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
    from skfiy.companion.skins.wardrobe import Wardrobe

topic = Topic("The pet and the dashboard")


@topic.operation(
    "ask", "Ask the background agent, as at the pet", positional=("request",), destructive=True
)
async def ask(command: Ask, service: Service, caller: Caller) -> AgentTask:
    return await service.agent.ask(command, service, caller)


@topic.operation("skin list", "List the pet's skins", read_only=True)
async def list_skins(_command: NoArguments, service: Service, caller: Caller) -> SkinList:
    return await asyncio.to_thread(_wardrobe(service, caller).list)


@topic.operation("skin use", "Choose the pet's skin", positional=("skin",))
async def use_skin(command: UseSkin, service: Service, caller: Caller) -> Skin:
    return _announced(
        await asyncio.to_thread(_wardrobe(service, caller).use, command.skin), service
    )


@topic.operation(
    "skin check", "Say what is wrong with a skin", positional=("skin",), read_only=True
)
async def check_skin(command: CheckSkin, service: Service, caller: Caller) -> Skin:
    return await asyncio.to_thread(_wardrobe(service, caller).check, command.skin)


@topic.operation("skin import", "Make a skin of a picture of your own")
async def import_skin(command: ImportSkin, service: Service, caller: Caller) -> Skin:
    return _announced(await asyncio.to_thread(_wardrobe(service, caller).add, command), service)


@topic.operation("dashboard", "Open the dashboard")
async def open_dashboard(
    command: OpenDashboard, service: Service, caller: Caller
) -> DashboardOpened:
    from skfiy.companion.dashboard import control

    return await control.open_(command, service.runs.home, caller)


@topic.operation("dashboard stop", "End the dashboard's server")
async def stop_dashboard(
    _command: NoArguments, service: Service, _caller: Caller
) -> DashboardStopped:
    from skfiy.companion.dashboard import control

    return await control.stop(service.runs.home)


def _wardrobe(service: Service, caller: Caller) -> "Wardrobe":
    from skfiy.companion.skins.wardrobe import Wardrobe

    return Wardrobe(service.runs.home, caller)


def _announced(skin: Skin, service: Service) -> Skin:
    service.runs.board.note_setting()
    return skin

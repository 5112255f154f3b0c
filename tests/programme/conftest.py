import shutil

import pytest

from tests.programme.world import World


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    """Snapshots of the test world at three stages of the programme. Each test gets a copy."""
    root = tmp_path_factory.mktemp("programme")
    with pytest.MonkeyPatch.context() as patch:
        world = World(root / "world", patch).create()
        shutil.copytree(world.root, root / "built", symlinks=True)
        world.publish()
        shutil.copytree(world.root, root / "published", symlinks=True)
        world.ok("dogfood prepare-alpha --tester-id tester-1", by="account-1")
        world.ok("dogfood tester --tester-id tester-1", by="account-1")
        world.calls()
        world.root.rename(root / "tested")
    return root


@pytest.fixture
def world_at(stages, tmp_path, monkeypatch):
    return lambda stage: World(
        shutil.copytree(stages / stage, tmp_path / "world", symlinks=True), monkeypatch
    )


@pytest.fixture
def built(world_at):
    return world_at("built")


@pytest.fixture
def published(world_at):
    """A world with a published release and a tracking issue."""
    return world_at("published")


@pytest.fixture
def tested(world_at):
    """A published world in which account-1 has run the smokes as tester-1 and filed nothing."""
    return world_at("tested")

"""Plans the way back from a record and from the disk as it is. It changes nothing."""

from collections.abc import Mapping

from skfiy.core.surface import StepRefused
from skfiy.model.steps import Status
from skfiy.surfaces.files.record import Mark, Record, Records
from skfiy.surfaces.files.root import Item, Root, look, named
from skfiy.surfaces.files.tasks import Sketch, Task
from skfiy.surfaces.files.trash import trash_for
from skfiy.surfaces.files.trees import outline


def plan_undo(
    id: str | None, root: Root, records: Records, env: Mapping[str, str]
) -> tuple[Record, list[Task]]:
    """Without an id, for the latest change in the root that has not been undone."""
    for record in [records.get(id)] if id else records.of_root(root.path):
        if record.root != root.path:
            reason = f"the change {id} was made in {named(record.root)}"
            raise StepRefused(Status.DENIED, reason, "Take that as the root.")
        if not (tasks := _WayBack(root, env).plan(record)):
            continue
        if all(task.refusal for task in tasks):
            causes = "; ".join(f"{named(task.path)}: {task.refusal}" for task in tasks[:5])
            fix = "Put that right and undo again, or name an earlier change with --id."
            raise StepRefused(Status.STALE, f"none of {record.id} can be undone. {causes}", fix)
        return record, tasks
    raise StepRefused(Status.NOT_FOUND, "there is nothing to undo", "")


class _WayBack:
    def __init__(self, root: Root, env: Mapping[str, str]) -> None:
        self._root, self._env, self._sketch = root, env, Sketch(root)

    def plan(self, record: Record) -> list[Task]:
        later: Task | None = None
        for task in reversed(record.open_tasks()):
            reverse = self._reverse(task, record.marks[task.tag])
            if reverse and task.is_half and later and later.path == task.path and later.refusal:
                reverse.refusal = "its original cannot be brought back"
            if later := reverse:
                self._sketch.add(reverse)
        return self._sketch.tasks

    def _reverse(self, task: Task, mark: Mark) -> Task | None:
        """None if the task left nothing to undo."""
        try:
            if task.kind == "mkdir":
                reverse = self._unmake(task, mark)
            elif task.kind == "copy":
                reverse = self._uncopy(task, mark)
            else:
                reverse = self._bring_back(task, mark)
        except OSError as error:
            reverse = _opposite(task)
            reverse.refusal = error.strerror or str(error)
        return reverse

    def _unmake(self, task: Task, mark: Mark) -> Task | None:
        if not (item := self._sketch.at(task.path)):
            return None
        reverse = _opposite(task, item)
        if item.sort != "folder" or mark.made not in ("", str(item.inode)):
            reverse.refusal = "it has been replaced since"
        elif not self._sketch.is_empty(task.path):
            reverse.refusal = "it is not empty"
        return reverse

    def _uncopy(self, task: Task, mark: Mark) -> Task | None:
        assert task.to
        if draft := self._sketch.at(task.draft):
            return Task("discard", task.draft, item=draft, tag=task.tag)
        if not (item := self._sketch.at(task.to)):
            return None
        reverse = _opposite(task, item)
        reverse.outline = mark.made or task.outline
        reverse.trash = trash_for(self._root.path / task.to.parent, self._env)
        if outline(self._root, task.to) != reverse.outline:
            reverse.refusal = "it has changed since"
        return reverse

    def _bring_back(self, task: Task, mark: Mark) -> Task | None:
        """An item that was edited goes back with its edits, since that destroys nothing."""
        assert task.item
        item = self._sketch.at(task.to) if task.to else look(task.spot.path)
        home = self._sketch.at(task.path)
        is_there = task.item.is_same(item)
        if not is_there and (mark.stage == "begun" or task.item.is_same(home)):
            return None
        reverse = _opposite(task, item)
        if not is_there:
            gone = "it is no longer there" if task.to else "it is no longer in the trash"
            reverse.refusal = "it has been replaced since" if item else gone
        elif home:
            reverse.refusal = f"the name {named(task.path)} is taken"
        elif not self._sketch.at(task.path.parent):
            reverse.refusal = f"the folder {named(task.path.parent)} is gone"
        return reverse


def _opposite(task: Task, item: Item | None = None) -> Task:
    if task.kind == "mkdir":
        return Task("rmdir", task.path, item=item, tag=task.tag)
    if not task.to:
        return Task("restore", task.path, item=item, trash=task.trash, tag=task.tag)
    if task.kind == "copy":
        return Task("trash", task.to, item=item, tag=task.tag)
    return Task("move", task.to, task.path, item, tag=task.tag)

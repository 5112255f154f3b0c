"""What the pet shows of all that is going on."""

from typing import NamedTuple

from skfiy.model.activity import SENDING, UNDER_WAY, Activity, LiveRun, TaskStatus


class Look(NamedTuple):
    state: str
    """Of the skin."""
    words: str
    tone: str


LOOKS: dict[TaskStatus, Look] = {
    "idle": Look("idle", "Idle", "plain"),
    "thinking": Look("review", "Thinking", "busy"),
    "running": Look("running", "Working", "busy"),
    "approval_required": Look("waiting", "Needs your approval", "caution"),
    "answered": Look("waving", "Answered", "plain"),
    "question": Look("waiting", "Asks you", "caution"),
    "done": Look("jumping", "Done, with proof", "good"),
    "failed": Look("failed", "Failed", "bad"),
    "blocked": Look("failed", "Blocked", "caution"),
    "refused": Look("failed", "Refused", "caution"),
}


class Mood(NamedTuple):
    status: TaskStatus
    lasts: bool = False
    """Otherwise it is news, after which the pet is idle again."""


def mood_after(before: Activity, now: Activity) -> Mood | None:
    """None if nothing has happened that the pet would show."""
    if now.gates:
        return Mood("approval_required", lasts=True)
    task = now.tasks[-1] if now.tasks else None
    if task and (task.status in UNDER_WAY or [task] != before.tasks[-1:]):
        return Mood(task.status, lasts=task.status in UNDER_WAY)
    if any(map(is_sending, now.runs)):
        return Mood("running", lasts=True)
    if now.runs and now.runs[-1] not in before.runs:
        return Mood(now.runs[-1].status)
    return Mood("idle") if is_under_way(before) else None


def is_sending(run: LiveRun) -> bool:
    return not run.report and any(step.status == SENDING for step in run.steps)


def is_under_way(activity: Activity) -> bool:
    has_task = any(task.status in UNDER_WAY for task in activity.tasks)
    return bool(activity.gates) or has_task or any(map(is_sending, activity.runs))


def can_stop(activity: Activity) -> bool:
    return is_under_way(activity) or any(not run.report for run in activity.runs)

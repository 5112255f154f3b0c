"""Chooses the status that the pet shows for the daemon's activity."""

from typing import NamedTuple

from skfiy.model.activity import SENDING, UNDER_WAY, Activity, LiveRun, TaskStatus


class StatusStyle(NamedTuple):
    """How the pet shows a status: the skin's animation, a label, and the label's colour."""

    animation: str
    label: str
    tone: str


STATUS_STYLES: dict[TaskStatus, StatusStyle] = {
    "idle": StatusStyle("idle", "Idle", "plain"),
    "thinking": StatusStyle("review", "Thinking", "busy"),
    "running": StatusStyle("running", "Working", "busy"),
    "approval_required": StatusStyle("waiting", "Needs your approval", "caution"),
    "answered": StatusStyle("waving", "Answered", "plain"),
    "question": StatusStyle("waiting", "Asks you", "caution"),
    "done": StatusStyle("jumping", "Done, with proof", "good"),
    "failed": StatusStyle("failed", "Failed", "bad"),
    "blocked": StatusStyle("failed", "Blocked", "caution"),
    "refused": StatusStyle("failed", "Refused", "caution"),
}


class Mood(NamedTuple):
    """A status for the pet to show."""

    status: TaskStatus
    is_lasting: bool = False
    """A mood that does not last is shown for a moment, and then the pet is idle again."""


def mood_after(before: Activity, now: Activity) -> Mood | None:
    """Returns the mood for a change of activity, or None if the current mood should stay."""
    if now.gates:
        return Mood("approval_required", is_lasting=True)
    task = now.tasks[-1] if now.tasks else None
    if task and (task.status in UNDER_WAY or [task] != before.tasks[-1:]):
        return Mood(task.status, is_lasting=task.status in UNDER_WAY)
    if any(map(_is_sending, now.runs)):
        return Mood("running", is_lasting=True)
    if now.runs and now.runs[-1] not in before.runs:
        return Mood(now.runs[-1].status)
    return Mood("idle") if is_under_way(before) else None


def _is_sending(run: LiveRun) -> bool:
    return not run.report and any(step.status == SENDING for step in run.steps)


def is_under_way(activity: Activity) -> bool:
    """Tells whether a task or a step is running, or an approval is pending."""
    has_task = any(task.status in UNDER_WAY for task in activity.tasks)
    return bool(activity.gates) or has_task or any(map(_is_sending, activity.runs))


def can_stop(activity: Activity) -> bool:
    """Tells whether a stop would affect anything. It also halts an open run between its steps."""
    return is_under_way(activity) or any(not run.report for run in activity.runs)

"""Decides whether `tick` or `untick` has anything to send, in the same way on every surface."""

from skfiy.core.answer import StepDraft, describe_unmet_conditions
from skfiy.core.conditions import ConditionContext, evaluate
from skfiy.core.request import StepRequest
from skfiy.core.surface import HasFields, StepRefused, Surface
from skfiy.model.commands import Condition
from skfiy.model.steps import Status

RADIO_ROLES = ("radio", "menuitemradio")


async def answer_if_already_so(surface: Surface, request: StepRequest, draft: StepDraft) -> bool:
    """Concludes the step if its control is in the wanted state, and returns whether it was."""
    intent, wanted = request.intent, request.intent.spec.ends_as
    if not (wanted and intent.target and isinstance(surface, HasFields)):
        return False
    try:
        target = await surface.locate(intent.target)
    except StepRefused:
        return False  # Aiming may yet find it, and otherwise says why not.
    field, element = await surface.field(target), target.element
    if not field or field.checked is None:
        fix = "Name a checkbox, a switch or a radio button, or use click."
        raise StepRefused(Status.NOT_ENABLED, "it cannot be ticked", fix, element)
    if "mixed" in element.states or field.checked != (wanted == "checked"):
        if field.checked and element.role in RADIO_ROLES:
            reason, fix = "a radio button cannot be unticked", "Tick another one of its group."
            raise StepRefused(Status.NOT_ENABLED, reason, fix, element)
        return False
    # The context is new, so that no event of an earlier step can meet a condition of this one.
    context = await ConditionContext.start(surface, request.conditions, draft.probes)
    context.intent, context.target, context.query = intent, target, intent.target
    conditions = list(dict.fromkeys([*request.conditions, Condition(wanted)]))
    results = draft.answer.conditions = await evaluate(conditions, context, surface)
    draft.answer.target, draft.context, draft.was_already_so = element, context, True
    reason = f"it was {wanted} already, so nothing was sent"
    if all(result.holds for result in results):
        draft.conclude(Status.OBSERVED, reason)
    else:
        reason += f", and {describe_unmet_conditions(results)}"
        draft.conclude(Status.UNEXPECTED, reason, "To see what a change does, reverse it first.")
    return True

/**
 * Finds the timers that keep checking a field for edits, as an autosave does.
 *
 * Such a timer is the field's real handler, so its next round belongs to the step that edits it.
 */

import { type Cause, currentCause, isOwnedByStep, MAX_TIMER_MS } from "./cause";
import { beginWork, findWork, type Work } from "./work";
import { listen, onAccess, prototypeOf } from "./wrap";

const FIELD_TYPES = ["HTMLInputElement", "HTMLTextAreaElement", "HTMLSelectElement"];

/** The repeating timer that last read each field or form. */
const checkers = new WeakMap<EventTarget, Work>();
let runningTimer: Work | undefined;

/** Runs a timer's callback, and notes the fields that it reads. */
export function runTimer<T>(timer: Work, callback: () => T): T {
  runningTimer = timer;
  try {
    return callback();
  } finally {
    runningTimer = undefined;
  }
}

function recordRead(source: EventTarget | null): void {
  if (!source || !runningTimer?.isOpenEnded) return;
  if (runningTimer.delay > 0 && runningTimer.delay <= MAX_TIMER_MS)
    checkers.set(source, runningTimer);
}

function awaitNextCheck(event: Event): void {
  const [field] = event.composedPath();
  const cause: Cause | undefined = currentCause();
  if (!(field instanceof Element) || !cause || !isOwnedByStep(cause)) return;
  const checker = checkers.get(field) ?? checkers.get(field.closest("form") ?? field);
  const timer =
    checker &&
    findWork((each) => each.signature === checker.signature && each.delay === checker.delay);
  if (timer && !(timer.nextRound && isOwnedByStep(timer.nextRound.cause)))
    timer.nextRound = beginWork({ description: "an autosave", signature: "check", maxRepeats: 1 });
}

export function hookAutosave(): void {
  for (const type of FIELD_TYPES) onAccess(prototypeOf(type), "value", "get", recordRead);
  listen(window, "formdata", ({ target }) => recordRead(target), { capture: true });
  listen(window, "input", awaitNextCheck, { capture: true });
}

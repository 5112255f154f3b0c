/** Waits between the parts of one input as a person would, and keeps a long press from dragging. */

import { isEditable } from "../controls";
import { ancestry, closest, focusedElement, nextFrame, sleep } from "../dom";
import { hooks } from "../hooks-client";
import { stepTarget } from "../step/watch";

const POLL_MS = 10;
/** How long a field that can take no further key gets to pass the focus on. */
const FULL_FIELD_MS = 1000;
/** The same for one of several small boxes, which may be full without declaring a length. */
const SMALL_BOX_MS = 250;
const MAX_BOX_WIDTH = 120;

/** Waits until the work that the step has begun is over or `isDone`, for `limit` ms at most. */
export async function waitForTimers(limit: number, isDone = () => false): Promise<void> {
  const deadline = performance.now() + limit;
  await nextFrame();
  while (!isDone() && performance.now() < deadline) {
    const { firm, loose } = hooks.call("workload");
    if (!firm.length && !loose) return;
    await sleep(POLL_MS);
  }
}

function isFull(field: Element): boolean {
  const { maxLength, value, selectionStart, selectionEnd } = field as HTMLInputElement;
  return maxLength > 0 && value.length >= maxLength && selectionStart === selectionEnd;
}

function isSmallBox(field: Element): boolean {
  if (!field.matches("input") || field.clientWidth > MAX_BOX_WIDTH) return false;
  return ancestry(field)
    .slice(1, 4)
    .some((outer) => outer.querySelectorAll("input").length > 1);
}

let typedInto: Element | undefined;
addEventListener(
  "keydown",
  () => {
    const focused = focusedElement();
    typedInto = focused && isEditable(focused) ? focused : undefined;
  },
  true,
);

/** After a key, waits while the page may be about to move the focus, so that the next is not lost. */
export async function waitForFocus(): Promise<void> {
  const field = typedInto;
  const hasMovedOn = () => focusedElement() !== field && isEditable(focusedElement());
  if (!field || hasMovedOn()) return;
  if (focusedElement() !== field || isFull(field)) {
    const isBack = () => focusedElement() === field && !isFull(field);
    await waitForTimers(FULL_FIELD_MS, () => hasMovedOn() || isBack());
  } else if (isSmallBox(field)) {
    await waitForTimers(SMALL_BOX_MS, hasMovedOn);
  }
}

let isByFinger = false;
addEventListener("pointerdown", (event) => (isByFinger = event.pointerType === "touch"), true);

// A long press on a link, an image or a selection opens a phone's menu, and starts a desktop's drag.
addEventListener(
  "dragstart",
  (event) => {
    const target = stepTarget();
    if (!isByFinger || !target || closest(target, "[draggable=true]")) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  true,
);

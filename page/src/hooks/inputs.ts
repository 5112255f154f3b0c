/**
 * Starts a step's causes at its input events, and at the events that the browser fires after them.
 */

import type { Phase } from "../shared/protocol";
import {
  type Cause,
  currentCause,
  isOwnedByStep,
  isPageRoot,
  newCause,
  recordEventInspection,
  recordScroll,
  setEventCause,
  setMicrotaskCause,
  step,
} from "./cause";
import { beginWork, endWork } from "./work";
import { listen, onAccess, prototypeOf, wrap } from "./wrap";

const words = (text: string) => text.trim().split(/\s+/);
const PRESS_EVENTS = words("pointerdown pointerup mousedown mouseup touchstart touchend");
const ACTIVATION_EVENTS = words("click dblclick auxclick contextmenu keydown keypress keyup");
const TARGETED_EVENTS = new Set([...PRESS_EVENTS, ...ACTIVATION_EVENTS]);
const FOLLOW_UP_EVENTS = words(`
  wheel beforeinput input change copy cut paste submit reset invalid search
  dragstart drag dragenter dragover dragleave drop dragend
  hashchange popstate beforetoggle toggle cancel close command beforeunload`);
const MOVE_EVENTS = words(`
  pointerover pointerenter pointermove pointerout pointerleave
  mouseover mouseenter mousemove mouseout mouseleave`);
const FOCUS_EVENTS = words("focus focusin");
const BLUR_EVENTS = words("blur focusout");
const ANIMATION_END_EVENTS = words("transitionend animationend");
/** The event properties that a listener reads to find out where the input went. */
const TARGET_PROPERTIES = {
  Event: words("target srcElement"),
  MouseEvent: words("x y clientX clientY pageX pageY offsetX offsetY toElement"),
  TouchEvent: words("touches changedTouches"),
  KeyboardEvent: words("key code keyCode charCode"),
  UIEvent: words("which"),
};
const TEXT_FIELD = "textarea,input:not([type=checkbox],[type=radio],[type=range],[type=file])";
const HISTORY_DELAY_MS = 150;
const nativeSetTimeout = setTimeout.bind(globalThis);

/** The step in which each running transition or animation began. */
const animationSteps = new WeakMap<EventTarget, number>();
/** The input event types for which each element has a listener. */
const listenerTypes = new WeakMap<EventTarget, Set<string>>();
/** For each event type, the last step whose own code added a page-wide listener for it. */
const pageListenerSteps = new Map<string, number>();
/** If the page loaded before the hooks, any element may have a listener that they missed. */
const wasInjectedLate = globalThis.document?.readyState !== "loading";

/** Nonzero during an input event's task, which is when the browser moves the focus. */
let activeInputCount = 0;

export function hookInputs(): void {
  listenForInput(window);
  hookListeners();
  hookScrolling();
  // Reopening a document removes the window's listeners.
  for (const name of ["open", "write", "writeln"]) {
    wrap(prototypeOf("Document"), name, (proceed) => {
      const result = proceed();
      listenForInput(window);
      return result;
    });
  }
  // History navigation goes through the browser, and the page gets no sign that it is pending.
  for (const name of ["back", "forward", "go"]) {
    wrap(prototypeOf("History"), name, (proceed) => {
      const work = beginWork({
        description: "a move in history",
        signature: "history",
        maxRepeats: 1,
      });
      nativeSetTimeout(() => endWork(work), HISTORY_DELAY_MS);
      return proceed();
    });
  }
}

/** Whether the event comes from losing the focus. A text field fires `change` then, too. */
function isLeavingField(event: Event): boolean {
  if (BLUR_EVENTS.includes(event.type)) return true;
  const [field] = event.type === "change" && event.isTrusted ? event.composedPath() : [];
  return field instanceof Element && field.matches(TEXT_FIELD) && !field.matches(":focus");
}

/** A tab may select itself when it gets the focus, which is then the whole effect of its click. */
function selectsOnFocus(event: Event): boolean {
  const [target] = step.gesture === "click" ? event.composedPath() : [];
  return target instanceof Element && target.role === "tab";
}

function phaseOf(event: Event): Phase {
  if (isLeavingField(event)) return "leaving";
  if (FOCUS_EVENTS.includes(event.type)) return selectsOnFocus(event) ? "press" : "focus";
  return PRESS_EVENTS.includes(event.type) ? "press" : "input";
}

function causeOf(event: Event): Cause | undefined {
  const { type, target } = event;
  const { gesture } = step;
  if (MOVE_EVENTS.includes(type)) {
    const isMoveIntended = step.isArmed && (gesture === "hover" || gesture === "drag");
    return newCause(isMoveIntended ? "input" : "hover");
  }
  if (ANIMATION_END_EVENTS.includes(type)) {
    return newCause(
      "unknown",
      step.isArmed && animationSteps.get(target as EventTarget) === step.serial,
    );
  }
  if (type === "scroll") return gesture === "scroll" ? newCause("input") : undefined;
  // Code with no known cause also moves the focus, for example by removing the focused element.
  const isFocusEvent = FOCUS_EVENTS.includes(type) || BLUR_EVENTS.includes(type);
  return isFocusEvent && !activeInputCount ? undefined : newCause(phaseOf(event));
}

function hasOwnListener(event: Event): boolean {
  const listens = (node: EventTarget) =>
    listenerTypes.get(node)?.has(event.type) || Reflect.get(node, `on${event.type}`);
  return wasInjectedLate || event.composedPath().some((node) => !isPageRoot(node) && listens(node));
}

/** Some of these events do not leave a shadow root, so each root needs its own listeners. */
export function listenForInput(root: EventTarget): void {
  const options = { capture: true, passive: true };
  const types = [
    ...TARGETED_EVENTS,
    ...FOLLOW_UP_EVENTS,
    ...MOVE_EVENTS,
    ...FOCUS_EVENTS,
    ...BLUR_EVENTS,
    ...ANIMATION_END_EVENTS,
    "scroll",
  ];
  for (const type of types) listen(root, type, onInput, options);
  for (const type of ["transitionrun", "animationstart"])
    listen(root, type, onAnimationStart, options);
}

function onInput(event: Event): void {
  const isTargeted = TARGETED_EVENTS.has(event.type) && event.isTrusted;
  if (isTargeted && step.listener !== "own" && hasOwnListener(event)) step.listener = "own";
  if (isTargeted) {
    if (event.type === "keydown") step.meansToLeave ||= (event as KeyboardEvent).key === "Tab";
    activeInputCount += 1;
    nativeSetTimeout(() => activeInputCount--);
  }
  const outer = currentCause();
  if (outer) {
    // Focusing the target blurs one element and focuses another within a single call.
    const isMovingFocus = outer.phase === "focus" || outer.phase === "leaving";
    const phase = isMovingFocus && phaseOf(event);
    if (phase === "focus" || phase === "leaving") setMicrotaskCause({ ...outer, phase });
    return;
  }
  const cause = causeOf(event);
  const isClickOrKeys = step.gesture === "click" || step.gesture === "keys";
  const mayBeAnyInput =
    isTargeted && isClickOrKeys && pageListenerSteps.get(event.type) !== step.serial;
  if (cause) setEventCause(event, cause, mayBeAnyInput ? newCause("any-input") : undefined);
}

function onAnimationStart({ target }: Event): void {
  if (target) animationSteps.set(target, step.isArmed ? step.serial : -1);
}

function recordListener(target: EventTarget, type: string): void {
  if (!TARGETED_EVENTS.has(type)) return;
  if (!isPageRoot(target)) {
    listenerTypes.set(target, (listenerTypes.get(target) ?? new Set<string>()).add(type));
    return;
  }
  // A pressed control may add a page-wide listener to wait for the release.
  const cause = currentCause();
  if (cause?.phase === "press" && isOwnedByStep(cause) && type !== "click")
    pageListenerSteps.set(type, step.serial);
}

function hookListeners(): void {
  wrap<EventTarget>(prototypeOf("EventTarget"), "addEventListener", (proceed, [type], target) => {
    const result = proceed();
    recordListener(target ?? window, String(type));
    return result;
  });
  for (const [owner, names] of Object.entries(TARGET_PROPERTIES)) {
    for (const name of names) onAccess(prototypeOf(owner), name, "get", recordEventInspection);
  }
  wrap<Event>(prototypeOf("Event"), "composedPath", (proceed, _, event) => {
    recordEventInspection(event);
    return proceed();
  });
}

/** Tracks scripted scrolling, which leaves no mutation record and may outlast its caller. */
function hookScrolling(): void {
  for (const owner of [window, prototypeOf("Element")]) {
    for (const name of ["scroll", "scrollTo", "scrollBy", "scrollIntoView"]) {
      wrap(owner, name, (proceed) => {
        recordScroll();
        return proceed();
      });
    }
  }
  for (const name of ["scrollTop", "scrollLeft"])
    onAccess(prototypeOf("Element"), name, "set", recordScroll);
}

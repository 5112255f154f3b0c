/** Where a step's causes begin: its input events, and the browser's own follow-ups to them. */

import type { Phase } from "../shared/protocol";
import {
  type Cause,
  currentCause,
  during,
  freshCause,
  isStepsOwn,
  isWholePage,
  linger,
  noteInterest,
  noteScroll,
  step,
} from "./cause";
import { begin, end } from "./work";
import { listen, onAccess, prototypeOf, wrap } from "./wrap";

const words = (text: string) => text.trim().split(/\s+/);
const PRESSES = words("pointerdown pointerup mousedown mouseup touchstart touchend");
const ACTIVATIONS = words("click dblclick auxclick contextmenu keydown keypress keyup");
const AIMED = new Set([...PRESSES, ...ACTIVATIONS]);
const FOLLOW_UPS = words(`
  wheel beforeinput input change copy cut paste submit reset invalid search
  dragstart drag dragenter dragover dragleave drop dragend
  hashchange popstate beforetoggle toggle cancel close command beforeunload`);
const MOVES = words(`
  pointerover pointerenter pointermove pointerout pointerleave
  mouseover mouseenter mousemove mouseout mouseleave`);
const FOCUS = words("focus focusin");
const BLUR = words("blur focusout");
const ANIMATION_ENDS = words("transitionend animationend");
/** What a listener reads of an event to learn what it was aimed at. */
const AIM = {
  Event: words("target srcElement"),
  MouseEvent: words("x y clientX clientY pageX pageY offsetX offsetY toElement"),
  TouchEvent: words("touches changedTouches"),
  KeyboardEvent: words("key code keyCode charCode"),
  UIEvent: words("which"),
};
const TYPED_IN = "textarea,input:not([type=checkbox],[type=radio],[type=range],[type=file])";
const HISTORY_DELAY = 150;
const later = setTimeout.bind(globalThis);

/** The step in which each running transition or animation began. */
const animated = new WeakMap<EventTarget, number>();
/** The types of input that each element has been given a listener for. */
const listened = new WeakMap<EventTarget, Set<string>>();
/** The step whose own code last added a listener of each type to the whole page. */
const addedBy = new Map<string, number>();
/** In a page that was there before the hooks, any element may have a listener. */
const isLate = globalThis.document?.readyState !== "loading";

/** The browser moves the focus in the task of an input event. */
let inputsUnderWay = 0;

/** A text field says `change` as it loses the focus. */
function isLeaving(event: Event): boolean {
  if (BLUR.includes(event.type)) return true;
  const [field] = event.type === "change" && event.isTrusted ? event.composedPath() : [];
  return field instanceof Element && field.matches(TYPED_IN) && !field.matches(":focus");
}

/** A tab may be selected as it gets the focus, which is then all that its click does. */
function selectsOnFocus(event: Event): boolean {
  const [target] = step.gesture === "click" ? event.composedPath() : [];
  return target instanceof Element && target.role === "tab";
}

function phaseOf(event: Event): Phase {
  if (isLeaving(event)) return "leaving";
  if (FOCUS.includes(event.type)) return selectsOnFocus(event) ? "press" : "focus";
  return PRESSES.includes(event.type) ? "press" : "input";
}

function causeOf(event: Event): Cause | undefined {
  const { type, target } = event;
  const { gesture } = step;
  if (MOVES.includes(type)) {
    const isWanted = step.armed && (gesture === "hover" || gesture === "drag");
    return freshCause(isWanted ? "input" : "hover");
  }
  if (ANIMATION_ENDS.includes(type)) {
    return freshCause("unknown", step.armed && animated.get(target as EventTarget) === step.serial);
  }
  if (type === "scroll") return gesture === "scroll" ? freshCause("input") : undefined;
  // Code of no known cause moves the focus too, as when it removes the element that has it.
  const isOfFocus = FOCUS.includes(type) || BLUR.includes(type);
  return isOfFocus && !inputsUnderWay ? undefined : freshCause(phaseOf(event));
}

function hasOwnListener(event: Event): boolean {
  const listens = (node: EventTarget) =>
    listened.get(node)?.has(event.type) || Reflect.get(node, `on${event.type}`);
  return isLate || event.composedPath().some((node) => !isWholePage(node) && listens(node));
}

/** Some of these events do not leave a shadow root, so each root needs its own listeners. */
export function listenForInput(root: EventTarget): void {
  const options = { capture: true, passive: true };
  const types = [...AIMED, ...FOLLOW_UPS, ...MOVES, ...FOCUS, ...BLUR, ...ANIMATION_ENDS, "scroll"];
  for (const type of types) listen(root, type, onInput, options);
  for (const type of ["transitionrun", "animationstart"]) listen(root, type, onAnimation, options);
}

function onInput(event: Event): void {
  const isAimed = AIMED.has(event.type) && event.isTrusted;
  if (isAimed && step.listener !== "own" && hasOwnListener(event)) step.listener = "own";
  if (isAimed) {
    inputsUnderWay += 1;
    later(() => inputsUnderWay--);
  }
  const outer = currentCause();
  if (outer) {
    // Putting the focus on the target leaves one element and enters another in one call.
    const isReaching = outer.phase === "focus" || outer.phase === "leaving";
    const phase = isReaching && phaseOf(event);
    if (phase === "focus" || phase === "leaving") linger({ ...outer, phase });
    return;
  }
  const cause = causeOf(event);
  const isOneInput = step.gesture === "click" || step.gesture === "keys";
  const isForAny = isAimed && isOneInput && addedBy.get(event.type) !== step.serial;
  if (cause) during(event, cause, isForAny ? freshCause("any-input") : undefined);
}

function onAnimation({ target }: Event): void {
  if (target) animated.set(target, step.armed ? step.serial : -1);
}

function noteListener(target: EventTarget, type: string): void {
  if (!AIMED.has(type)) return;
  if (!isWholePage(target)) {
    listened.set(target, (listened.get(target) ?? new Set<string>()).add(type));
    return;
  }
  // A control that is pressed may wait for the release on the whole page.
  const cause = currentCause();
  if (cause?.phase === "press" && isStepsOwn(cause) && type !== "click")
    addedBy.set(type, step.serial);
}

function hookListeners(): void {
  wrap<EventTarget>(prototypeOf("EventTarget"), "addEventListener", (proceed, [type], target) => {
    const result = proceed();
    noteListener(target ?? window, String(type));
    return result;
  });
  for (const [owner, names] of Object.entries(AIM)) {
    for (const name of names) onAccess(prototypeOf(owner), name, "get", noteInterest);
  }
  wrap<Event>(prototypeOf("Event"), "composedPath", (proceed, _, event) => {
    noteInterest(event);
    return proceed();
  });
}

/** A scroll leaves no mutation record, and a smooth one outlasts the code that began it. */
function hookScrolling(): void {
  for (const owner of [window, prototypeOf("Element")]) {
    for (const name of ["scroll", "scrollTo", "scrollBy", "scrollIntoView"]) {
      wrap(owner, name, (proceed) => {
        noteScroll();
        return proceed();
      });
    }
  }
  for (const name of ["scrollTop", "scrollLeft"])
    onAccess(prototypeOf("Element"), name, "set", noteScroll);
}

export function hookInputs(): void {
  listenForInput(window);
  hookListeners();
  hookScrolling();
  // Opening a document anew removes the window's listeners.
  for (const name of ["open", "write", "writeln"]) {
    wrap(prototypeOf("Document"), name, (proceed) => {
      const result = proceed();
      listenForInput(window);
      return result;
    });
  }
  // These go by way of the browser, and nothing in the page says that they are under way.
  for (const name of ["back", "forward", "go"]) {
    wrap(prototypeOf("History"), name, (proceed) => {
      const work = begin({ what: "a move in history", signature: "history", patience: 1 });
      later(() => end(work), HISTORY_DELAY);
      return proceed();
    });
  }
}

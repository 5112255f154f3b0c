/**
 * Drives the sampling of the page: between steps to learn its patterns, and during a step to log
 * it. It also blocks input that would miss the step's target.
 */

import { type Gesture, isOwn, type Workload } from "../../shared/protocol";
import { CONTROL, isEditable, TOGGLE } from "../controls";
import { MAX_TEXT_LENGTH, updateEditedRow } from "../describe";
import { elementAt, focusedElement, nextFrame, nextTask, sleep } from "../dom";
import { hookHandlers, hooks } from "../hooks-client";
import { identities } from "../snapshot/node";
import {
  type Change,
  captureChanges,
  countStepAnimations,
  detachAnimationsFromStep,
  isAnimating,
  resetAttributeChanges,
  tracker,
} from "../snapshot/tracker";
import { reportPasswords } from "../targeting/fields";
import { receivesInput } from "../targeting/hit-test";
import { trackStaleVisuals } from "../widgets";
import { BrowserState } from "./browser-state";
import { recordPointer } from "./facts";
import { backgroundPatterns, mayBeBackground } from "./patterns";
import { Step, type StepFacts, sendEvent } from "./step";

/** The share of the page's time that captures may take, between steps and during one. */
const IDLE_SHARE = 1 / 20;
const STEP_SHARE = 1 / 3;
const IDLE_INTERVAL_MS = 40;
const SCROLL_SETTLE_MS = 50;
/** How long a step waits for `scrollend`, which a scroll by a change of layout never sends. */
const SCROLL_END_MS = 1000;
const FRESH_SNAPSHOT_MS = 60;

let step: Step | undefined;
/** Where the next press must land: null if in another frame, and undefined if anywhere. */
let expectedPressTarget: Element | null | undefined;
/** The press landed on something other than the target, and is being blocked. */
let missed = false;
let guardsKeys = false;
let isScheduled = false;
let scrolledAt = 0;
let isScrolling = false;
let wake = () => {};

/** Attributes hover styling and native scrolling, which happen without any script running. */
function attributeBrowserChange(change: Change, gesture: Gesture): void {
  const { facet, isInferred, activity } = change;
  if (facet === "scroll") {
    const scroller = gesture === "scroll" || gesture === "keys" ? undefined : activity.scroller;
    if (scroller || isInferred) change.attribution = scroller ?? { origin: "input" };
  } else if (gesture === "hover" && isInferred && facet !== "value") {
    change.attribution = { origin: "input" };
  }
}

function recordHover(change: Change): void {
  const { facet, attribution, after } = change;
  if (facet !== "appeared" && facet !== "text") return;
  const isByHover =
    attribution.origin === "hover" || (step?.gesture === "hover" && isOwn(attribution));
  const hasControls = after.element.matches(CONTROL) || after.element.querySelector(CONTROL);
  after.identity.isFromHover = isByHover && !hasControls;
}

/**
 * Captures the page, and logs its changes or learns from them. `fallback` is the cause of those
 * that no mutation explains.
 */
export function sample(fallback?: "hover" | "focus"): void {
  const changes = captureChanges(step, fallback && { origin: fallback });
  for (const change of changes) {
    if (step && !fallback) attributeBrowserChange(change, step.gesture);
    // Getting the focus sets no value, so the press must have set it.
    if (fallback === "focus" && step?.isPressing && change.isInferred && change.facet === "value")
      change.attribution = { origin: "press" };
    recordHover(change);
    if (
      change.facet === "scroll" &&
      isOwn(change.attribution) &&
      !backgroundPatterns.isUsual(change)
    )
      scrolledAt = change.at;
    if (change.facet === "appeared") change.after.identity.opener = step?.openerFor(change) ?? null;
    if (step) step.log.add(change);
    else if (mayBeBackground(change)) backgroundPatterns.learn(change);
  }
  trackStaleVisuals(changes, step?.target());
  // Half-typed passwords are not worth redacting, and skfiy already knows what it types.
  if (step?.gesture !== "keys") reportPasswords();
}

async function sampleSoon(): Promise<void> {
  wake();
  if (isScheduled || document.readyState === "loading") return;
  isScheduled = true;
  const interval = step
    ? tracker.captureDuration / STEP_SHARE
    : Math.max(IDLE_INTERVAL_MS, tracker.captureDuration / IDLE_SHARE);
  const wait = tracker.capturedAt + Math.min(interval, 2000) - performance.now();
  await (wait > 0 ? sleep(wait) : nextTask());
  isScheduled = false;
  if (tracker.isDirty) sample();
}

tracker.onDirty = sampleSoon;
hookHandlers.workEnded = () => wake();
hookHandlers.copied = (text) => step?.browserState.addNotice({ kind: "clipboard", text });
hookHandlers.signalled = (role, name) =>
  step?.browserState.addNotice({
    kind: "appeared",
    element: { role, name: name.slice(0, MAX_TEXT_LENGTH) },
  });
hookHandlers.threw = (text, wasCaught) => sendEvent({ type: "error", text, wasCaught });

export interface StepOptions {
  gesture: Gesture;
  /** The step's number across the whole browser. */
  number: number;
  target?: Element;
  /** Whether the step will press the pointer, in this frame or another. */
  presses: boolean;
  /** Whether the step types text, which must not press a button by accident. */
  guardsKeys: boolean;
}

/** Ends the previous step, and starts a new one from a fresh baseline. */
export function arm(options: StepOptions): void {
  endStep();
  sampleIfStale("hover");
  detachAnimationsFromStep();
  resetAttributeChanges();
  step = new Step(options.gesture, options.target);
  const meansToLeave = options.gesture === "click" && step.targetFacts()?.isControl === false;
  hooks.call("arm", options.gesture, options.number, meansToLeave);
  step.browserState.isTyping = options.guardsKeys;
  expectedPressTarget = options.presses ? (options.target ?? null) : undefined;
  missed = false;
  guardsKeys = options.guardsKeys;
  isScheduled = false;
}

export function stepTarget(): Element | undefined {
  return step?.target();
}

/** Attributes the changes so far to focusing the target, which comes before keyboard input. */
export function afterFocus(): void {
  sample("focus");
  step?.browserState.resetFocusBaseline();
}

/** Captures the page, unless the snapshot is recent and nothing has happened since. */
export function sampleIfStale(fallback?: "hover"): void {
  const isRecent = performance.now() < tracker.capturedAt + FRESH_SNAPSHOT_MS;
  if (!isRecent || tracker.isDirty || isAnimating() || hooks.call("hasRun")) sample(fallback);
}

/** Ends the step. `kept` indexes the entries in its last facts that the judge did not set aside. */
export function endStep(kept: number[] = []): void {
  if (!step) return;
  const target = step.target();
  const entries = step.entriesAt(kept);
  const changed = entries.map(({ after }) => after.element);
  if (target) updateEditedRow(target, changed);
  step.log.close(entries);
  step = undefined;
  hooks.call("rest");
}

function blockEvent(event: Event): void {
  event.stopImmediatePropagation();
  event.preventDefault();
}

function onPointer(event: Event): void {
  if (!step || !event.isTrusted) return;
  if (event.type === "pointerdown" && expectedPressTarget !== undefined) {
    const { clientX, clientY } = event as PointerEvent;
    const hit = elementAt(clientX, clientY);
    const current = expectedPressTarget?.isConnected
      ? expectedPressTarget
      : expectedPressTarget && identities.get(expectedPressTarget)?.element;
    missed =
      !current ||
      current.textContent !== expectedPressTarget?.textContent ||
      !receivesInput(current, hit);
    expectedPressTarget = undefined;
  }
  if (missed) {
    blockEvent(event);
    return;
  }
  if (event.type === "pointerdown") step.isPressing = true;
  if (event.type === "pointerup" && step.gesture === "drag") endDrag(step);
  // A checkbox is toggled before its click is dispatched.
  const last = step.target()?.matches(TOGGLE) ? /mouseup|click/ : /click|contextmenu/;
  if (step.isPressing && last.test(event.type)) endPress(step);
}

/** Captures the focus and press styling, which are on before the click's handlers run. */
function endPress(pressed: Step): void {
  sample("focus");
  pressed.isPressing = false;
}

/** Captures what the release did to a toggle, so that its new look is credited to the click. */
function onRelease(): void {
  if (step?.gesture === "click" && tracker.isDirty && step.target()?.matches(TOGGLE))
    sample("focus");
}

function endDrag(dragged: Step): void {
  endPress(dragged);
  dragged.log.inputEndedAt = performance.now();
}

/** A label focuses its checkbox after its own click, and before the checkbox's click. */
function onFocus(): void {
  if (step?.gesture !== "click" || step.isPressing || !step.target()?.matches(TOGGLE)) return;
  if (hooks.call("attribution").origin === "focus") sample("focus");
}

/** Blocks typed text from pressing a button that the page has moved the focus to. */
function onKey(event: Event): void {
  const { key } = event as KeyboardEvent;
  if (step && event.type === "keydown") step.key = key.length > 1 ? key : "";
  if (!step || !guardsKeys || !["Enter", " "].includes(key)) return;
  const focused = focusedElement();
  if (!focused || focused === step.target() || isEditable(focused) || !focused.matches(CONTROL))
    return;
  if (event.type === "keydown") step.browserState.heldBack = true;
  blockEvent(event);
}

export function listen(): void {
  const pointerEvents =
    "pointerdown mousedown touchstart pointerup mouseup touchend click dblclick auxclick contextmenu";
  for (const type of pointerEvents.split(" "))
    addEventListener(type, onPointer, { capture: true, passive: false });
  for (const type of ["keydown", "keyup"]) addEventListener(type, onKey, true);
  addEventListener("pointermove", recordPointer, true);
  addEventListener("mouseup", onRelease);
  addEventListener("focusin", onFocus, true);
  addEventListener("drop", onDrop, true);
  for (const type of ["scroll", "scrollend"])
    addEventListener(type, () => (isScrolling = type === "scroll"), true);
  addEventListener("DOMContentLoaded", sampleSoon);
  addEventListener("submit", onBrowserEvent, true);
  BrowserState.listen(onBrowserEvent);
}

function onDrop(): void {
  if (step) endDrag(step);
}

function onBrowserEvent(event: Event): void {
  step?.handleEvent(event);
}

export interface StepProgress {
  missed: boolean;
  work: Workload;
  facts?: StepFacts;
  expectsDownload: boolean;
  heldBack: boolean;
  hasFocusMoved: boolean;
}

/** Waits up to `timeout` for anything to happen, then for a frame, and returns the step's state. */
export async function poll(timeout: number, isInView: boolean): Promise<StepProgress> {
  if (timeout) {
    await new Promise<void>((resume) => {
      wake = resume;
      sleep(timeout).then(() => resume());
    });
  }
  if (step?.isPressing) endPress(step);
  const frameRequestedAt = performance.now();
  await (isInView ? nextFrame() : nextTask());
  const isDue =
    !timeout || performance.now() > tracker.capturedAt + tracker.captureDuration / STEP_SHARE;
  const work = hooks.call("workload");
  if (document.readyState !== "loading" && (isDue || !work.firm.length)) sample();
  if (countStepAnimations()) work.firm.push("a transition");
  // The page learns that an animation has ended only in the next frame.
  if (!work.firm.length && tracker.animationEndedAt > frameRequestedAt) return poll(0, isInView);
  // If the last work rejected a promise, the task that reports it is queued by now.
  if (!work.firm.length) await nextTask();
  const hasScrolled = scrolledAt > (step?.log.startedAt ?? Infinity);
  const scrollWait = isScrolling ? SCROLL_END_MS : SCROLL_SETTLE_MS;
  work.loose ||= hasScrolled && performance.now() < scrolledAt + scrollWait;
  return {
    missed: Boolean(step) && missed,
    work,
    facts: step?.facts(work),
    expectsDownload: step?.browserState.expectsDownload ?? false,
    heldBack: step?.browserState.heldBack ?? false,
    hasFocusMoved: step?.browserState.hasFocusMoved() ?? false,
  };
}

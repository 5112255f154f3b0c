/** Watches the page: between steps to learn its habits, and during one to report its facts. */

import { type Gesture, isOwn, type Workload } from "../../shared/protocol";
import { tellPasswords } from "../aiming/fields";
import { receives } from "../aiming/reach";
import { CONTROL, isEditable, TOGGLE } from "../controls";
import { keepRow } from "../describe";
import { elementAt, focusedElement, nextFrame, nextTask, pause } from "../dom";
import { heard, hooks } from "../hooks";
import { forgetAttributes } from "../seeing/attributes";
import {
  type Change,
  countMotions,
  disownMotions,
  isMoving,
  mirror,
  refresh,
} from "../seeing/mirror";
import { places } from "../seeing/sight";
import { habits, isForeign } from "./habits";
import { notePointer } from "./layout";
import { followFaces } from "./shown";
import { Sidelines } from "./sidelines";
import { type Facts, Step, tell } from "./step";

/** The share of the page's time that reading may take, between steps and during one. */
const IDLE_SHARE = 1 / 20;
const STEP_SHARE = 1 / 3;
const IDLE_INTERVAL = 40;
const SCROLL_REST = 50;
const FRESH = 60;

let step: Step | undefined;
/** Where the next press must land; null if not in this frame; undefined if anywhere. */
let expected: Element | null | undefined;
let [missed, guardsKeys, isScheduled] = [false, false, false];
let scrolledAt = 0;
let wake = () => {};

/** The style sheet answers a hover, and the browser scrolls, with no code running. */
function blameBrowser(change: Change, gesture: Gesture): void {
  const { facet, isGuessed, activity } = change;
  if (facet === "scroll") {
    const scroller = gesture === "scroll" || gesture === "keys" ? undefined : activity.scroller;
    if (scroller || isGuessed) change.blame = scroller ?? { origin: "input" };
  } else if (gesture === "hover" && isGuessed && facet !== "value") {
    change.blame = { origin: "input" };
  }
}

function noteHover(change: Change): void {
  const { facet, blame, after } = change;
  if (facet !== "appeared" && facet !== "text") return;
  const isByHover = blame.origin === "hover" || (step?.gesture === "hover" && isOwn(blame));
  const hasControls = after.element.matches(CONTROL) || after.element.querySelector(CONTROL);
  after.place.byHover = isByHover && !hasControls;
}

/** Reads the page. `guess` names the cause of what no mutation explains. */
export function sample(guess?: "hover" | "focus"): void {
  const changes = refresh(step, guess && { origin: guess });
  for (const change of changes) {
    if (step && !guess) blameBrowser(change, step.gesture);
    // The focus sets no value, so a press did.
    if (guess === "focus" && step?.isPressing && change.isGuessed && change.facet === "value")
      change.blame = { origin: "press" };
    noteHover(change);
    if (change.facet === "scroll" && isOwn(change.blame) && !habits.isUsual(change))
      scrolledAt = change.at;
    if (change.facet === "appeared") change.after.place.opening = step?.openingOf(change) ?? null;
    if (step) step.log.add(change);
    else if (isForeign(change)) habits.learn(change);
  }
  followFaces(changes, step?.target());
  // Half-typed passwords are not worth hiding, and skfiy knows what it types.
  if (step?.gesture !== "keys") tellPasswords();
}

async function sampleSoon(): Promise<void> {
  wake();
  if (isScheduled || document.readyState === "loading") return;
  isScheduled = true;
  const interval = step
    ? mirror.cost / STEP_SHARE
    : Math.max(IDLE_INTERVAL, mirror.cost / IDLE_SHARE);
  const wait = mirror.readAt + Math.min(interval, 2000) - performance.now();
  await (wait > 0 ? pause(wait) : nextTask());
  isScheduled = false;
  if (mirror.isDirty) sample();
}

mirror.onDirty = sampleSoon;
heard.workEnded = () => wake();
heard.copied = (text) => step?.sidelines.add({ kind: "clipboard", text });
heard.threw = (text, wasCaught) => tell({ type: "error", text, wasCaught });

export interface Arming {
  gesture: Gesture;
  number: number;
  target?: Element;
  /** Whether a press is coming, here or in another frame. */
  presses: boolean;
  guardsKeys: boolean;
}

export function arm(arming: Arming): void {
  rest();
  catchUp("hover");
  disownMotions();
  forgetAttributes();
  hooks.call("arm", arming.gesture, arming.number);
  step = new Step(arming.gesture, arming.target);
  step.sidelines.isTyping = arming.guardsKeys;
  expected = arming.presses ? (arming.target ?? null) : undefined;
  [missed, guardsKeys, isScheduled] = [false, arming.guardsKeys, false];
}

export function stepTarget(): Element | undefined {
  return step?.target();
}

/** Putting the focus on the target is part of reaching it, when the input is keys. */
export function afterFocus(): void {
  sample("focus");
  step?.sidelines.restart();
}

/** Reads the page, unless that was done a moment ago and nothing has stirred since. */
export function catchUp(guess?: "hover"): void {
  const isRecent = performance.now() < mirror.readAt + FRESH;
  if (!isRecent || mirror.isDirty || isMoving() || hooks.call("hasRun")) sample(guess);
}

/** Ends the step. `kept` are the entries of its last facts that the judge did not set aside. */
export function rest(kept: number[] = []): void {
  if (!step) return;
  const [target, entries] = [step.target(), step.entriesAt(kept)];
  const changed = entries.map(({ after }) => after.element);
  if (target) keepRow(target, changed);
  step.log.close(entries);
  step = undefined;
  hooks.call("rest");
}

function block(event: Event): void {
  event.stopImmediatePropagation();
  event.preventDefault();
}

function onPointer(event: Event): void {
  if (!step || !event.isTrusted) return;
  if (event.type === "pointerdown" && expected !== undefined) {
    const { clientX, clientY } = event as PointerEvent;
    const hit = elementAt(clientX, clientY);
    const current = expected?.isConnected ? expected : expected && places.get(expected)?.element;
    missed = !current || current.textContent !== expected?.textContent || !receives(current, hit);
    expected = undefined;
  }
  if (missed) {
    block(event);
    return;
  }
  if (event.type === "pointerdown") step.isPressing = true;
  if (event.type === "pointerup" && step.gesture === "drag") endDrag(step);
  // A box is ticked before its click is dispatched.
  const last = step.target()?.matches(TOGGLE) ? /mouseup|click/ : /click|contextmenu/;
  if (step.isPressing && last.test(event.type)) endPress(step);
}

/** By the time of the click, focus and press styling are on, and its handlers have yet to run. */
function endPress(pressed: Step): void {
  sample("focus");
  pressed.isPressing = false;
}

function endDrag(dragged: Step): void {
  endPress(dragged);
  dragged.log.lastInput = performance.now();
}

/** A label gives its box the focus after its own click, and before the box's. */
function onFocus(): void {
  if (step?.gesture === "click" && !step.isPressing && step.target()?.matches(TOGGLE))
    if (hooks.call("blame").origin === "focus") sample("focus");
}

/** Typed text must not press a button to which the page has moved the focus. */
function onKey(event: Event): void {
  const { key } = event as KeyboardEvent;
  if (step && event.type === "keydown") step.key = key.length > 1 ? key : "";
  if (!step || !guardsKeys || !["Enter", " "].includes(key)) return;
  const focused = focusedElement();
  if (!focused || focused === step.target() || isEditable(focused) || !focused.matches(CONTROL))
    return;
  if (event.type === "keydown") step.sidelines.heldBack = true;
  block(event);
}

export function listen(): void {
  const pointerEvents =
    "pointerdown mousedown touchstart pointerup mouseup touchend click dblclick auxclick contextmenu";
  for (const type of pointerEvents.split(" "))
    addEventListener(type, onPointer, { capture: true, passive: false });
  for (const type of ["keydown", "keyup"]) addEventListener(type, onKey, true);
  addEventListener("pointermove", notePointer, true);
  addEventListener("focusin", onFocus, true);
  addEventListener("drop", onDrop, true);
  addEventListener("DOMContentLoaded", sampleSoon);
  addEventListener("submit", onSideline, true);
  Sidelines.listen(onSideline);
}

function onDrop(): void {
  if (step) endDrag(step);
}

function onSideline(event: Event): void {
  step?.hear(event);
}

export interface Progress {
  missed: boolean;
  work: Workload;
  facts?: Facts;
  expectsDownload: boolean;
  heldBack: boolean;
  hasFocusMoved: boolean;
}

/** Waits up to `patience` for anything to happen, then for a frame, and says where things stand. */
export async function poll(patience: number, isInView: boolean): Promise<Progress> {
  if (patience) {
    await new Promise<void>((resume) => {
      wake = resume;
      pause(patience).then(() => resume());
    });
  }
  if (step?.isPressing) endPress(step);
  const framedAt = performance.now();
  await (isInView ? nextFrame() : nextTask());
  const isDue = !patience || performance.now() > mirror.readAt + mirror.cost / STEP_SHARE;
  const work = hooks.call("workload");
  if (document.readyState !== "loading" && (isDue || !work.firm.length)) sample();
  if (countMotions()) work.firm.push("a transition");
  // An animation's end is told to the page only in the next frame.
  if (!work.firm.length && mirror.stilledAt > framedAt) return poll(0, isInView);
  // A promise that the last of its work rejected is reported in a task that is queued by now.
  if (!work.firm.length) await nextTask();
  const hasScrolled = scrolledAt > (step?.log.since ?? Infinity);
  work.loose ||= hasScrolled && performance.now() < scrolledAt + SCROLL_REST;
  return {
    missed: Boolean(step) && missed,
    work,
    facts: step?.facts(work),
    expectsDownload: step?.sidelines.expectsDownload ?? false,
    heldBack: step?.sidelines.heldBack ?? false,
    hasFocusMoved: step?.sidelines.hasFocusMoved() ?? false,
  };
}

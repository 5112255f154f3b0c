/** Watches the page: between steps to learn its habits, and during one for its effects. */

import type { Gesture } from "../../shared/protocol";
import { tellPasswords } from "../aiming/fields";
import { receives, standIn } from "../aiming/reach";
import { CONTROL, isEditable, TOGGLE } from "../controls";
import { keepRow } from "../describe";
import { closest, elementAt, focusedElement, nextFrame, nextTask } from "../dom";
import { heard, hooks } from "../hooks";
import { countMotions, disownMotions, isMoving, mirror, refresh } from "../seeing/mirror";
import { places } from "../seeing/sight";
import { noteAddress, weighAddress } from "./address";
import { habits, isForeign } from "./habits";
import { type Report, report } from "./report";
import { Sidelines } from "./sidelines";
import { Trial, Weight } from "./trial";

/** The share of the page's time that reading may take, between steps and during one. */
const IDLE_SHARE = 1 / 20;
const STEP_SHARE = 1 / 3;
const IDLE_INTERVAL = 40;
const SCROLL_REST = 50;
const FRESH = 60;

interface Step {
  trial: Trial;
  sidelines: Sidelines;
  target: () => Element | undefined;
  /** Where the next press must land; null if not in this frame; undefined if anywhere. */
  expected?: Element | null;
  missed: boolean;
  guardsKeys: boolean;
}

let step: Step | undefined;
let isScheduled = false;
let scrolledAt = 0;
let wake = () => {};

/** Reads the page. `guess` names the cause of what no mutation explains. */
export function sample(guess?: "hover" | "focus"): void {
  const trial = step?.trial;
  const isDirect = trial?.gesture === "hover" || trial?.gesture === "scroll";
  for (const change of refresh(trial, guess && { origin: guess })) {
    const { facet, isGuessed } = change;
    const fitsGesture =
      trial?.gesture === "hover" ? facet !== "value" && facet !== "scroll" : facet === "scroll";
    // The style sheet answers a hover, and the browser a wheel, with no code running.
    if (isDirect && isGuessed && fitsGesture && !guess) change.blame = { origin: "step" };
    // So does a smooth scroll go on, after the code that began it.
    if (trial && facet === "scroll" && change.blame.origin === "unknown")
      change.blame = { origin: "step" };
    // A box is ticked before its click is dispatched.
    if (guess === "focus" && facet === "states" && change.after.element.matches("input"))
      change.blame = { origin: "step" };
    const isByHover =
      change.blame.origin === "hover" ||
      (trial?.gesture === "hover" && change.blame.origin === "step");
    if (facet === "appeared" || facet === "text")
      change.after.place.byHover =
        isByHover &&
        !change.after.element.querySelector(CONTROL) &&
        !change.after.element.matches(CONTROL);
    if (facet === "scroll" && change.blame.origin !== "hover" && !habits.isUsual(change))
      scrolledAt = change.at;
    if (trial) trial.note(change);
    else if (isForeign(change)) habits.learn(change);
  }
  // Half-typed passwords are not worth hiding, and skfiy knows what it types.
  if (trial?.gesture !== "keys") tellPasswords();
}

async function sampleSoon(): Promise<void> {
  wake();
  if (isScheduled || document.readyState === "loading") return;
  isScheduled = true;
  const pause = step ? mirror.cost / STEP_SHARE : Math.max(IDLE_INTERVAL, mirror.cost / IDLE_SHARE);
  const wait = mirror.readAt + Math.min(pause, 2000) - performance.now();
  await (wait > 0 ? new Promise((resume) => setTimeout(resume, wait)) : nextTask());
  isScheduled = false;
  if (mirror.isDirty) sample();
}

mirror.onDirty = sampleSoon;
heard.workEnded = () => wake();
heard.copied = (text) => step?.sidelines.add({ kind: "clipboard", text });

export interface Arming {
  gesture: Gesture;
  target?: Element;
  /** Whether a press is coming, here or in another frame. */
  presses: boolean;
  guardsKeys: boolean;
}

/** A hidden checkbox is drawn by its label, or by the box around it. */
function faceOf(control: Element): Element[] {
  const around = closest(control, "label") ?? control.parentElement;
  const isDrawnAround = control.matches(TOGGLE) && around && around.childElementCount < 5;
  return isDrawnAround && around !== document.body ? [around] : [standIn(control)];
}

export function arm({ gesture, target, presses, guardsKeys }: Arming): void {
  rest();
  catchUp("hover");
  disownMotions();
  hooks.call("arm", gesture);
  const place = target && places.get(target);
  const current = () => (target?.isConnected ? target : place?.element);
  const formerFocus = focusedElement();
  const handled = () =>
    [current(), formerFocus, focusedElement()].flatMap((each) =>
      each ? faceOf(closest(each, CONTROL) ?? each) : [],
    );
  const expected = presses ? (target ?? null) : undefined;
  const trial = new Trial(gesture, handled);
  step = {
    trial,
    sidelines: new Sidelines(gesture, current),
    target: current,
    expected,
    missed: false,
    guardsKeys,
  };
  isScheduled = false;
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

export function rest(): void {
  if (!step) return;
  const target = step.target();
  if (target)
    keepRow(
      target,
      step.trial.findings().map(({ after }) => after.element),
    );
  step.trial.close();
  step = undefined;
  hooks.call("rest");
}

function block(event: Event): void {
  event.stopImmediatePropagation();
  event.preventDefault();
}

function onPointer(event: Event): void {
  if (!step || !event.isTrusted) return;
  const { expected, trial } = step;
  if (event.type === "pointerdown" && expected !== undefined) {
    const { clientX, clientY } = event as PointerEvent;
    const hit = elementAt(clientX, clientY);
    const current = expected?.isConnected ? expected : expected && places.get(expected)?.element;
    step.missed =
      !current || current.textContent !== expected?.textContent || !receives(current, hit);
    step.expected = undefined;
  }
  if (step.missed) {
    block(event);
    return;
  }
  if (event.type === "pointerdown") trial.isPressing = true;
  if (event.type === "pointerup" && trial.gesture === "drag") endDrag(trial);
  if (trial.isPressing && /click|contextmenu/.test(event.type)) endPress(trial);
}

/** By the time of the click, focus and press styling are on, and its handlers have yet to run. */
function endPress(trial: Trial): void {
  sample("focus");
  trial.isPressing = false;
}

function endDrag(trial: Trial): void {
  endPress(trial);
  trial.lastInput = performance.now();
}

/** Typed text must not press a button to which the page has moved the focus. */
function onKey(event: Event): void {
  const activates = ["Enter", " "].includes((event as KeyboardEvent).key);
  if (!step?.guardsKeys || !activates) return;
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
  addEventListener("drop", onDrop, true);
  addEventListener("DOMContentLoaded", sampleSoon);
  Reflect.get(window, "navigation")?.addEventListener("currententrychange", noteAddress);
  Sidelines.listen(onSideline);
}

function onDrop(): void {
  if (step) endDrag(step.trial);
}

function onSideline(event: Event): void {
  step?.sidelines.hear(event);
}

export interface Progress {
  missed: boolean;
  reports: Report[];
  /** A change needs more watching, or a loop has yet to draw. */
  isDoubtful: boolean;
  firm: string[];
  loose: boolean;
  usedWorker: boolean;
  expectsDownload: boolean;
  heldBack: boolean;
  hasFocusMoved: boolean;
  /** Whether a change of address, if there is one, is the step's. */
  ownsAddress: boolean;
}

/** Waits up to `patience` for anything to happen, then for a frame, and says where things stand. */
export async function poll(patience: number, isInView: boolean): Promise<Progress> {
  if (patience) {
    await new Promise<void>((resume) => {
      wake = resume;
      setTimeout(resume, patience);
    });
  }
  if (step?.trial.isPressing) endPress(step.trial);
  const framedAt = performance.now();
  await (isInView ? nextFrame() : nextTask());
  const isDue = !patience || performance.now() > mirror.readAt + mirror.cost / STEP_SHARE;
  const work = hooks.call("workload");
  if (document.readyState !== "loading" && (isDue || !work.firm.length)) sample();
  const firm = countMotions() ? [...work.firm, "a transition"] : work.firm;
  // An animation's end is told to the page only in the next frame.
  if (!firm.length && mirror.stilledAt > framedAt) return poll(0, isInView);
  step?.trial.noteLoops(work);
  const address = weighAddress(step?.trial.since ?? Infinity);
  const found = step?.sidelines.withoutEmptyJump(step.trial.findings()) ?? [];
  const sidelines = step?.sidelines.reports() ?? [];
  const hasEffect = sidelines.length > 0 || found.some(({ weight }) => weight === Weight.effect);
  return {
    missed: step?.missed ?? false,
    reports: hasEffect ? [...report(found), ...sidelines] : [],
    isDoubtful:
      Boolean(step) &&
      (work.loopDue || [address, ...found.map(({ weight }) => weight)].includes(Weight.doubtful)),
    firm,
    loose:
      work.loose ||
      step?.trial.hasLikelyChange() ||
      (Boolean(step) &&
        scrolledAt > (step?.trial.since ?? 0) &&
        performance.now() < scrolledAt + SCROLL_REST),
    usedWorker: work.usedWorker,
    expectsDownload: step?.sidelines.expectsDownload ?? false,
    heldBack: step?.sidelines.heldBack ?? false,
    hasFocusMoved: step?.sidelines.hasFocusMoved() ?? false,
    ownsAddress: address === Weight.effect,
  };
}

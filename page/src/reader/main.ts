/** Runs in an isolated world of each frame. Python calls the functions of `api`, through `skfiy`. */

import type { Gesture } from "../shared/protocol";
import { hazardsIn } from "../shared/safety";
import { CONTROL, isEditable } from "./controls";
import { describe, elementOf, lookUpRef } from "./describe";
import {
  addDocument,
  addShadowRoot,
  closest,
  collapseWhitespace,
  elementAt,
  focusedElement,
  forEachRoot,
  frameIdOf,
  frameOwnerOf,
  isWithin,
  nextFrame,
  pointFromFrame,
  pointIntoFrame,
  registerFrame,
  selectAll,
} from "./dom";
import { connectHooks, hooks } from "./hooks-client";
import { outline } from "./outline";
import { identities, textOf } from "./snapshot/node";
import { markDirty, snapshotOf, tracker } from "./snapshot/tracker";
import { pageText } from "./step/step";
import * as watch from "./step/watch";
import * as fields from "./targeting/fields";
import { markupHintsOf } from "./targeting/fields";
import { find, findSelectWithOption, type Query, visibleControls } from "./targeting/find";
import {
  elementFactsOf,
  findInputPoint,
  findPointThroughFrame,
  type Point,
  scrollIntoReach,
  visibleCenterOf,
  wheelPoint,
} from "./targeting/hit-test";
import {
  clickTriggers,
  enterTriggers,
  isOnEmptyCell,
  shortcutTriggers,
} from "./targeting/triggers";

const SMALL_PAGE = 3000;

/** The element of an id, or the one that has been drawn in its place. */
function current(id: number): Element {
  const element = elementOf(id);
  const successor = element?.isConnected ? element : element && identities.get(element)?.element;
  if (!successor?.isConnected) throw new Error("skfiy: gone");
  return successor;
}

function owner(frame: string): Element {
  const element = frameOwnerOf(frame);
  if (!element?.isConnected) throw new Error("skfiy: gone");
  return element;
}

function scope(id: number | null): Element | undefined {
  return id === null ? undefined : current(id);
}

/** An element, or the way into the frame that holds it. */
function located(element: Element | null, point?: Point) {
  const frame = element && frameIdOf(element);
  if (element && frame) return { frame, point: point && pointIntoFrame(element, point) };
  return { id: element ? describe(closest(element, CONTROL) ?? element).id : null };
}

const api = {
  adoptFrame: registerFrame,
  adoptShadow(root: ShadowRoot) {
    addShadowRoot(root);
    watch.sample();
  },
  root: () => document.documentElement,
  isSmallAndParsed: () =>
    document.readyState !== "loading" && document.getElementsByTagName("*").length <= SMALL_PAGE,
  wheelPoint,
  takesDrop: fields.acceptsDrop,
  current,
  nextFrame,
  poll: watch.poll,
  rest: watch.endStep,
  text() {
    watch.sampleIfStale();
    return pageText();
  },

  /** Catches up with the page, and says which of the given frames can be seen in it. */
  refresh(frames: string[]) {
    watch.sampleIfStale();
    return api.shownFrames(frames);
  },
  shownFrames(frames: string[]) {
    return frames.filter((id) => snapshotOf(frameOwnerOf(id) ?? document.head)?.isVisible);
  },
  page() {
    const { width = innerWidth, height = innerHeight } = visualViewport ?? {};
    return {
      title: document.title,
      width,
      height,
      withScrollBars: { width: innerWidth, height: innerHeight },
      x: scrollX,
      y: scrollY,
      ratio: devicePixelRatio,
    };
  },
  outline(bytes: number, wanted: string | null, within: number | null) {
    const root = within === null ? tracker.snapshot : snapshotOf(current(within));
    return root ? outline(root, bytes, wanted ?? undefined) : { lines: [], leftOut: 0 };
  },
  shows(text: string) {
    watch.sampleIfStale();
    return textOf(tracker.snapshot).normalize().includes(collapseWhitespace(text).normalize());
  },
  hazards: () => hazardsIn(selectAll),
  /** Asked before and after a screenshot, which is steady if the two answers are the same. */
  exposure() {
    if (tracker.isDirty) watch.sample();
    return { ...fields.screenshotText(), ...api.page(), stirs: tracker.changeCount };
  },

  find: (query: Omit<Query, "within">, within: number | null) =>
    find({ ...query, within: scope(within) }),
  controls: (prefers: Query["prefers"], within: number | null) =>
    visibleControls(prefers, scope(within)),
  selectWith: findSelectWithOption,
  lookUp(id: number) {
    const { element, changed } = lookUpRef(id);
    return { changed, now: changed && element ? describe(element, true) : null };
  },
  at: (point: Point) => located(elementAt(...point), point),
  focused: () => located(focusedElement()),
  scrollTo: (id: number) => scrollIntoReach(current(id)),
  hints: (ids: number[]) => ids.map((id) => markupHintsOf(current(id))),
  facts: (id: number) => elementFactsOf(current(id)),
  isShown: (id: number) => Boolean(snapshotOf(current(id))),
  spot: (id: number, needsPointer: boolean, pixel: Point | null, mayScroll: boolean) =>
    findInputPoint(current(id), needsPointer, pixel, mayScroll),
  middle: (id: number) => visibleCenterOf(current(id)),
  fromFrame: (frame: string, point: Point) => pointFromFrame(owner(frame), point),
  framesIn: (id: number) =>
    selectAll("iframe,frame")
      .filter((each) => isWithin(each, current(id)))
      .map(frameIdOf),
  spotThrough: (frame: string, point: Point, box: number[]) =>
    findPointThroughFrame(owner(frame), point, box),
  /** With a point, for what is under it: a card may have a button there. */
  triggers(id: number, key: "Enter" | null, point: Point | null) {
    const element = current(id);
    if (key) return enterTriggers(element);
    if (point) return clickTriggers(elementAt(...point) ?? element);
    return clickTriggers((!isEditable(element) && element.ariaActiveDescendantElement) || element);
  },
  ofShortcut: shortcutTriggers,
  isOnEmptyCell: (id: number) => isOnEmptyCell(current(id)),

  arm(gesture: Gesture, id: number | null, presses: boolean, guardsKeys: boolean, number: number) {
    watch.arm({ gesture, number, target: scope(id), presses, guardsKeys });
  },
  focus(id: number, caret: "all" | "end" | "keep") {
    hooks.call("focusing");
    const hasFocus = fields.focusField(current(id), caret);
    watch.afterFocus();
    return hasFocus;
  },

  field: (id: number) => fields.readField(current(id)),
  fields: () => fields.visibleFields().map((field) => elementFactsOf(field)),
  accepts: (id: number, text: string) => fields.acceptsValue(current(id), text),
  options: (id: number) => fields.optionsOf(current(id) as HTMLSelectElement),
  pick: (id: number, value: string | number) => fields.setPickerValue(current(id), value),
  isMultiline: (id: number) => isEditable(current(id)) && !current(id).matches("input"),
  hasSuggestions: (id: number) => current(id).matches("input[list]"),
  isExpanded: (id: number) => current(id).ariaExpanded === "true",
  takesSeveral: (id: number) => Boolean(closest(current(id), "[aria-multiselectable=true]")),
  takesSeveralFiles: (id: number) => fields.fileInputOf(current(id))?.matches("[multiple]"),
  fileInput: (id: number) => fields.fileInputOf(current(id)),
};

let known = document;

/** The first page of a pop-up or a frame may take over the blank one's window, scripts and all. */
function followDocument(): void {
  const isNew = known !== document;
  known = document;
  // The nodes of a document that has gone carry no events.
  if (isNew) document.adoptNode(hooks.node);
  // Nor does a pop-up while it waits for its scripts, so they could not meet then.
  connectHooks();
  if (!isNew) return;
  addDocument();
  markDirty();
}

function skfiy(name: keyof typeof api, ...args: unknown[]): unknown {
  followDocument();
  return Reflect.apply(api[name], api, args);
}

Object.assign(globalThis, { skfiy });
addEventListener("readystatechange", followDocument, true);
forEachRoot((root) => {
  if (root !== document) return;
  watch.listen();
  // Opening a document anew removes the window's listeners.
  new MutationObserver(watch.listen).observe(document, { childList: true });
});

/** Runs in an isolated world of each frame. Python calls the functions of `api`, through `skfiy`. */

import type { Gesture } from "../shared/protocol";
import { hazardsIn } from "../shared/safety";
import { factsOf, middleOf, spotOf, spotThrough } from "./aiming/aim";
import * as fields from "./aiming/fields";
import { controls, find, type Query, selectWith } from "./aiming/find";
import { isOnEmptyCell } from "./aiming/placement";
import { type Point, scrollTo, wheelPoint } from "./aiming/reach";
import { ofClick, ofEnter, ofShortcut } from "./aiming/triggers";
import { CONTROL, isEditable } from "./controls";
import { describe, elementOf, lookUp } from "./describe";
import {
  addDocument,
  addShadow,
  closest,
  collapse,
  elementAt,
  focusedElement,
  forEachRoot,
  isWithin,
  nextFrame,
  selectAll,
} from "./dom";
import { adoptFrame, frameIdOf, fromFrame, intoFrame, ownerOf } from "./frames";
import { hintsOf } from "./hints";
import { hooks, meetHooks } from "./hooks";
import { pageText } from "./judging/step";
import * as watch from "./judging/watch";
import { outline } from "./outline";
import { mirror, sightOf, soil } from "./seeing/mirror";
import { places, textOf } from "./seeing/sight";

const SMALL_PAGE = 3000;

/** The element of an id, or the one that has been drawn in its place. */
function current(id: number): Element {
  const element = elementOf(id);
  const successor = element?.isConnected ? element : element && places.get(element)?.element;
  if (!successor?.isConnected) throw new Error("skfiy: gone");
  return successor;
}

function owner(frame: string): Element {
  const element = ownerOf(frame);
  if (!element?.isConnected) throw new Error("skfiy: gone");
  return element;
}

function scope(id: number | null): Element | undefined {
  return id === null ? undefined : current(id);
}

/** An element, or the way into the frame that holds it. */
function located(element: Element | null, point?: Point) {
  const frame = element && frameIdOf(element);
  if (element && frame) return { frame, point: point && intoFrame(element, point) };
  return { id: element ? describe(closest(element, CONTROL) ?? element).id : null };
}

const api = {
  adoptFrame,
  adoptShadow(root: ShadowRoot) {
    addShadow(root);
    watch.sample();
  },
  root: () => document.documentElement,
  isSmallAndParsed: () =>
    document.readyState !== "loading" && document.getElementsByTagName("*").length <= SMALL_PAGE,
  wheelPoint,
  takesDrop: fields.takesDrop,
  current,
  nextFrame,
  poll: watch.poll,
  rest: watch.rest,
  text() {
    watch.catchUp();
    return pageText();
  },

  /** Catches up with the page, and says which of the given frames can be seen in it. */
  refresh(frames: string[]) {
    watch.catchUp();
    return api.shownFrames(frames);
  },
  shownFrames(frames: string[]) {
    return frames.filter((id) => sightOf(ownerOf(id) ?? document.head)?.visible);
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
    const root = within === null ? mirror.sight : sightOf(current(within));
    return root ? outline(root, bytes, wanted ?? undefined) : { lines: [], leftOut: 0 };
  },
  shows(text: string) {
    watch.catchUp();
    return textOf(mirror.sight).normalize().includes(collapse(text).normalize());
  },
  hazards: () => hazardsIn(selectAll),
  /** Asked before and after a screenshot, which is steady if the two answers are the same. */
  exposure() {
    if (mirror.isDirty) watch.sample();
    return { ...fields.exposure(), ...api.page(), stirs: mirror.stirs };
  },

  find: (query: Omit<Query, "within">, within: number | null) =>
    find({ ...query, within: scope(within) }),
  controls: (prefers: Query["prefers"], within: number | null) => controls(prefers, scope(within)),
  selectWith,
  lookUp(id: number) {
    const { element, changed } = lookUp(id);
    return { changed, now: changed && element ? describe(element, true) : null };
  },
  at: (point: Point) => located(elementAt(...point), point),
  focused: () => located(focusedElement()),
  scrollTo: (id: number) => scrollTo(current(id)),
  hints: (ids: number[]) => ids.map((id) => hintsOf(current(id))),
  facts: (id: number) => factsOf(current(id)),
  isShown: (id: number) => Boolean(sightOf(current(id))),
  spot: (id: number, needsPointer: boolean, pixel: Point | null, mayScroll: boolean) =>
    spotOf(current(id), needsPointer, pixel, mayScroll),
  middle: (id: number) => middleOf(current(id)),
  fromFrame: (frame: string, point: Point) => fromFrame(owner(frame), point),
  framesIn: (id: number) =>
    selectAll("iframe,frame")
      .filter((each) => isWithin(each, current(id)))
      .map(frameIdOf),
  spotThrough: (frame: string, point: Point, box: number[]) =>
    spotThrough(owner(frame), point, box),
  /** With a point, for what is under it: a card may have a button there. */
  triggers(id: number, key: "Enter" | null, point: Point | null) {
    const element = current(id);
    if (key) return ofEnter(element);
    if (point) return ofClick(elementAt(...point) ?? element);
    return ofClick((!isEditable(element) && element.ariaActiveDescendantElement) || element);
  },
  ofShortcut,
  isOnEmptyCell: (id: number) => isOnEmptyCell(current(id)),

  arm(gesture: Gesture, id: number | null, presses: boolean, guardsKeys: boolean, number: number) {
    watch.arm({ gesture, number, target: scope(id), presses, guardsKeys });
  },
  focus(id: number, caret: "all" | "end" | "keep") {
    hooks.call("focusing");
    const hasFocus = fields.focus(current(id), caret);
    watch.afterFocus();
    return hasFocus;
  },

  field: (id: number) => fields.readField(current(id)),
  fields: () => fields.visibleFields().map((field) => factsOf(field)),
  accepts: (id: number, text: string) => fields.accepts(current(id), text),
  options: (id: number) => fields.optionsOf(current(id) as HTMLSelectElement),
  pick: (id: number, value: string | number) => fields.pick(current(id), value),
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
  meetHooks();
  if (!isNew) return;
  addDocument();
  soil();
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

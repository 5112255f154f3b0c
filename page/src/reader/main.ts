/** Runs in an isolated world of each frame. Python calls `ReaderApi` through the global `skfiy`. */

import type { Gesture } from "../shared/protocol";
import { type Hazard, hazardsIn } from "../shared/safety";
import { type AxeViolation, findViolations, hasAxe } from "./accessibility";
import { CONTROL, isEditable, isPassword, secretKind } from "./controls";
import { describe, type ElementDescription, elementOf, lookUpRef, visibleText } from "./describe";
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
import { copyWholeText, editorInputOf, keepCopy } from "./editors";
import { connectHooks, hooks } from "./hooks-client";
import { type Outline, outlineInSlices } from "./outline";
import { ownBytes, reportPromptsAndPdfs } from "./outside";
import { identities, textOf } from "./snapshot/node";
import { markDirty, snapshotOf, tracker } from "./snapshot/tracker";
import { pageText } from "./step/step";
import * as watch from "./step/watch";
import * as fields from "./targeting/fields";
import {
  find,
  findSelectWithOption,
  type Matches,
  type Query,
  visibleControls,
} from "./targeting/find";
import {
  type ElementFacts,
  elementFactsOf,
  findInputPoint,
  findPointThroughFrame,
  type InputPoint,
  type Point,
  scrollAreaHeight,
  scrollIntoReach,
  visibleCenterOf,
  wheelPoint,
} from "./targeting/hit-test";
import { type Locator, locatorsOf } from "./targeting/locators";
import { waitForFocus, waitForTimers } from "./targeting/pauses";
import { attributeValues, selectorInFrame } from "./targeting/selectors";
import {
  clickTriggers,
  enterTriggers,
  isOnEmptyCell,
  shortcutTriggers,
  type Triggers,
} from "./targeting/triggers";
import { type RowSearch, seekRow } from "./targeting/virtual-lists";

const SMALL_PAGE = 3000;

/**
 * The calls that Python makes, through `DocumentReader` in src/skfiy/surfaces/web/reader.py.
 * tests/web/test_reader_api.py checks that the two agree. An `id` or `within` names an element.
 */
export interface ReaderApi {
  registerFrame(owner: Element, frameId: string): void;
  registerShadowRoot(root: ShadowRoot): void;
  rootElement(): Element;
  element(id: number): Element;
  secretValues(): string[];
  hasAxe(): boolean;
  violations(most: number): Promise<AxeViolation[]>;
  isSmallAndParsed(): boolean;
  /** Brings the snapshot up to date, and then acts as `visibleFrames`. */
  refresh(frameIds: string[]): string[];
  visibleFrames(frameIds: string[]): string[];
  framesWithin(id: number): (string | undefined)[];

  pageInfo(): PageInfo;
  pageText(): string;
  outline(size: number, find: string | null, within: number | null): Promise<Outline>;
  shows(text: string): boolean;
  hazards(): Hazard[];
  /** Called before and after a screenshot, which is steady if the two answers are the same. */
  screenContent(
    isFullPage: boolean,
  ): PageInfo & { text: string; showsPassword: boolean; changeCount: number };
  ownBytes(limit: number): Promise<string | null>;
  closePrompt(key: string): void;

  find(query: ElementQuery, within: number | null, skip: number): Matches | null;
  selectorInFrame(frameId: string, selector: string): string;
  attributeValues(name: string): string[];
  locators(id: number, prefers: Query["prefers"], mayUseRole: boolean): Locator[];
  visibleText(id: number | null): string;
  controls(prefers: Query["prefers"], within: number | null): ElementDescription[];
  selectWithOption(name: string): ElementDescription | undefined;
  refStatus(id: number): { changed?: string; now: ElementDescription | null };
  elementAt(point: Point): ElementOrFrame;
  focusedElement(): ElementOrFrame;
  elementFacts(id: number): ElementFacts;
  markupHints(ids: number[]): ReturnType<typeof fields.markupHintsOf>[];
  isShown(id: number): boolean;

  inputPoint(
    id: number,
    needsPointer: boolean,
    pixel: Point | null,
    mayScroll: boolean,
  ): Promise<InputPoint>;
  inputPointThrough(frameId: string, point: Point, box: number[]): Promise<InputPoint>;
  pointFromFrame(frameId: string, point: Point): Point;
  visibleCenter(id: number): Promise<Point>;
  wheelPoint(): Point;
  scrollAreaHeight(point: Point): number;
  scrollTo(id: number): void;
  seekRow(row: RowSearch, within: number | null): Promise<boolean>;

  /** With a point, describes what is under it, such as a button on a card. */
  clickTriggers(id: number, point: Point | null): Triggers;
  enterTriggers(id: number): Triggers;
  shortcutLabels(key: string, modifiers: string[]): string[];
  isOnEmptyCell(id: number): boolean;

  arm(
    gesture: Gesture,
    id: number | null,
    presses: boolean,
    guardsKeys: boolean,
    stepNumber: number,
  ): void;
  poll(milliseconds: number, awaitsFrame: boolean): Promise<watch.StepProgress>;
  endStep(keptEntries: number[]): void;
  nextFrame(): Promise<void>;

  focus(id: number, caret: "all" | "end" | "keep"): boolean;
  waitForFocus(): Promise<void>;
  waitForTimers(milliseconds: number): Promise<void>;
  isDraggable(id: number): boolean;
  editor(id: number): (fields.EditorState & { input: ElementFacts }) | undefined;
  paste(id: number, text: string): Promise<boolean>;
  copyWholeText(id: number): void;
  keepCopy(id: number): void;
  readField(id: number): ReturnType<typeof fields.readField>;
  textFields(): ElementFacts[];
  acceptsValue(id: number, text: string): boolean;
  options(id: number): ReturnType<typeof fields.optionsOf>;
  pick(id: number, value: string | number): Promise<void>;
  isMultiline(id: number): boolean;
  hasDatalist(id: number): boolean;
  isExpanded(id: number): boolean;
  isMultiselectable(id: number): boolean;
  fileChoice(id: number): ReturnType<typeof fields.fileChoiceOf>;
  acceptsDrop(): boolean;
  fileInput(id: number): Element | undefined;
}

interface PageInfo {
  title: string;
  width: number;
  height: number;
  withScrollBars: { width: number; height: number };
  x: number;
  y: number;
  pixelRatio: number;
}

interface ElementQuery extends Pick<Query, "name" | "prefers" | "isComplete"> {
  selector: string | null;
  role: string | null;
  row: string | null;
}

/** An element's id, or the child frame to ask next and the point inside that frame. */
interface ElementOrFrame {
  id?: number;
  frame?: string;
  point?: Point;
}

/** Returns the element with this id, or the one that the page has rendered in its place. */
function elementById(id: number): Element {
  const element = elementOf(id);
  const successor = element?.isConnected ? element : element && identities.get(element)?.element;
  if (!successor?.isConnected) throw new Error("skfiy: gone");
  return successor;
}

function frameOwner(frame: string): Element {
  const element = frameOwnerOf(frame);
  if (!element?.isConnected) throw new Error("skfiy: gone");
  return element;
}

function optionalElement(id: number | null): Element | undefined {
  return id === null ? undefined : elementById(id);
}

function elementOrFrame(element: Element | null, point?: Point): ElementOrFrame {
  const frame = element && frameIdOf(element);
  if (element && frame) return { frame, point: point && pointIntoFrame(element, point) };
  return { id: element ? describe(closest(element, CONTROL) ?? element).id : undefined };
}

const api: ReaderApi = {
  registerFrame,
  registerShadowRoot(root) {
    addShadowRoot(root);
    watch.sample();
  },
  rootElement: () => document.documentElement,
  element: elementById,
  secretValues: () =>
    (selectAll("input,textarea") as HTMLInputElement[])
      .filter((field) => field.value && (isPassword(field) || secretKind(field)))
      .map((field) => field.value),
  hasAxe,
  violations: findViolations,
  isSmallAndParsed: () =>
    document.readyState !== "loading" && document.getElementsByTagName("*").length <= SMALL_PAGE,
  refresh(frameIds) {
    watch.sampleIfStale();
    return api.visibleFrames(frameIds);
  },
  visibleFrames: (frameIds) =>
    frameIds.filter((id) => snapshotOf(frameOwnerOf(id) ?? document.head)?.isVisible),
  framesWithin: (id) =>
    selectAll("iframe,frame")
      .filter((each) => isWithin(each, elementById(id)))
      .map(frameIdOf),

  pageInfo() {
    const { width = innerWidth, height = innerHeight } = visualViewport ?? {};
    return {
      title: document.title,
      width,
      height,
      withScrollBars: { width: innerWidth, height: innerHeight },
      x: scrollX,
      y: scrollY,
      pixelRatio: devicePixelRatio,
    };
  },
  pageText() {
    watch.sampleIfStale();
    return pageText();
  },
  async outline(size, find, within) {
    const root = within === null ? tracker.snapshot : snapshotOf(elementById(within));
    return root ? outlineInSlices(root, size, find ?? undefined) : { lines: [], leftOut: 0 };
  },
  shows(text) {
    watch.sampleIfStale();
    return textOf(tracker.snapshot).normalize().includes(collapseWhitespace(text).normalize());
  },
  hazards: () => hazardsIn(selectAll),
  ownBytes,
  closePrompt(key) {
    hooks.call("closePrompt", key);
  },
  screenContent(isFullPage) {
    if (tracker.isDirty) watch.sample();
    return {
      ...fields.screenshotText(isFullPage),
      ...api.pageInfo(),
      changeCount: tracker.changeCount,
    };
  },

  find: ({ selector, role, row, ...query }, within, skip) =>
    find(
      {
        ...query,
        selector: selector ?? undefined,
        role: role ?? undefined,
        row: row ?? undefined,
        within: optionalElement(within),
      },
      skip,
    ),
  selectorInFrame: (frameId, selector) => selectorInFrame(frameOwner(frameId), selector),
  attributeValues,
  locators: (id, prefers, mayUseRole) => locatorsOf(elementById(id), prefers, mayUseRole),
  visibleText(id) {
    watch.sampleIfStale();
    return id === null ? textOf(tracker.snapshot) : visibleText(elementById(id));
  },
  controls: (prefers, within) => visibleControls(prefers, optionalElement(within)),
  selectWithOption: findSelectWithOption,
  refStatus(id) {
    const { element, changed } = lookUpRef(id);
    return { changed, now: changed && element ? describe(element, true) : null };
  },
  elementAt: (point) => elementOrFrame(elementAt(...point), point),
  focusedElement: () => elementOrFrame(focusedElement()),
  elementFacts: (id) => elementFactsOf(elementById(id)),
  markupHints: (ids) => ids.map((id) => fields.markupHintsOf(elementById(id))),
  isShown: (id) => Boolean(snapshotOf(elementById(id))),

  inputPoint: (id, needsPointer, pixel, mayScroll) =>
    findInputPoint(elementById(id), needsPointer, pixel, mayScroll),
  inputPointThrough: (frameId, point, box) =>
    findPointThroughFrame(frameOwner(frameId), point, box),
  pointFromFrame: (frameId, point) => pointFromFrame(frameOwner(frameId), point),
  visibleCenter: (id) => visibleCenterOf(elementById(id)),
  wheelPoint,
  scrollAreaHeight,
  seekRow: (row, within) => seekRow(row, optionalElement(within)),
  scrollTo: (id) => scrollIntoReach(elementById(id)),

  clickTriggers(id, point) {
    const element = elementById(id);
    if (point) return clickTriggers(elementAt(...point) ?? element);
    return clickTriggers((!isEditable(element) && element.ariaActiveDescendantElement) || element);
  },
  enterTriggers: (id) => enterTriggers(elementById(id)),
  shortcutLabels: shortcutTriggers,
  isOnEmptyCell: (id) => isOnEmptyCell(elementById(id)),

  arm(gesture, id, presses, guardsKeys, stepNumber) {
    watch.arm({ gesture, number: stepNumber, target: optionalElement(id), presses, guardsKeys });
  },
  poll: watch.poll,
  endStep: watch.endStep,
  nextFrame,

  focus(id, caret) {
    hooks.call("focusing");
    const hasFocus = fields.focusField(elementById(id), caret);
    watch.afterFocus();
    return hasFocus;
  },
  waitForFocus,
  waitForTimers,
  isDraggable: (id) => Boolean(closest(elementById(id), "[draggable=true]")),
  editor(id) {
    const input = editorInputOf(elementById(id)) ?? elementById(id);
    const state = fields.editorStateOf(input);
    return state && { ...state, input: elementFactsOf(input) };
  },
  paste: (id, text) => fields.pasteText(elementById(id), text),
  copyWholeText: (id) => copyWholeText(elementById(id)),
  keepCopy: (id) => keepCopy(elementById(id)),
  readField: (id) => fields.readField(elementById(id)),
  textFields: () => fields.visibleFields().map((field) => elementFactsOf(field)),
  acceptsValue: (id, text) => fields.acceptsValue(elementById(id), text),
  options: (id) => fields.optionsOf(elementById(id) as HTMLSelectElement),
  pick: (id, value) => fields.setPickerValue(elementById(id), value),
  isMultiline: (id) => isEditable(elementById(id)) && !elementById(id).matches("input"),
  hasDatalist: (id) => elementById(id).matches("input[list]"),
  isExpanded: (id) => elementById(id).ariaExpanded === "true",
  isMultiselectable: (id) => Boolean(closest(elementById(id), "[aria-multiselectable=true]")),
  fileChoice: (id) => fields.fileChoiceOf(elementById(id)),
  acceptsDrop: fields.acceptsDrop,
  fileInput: (id) => fields.fileInputOf(elementById(id)),
};

let knownDocument = document;

/** Handles a pop-up's or a frame's first page, which may reuse the blank page's window and scripts. */
function followDocument(): void {
  const isNew = knownDocument !== document;
  knownDocument = document;
  // Events are not dispatched on the nodes of a document that has gone.
  if (isNew) document.adoptNode(hooks.node);
  // Nor are they in a pop-up that waits for its scripts, so the hooks may not be connected yet.
  connectHooks();
  if (!isNew) return;
  addDocument();
  markDirty();
}

function skfiy(name: keyof ReaderApi, ...args: unknown[]): unknown {
  followDocument();
  return Reflect.apply(api[name], api, args);
}

Object.assign(globalThis, { skfiy });
reportPromptsAndPdfs();
addEventListener("readystatechange", followDocument, true);
forEachRoot((root) => {
  if (root !== document) return;
  watch.listen();
  // Opening a document anew removes the window's listeners.
  new MutationObserver(watch.listen).observe(document, { childList: true });
});

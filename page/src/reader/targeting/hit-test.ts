/** Finds the point at which input reaches an element, scrolling if needed, or what covers it. */

import {
  BUTTON,
  CONTROL,
  DIALOG,
  FIELD,
  isDisabled,
  isPassword,
  isReadOnly,
  secretKind,
} from "../controls";
import { describe, type ElementDescription, faceOf } from "../describe";
import {
  ancestry,
  boxOf,
  closest,
  type Edges,
  elementAt,
  hasArea,
  intersection,
  isWithin,
  nextFrame,
  parentOf,
  pointFromFrame,
  selectAll,
  viewport,
} from "../dom";
import { drawingOf } from "../editors";
import { snapshotOf } from "../snapshot/tracker";
import { sample } from "../step/watch";
import { type FieldKind, fieldKindOf, fileInputOf } from "./fields";

const MAX_COVER_BUTTONS = 20;
/** The positions across and down a box at which it is hit-tested, in order. */
const SAMPLE_FRACTIONS = [0.5, 0.25, 0.75, 0.08, 0.92];
const MAX_FIELD_HEIGHT = 80;
const MAX_SCROLL_BAR = 20;

/** Where to send input to an element, or why there is no such point. */
export interface InputPoint {
  point?: Point;
  box?: number[];
  cover?: ElementDescription;
  /** The buttons of the covering element, which may dismiss it. */
  waysOut?: ElementDescription[];
  isHidden: boolean;
  hasScrolled: boolean;
}

/** What Python needs to know about a target before it sends input. */
export interface ElementFacts {
  element: ElementDescription;
  kind: FieldKind;
  isControl: boolean;
  isDisabled: boolean;
  isReadOnly: boolean;
  isPassword: boolean;
  secretKind: string;
  hasFileInput: boolean;
}

export function elementFactsOf(element: Element): ElementFacts {
  const snapshot = snapshotOf(element);
  return {
    element: describe(element, true),
    kind: fieldKindOf(element),
    isControl: element.matches(CONTROL) || Boolean(snapshot?.hasPointerCursor),
    isDisabled: isDisabled(element),
    isReadOnly: isReadOnly(element),
    isPassword: isPassword(element),
    secretKind: secretKind(element),
    hasFileInput: Boolean(fileInputOf(element)),
  };
}

export async function findInputPoint(
  element: Element,
  needsPointer: boolean,
  pixel: Point | null,
  mayScroll: boolean,
): Promise<InputPoint> {
  if (pixel) return { point: pixel, box: boxOf(element), isHidden: false, hasScrolled: false };
  return findPointWith(
    element,
    () => hitTest(element, needsPointer),
    () => {
      if (mayScroll) scrollIntoReach(element);
    },
  );
}

/** Converts a point and a box from an iframe to this document, scrolling to them if needed. */
export async function findPointThroughFrame(
  owner: Element,
  inner: Point,
  box: number[],
): Promise<InputPoint> {
  const test = (): HitTestResult => {
    const point = pointFromFrame(owner, inner);
    const hit = elementAt(...point);
    return hit === owner ? { point } : { cover: hit ?? undefined };
  };
  const scroll = () => {
    scrollIntoReach(owner);
    const [x, y] = pointFromFrame(owner, inner);
    if (!test().point)
      scrollBy({ left: x - innerWidth / 2, top: y - innerHeight / 2, behavior: "instant" });
  };
  const inputPoint = await findPointWith(owner, test, scroll);
  const [x = 0, y = 0, ...size] = box;
  return { ...inputPoint, box: [...pointFromFrame(owner, [x, y]), ...size] };
}

async function findPointWith(
  element: Element,
  test: () => HitTestResult,
  scroll: () => void,
): Promise<InputPoint> {
  if (!snapshotOf(inputAreaOf(element))) return { isHidden: true, hasScrolled: false };
  let result = test();
  const place = () => JSON.stringify([boxOf(inputAreaOf(element)), shownArea()]);
  const before = place();
  if (!result.point) scroll();
  const hasScrolled = place() !== before;
  if (hasScrolled) {
    // The page's reaction to the scrolling must come before the step's baseline.
    await nextFrame();
    sample("hover");
    result = test();
  }
  const inputPoint = {
    point: result.point,
    box: boxOf(inputAreaOf(element)),
    isHidden: false,
    hasScrolled,
  };
  // An inert element lets the pointer through to whatever is behind it.
  if (!result.cover || isBehind(result.cover, element)) return inputPoint;
  const cover = coveringOverlay(result.cover, element);
  const buttons = selectAll(BUTTON).filter((each) => isWithin(each, cover) && snapshotOf(each));
  const waysOut = buttons.slice(0, MAX_COVER_BUTTONS).map((each) => describe(each));
  return { ...inputPoint, cover: describe(cover), waysOut };
}

function isBehind(hit: Element, element: Element): boolean {
  const hasPseudoOverlay = ["::before", "::after"].some((part) => {
    const { content, position } = getComputedStyle(hit, part);
    return content !== "none" && position !== "static";
  });
  return isWithin(element, hit) && !hasPseudoOverlay;
}

export async function visibleCenterOf(element: Element): Promise<Point> {
  const visibleEdges = () => clipToVisible(element, element.getBoundingClientRect());
  if (!hasArea(visibleEdges())) {
    scrollIntoReach(element);
    sample("hover");
    await nextFrame();
    sample("hover");
  }
  const { left, top, right, bottom } = visibleEdges();
  return [(left + right) / 2, (top + bottom) / 2];
}

export type Point = [number, number];

export interface HitTestResult {
  point?: Point;
  cover?: Element;
}

/** Returns the element to send input to: the control, or its label if the control is hidden. */
export function inputAreaOf(element: Element): Element {
  if (snapshotOf(element)?.isVisible) return drawingOf(element) ?? element;
  const labels = [...((element as HTMLInputElement).labels ?? [])];
  return (
    chipContainerOf(element) ??
    faceOf(element) ??
    labels.find((label) => snapshotOf(label)) ??
    element
  );
}

/** A multi-select may make its input transparent, and draw chips in the box around it. */
function chipContainerOf(field: Element): Element | undefined {
  const box = field.matches("[role~=combobox]") ? parentOf(field) : null;
  const isDrawn = box && box.clientHeight <= MAX_FIELD_HEIGHT && snapshotOf(box)?.isVisible;
  return isDrawn && field.checkVisibility({ visibilityProperty: true }) ? box : undefined;
}

/** Whether input that lands on `hit` goes to the element. */
export function receivesInput(element: Element, hit: Element | null): boolean {
  if (isWithin(hit, element) || (!snapshotOf(element) && isWithin(hit, chipContainerOf(element))))
    return true;
  if (isWithin(hit, drawingOf(element))) return true;
  if (isWithin(hit, faceOf(element))) return true;
  const label = closest(hit, "label") as HTMLLabelElement | undefined;
  if (label?.control === element) return !isOtherControl(hit, label, element);
  const ignoresPointer = getComputedStyle(element).pointerEvents === "none";
  return ignoresPointer && !element.matches(CONTROL) && Boolean(hit && isWithin(element, hit));
}

function isOtherControl(hit: Element | null, area: Element, element: Element): boolean {
  const control = closest(hit, CONTROL);
  return (
    Boolean(control) && control !== element && control !== area && isWithin(control ?? null, area)
  );
}

/** Whether `hit` is the field's own placeholder or decoration, which passes the focus on. */
function isFieldDecoration(field: Element, hit: Element | null): boolean {
  const wrapper = ancestry(field)
    .slice(1, 3)
    .findLast((each) => each.clientHeight <= MAX_FIELD_HEIGHT);
  if (!hit || !field.matches(FIELD) || wrapper === document.body) return false;
  return isWithin(hit, wrapper) && hit.getBoundingClientRect().height <= MAX_FIELD_HEIGHT;
}

/** Returns the viewport, or the part of it that fills the screen after a pinch. */
function shownArea(): Edges {
  if (!visualViewport || visualViewport.width > innerWidth - MAX_SCROLL_BAR) return viewport();
  const { offsetLeft: left, offsetTop: top, width, height } = visualViewport;
  return { left, top, right: left + width, bottom: top + height };
}

/** Clips a box to the viewport and to the scroll containers around the element. */
function clipToVisible(element: Element, box: DOMRect) {
  let edges = intersection(box, shownArea());
  for (const outer of ancestry(element)) {
    const style = getComputedStyle(outer);
    const isRoot = outer === document.body || outer === document.documentElement;
    if (outer !== element && !isRoot && /auto|scroll/.test(style.overflow)) {
      edges = intersection(edges, outer.getBoundingClientRect());
    }
    if (style.position === "fixed" || style.position === "absolute") break;
  }
  return edges;
}

function clientRectsOf(element: Element): DOMRect[] {
  const own = [...element.getClientRects()].filter(hasArea);
  if (own.length) return own;
  const range = document.createRange();
  range.selectNodeContents(element);
  return [...range.getClientRects()].filter(hasArea);
}

/** Samples points on the element until one reaches it, preferably not on an inner control. */
function hitTest(element: Element, needsPointer = true): HitTestResult {
  const area = inputAreaOf(element);
  const result: HitTestResult = {};
  for (const box of clientRectsOf(area).slice(0, 4)) {
    const { left, top, right, bottom } = clipToVisible(area, box);
    if (right <= left || bottom <= top) continue;
    for (const [across, down] of SAMPLE_FRACTIONS.flatMap((y) =>
      SAMPLE_FRACTIONS.map((x) => [x, y] as const),
    )) {
      const point: Point = [left + (right - left) * across, top + (bottom - top) * down];
      const hit = elementAt(...point);
      if (!receivesInput(element, hit) && (needsPointer || !isFieldDecoration(element, hit))) {
        result.cover ??= hit ?? undefined;
      } else if (isOtherControl(hit, area, element)) {
        result.point ??= point;
      } else {
        return { point };
      }
    }
  }
  return result.point ? { point: result.point } : result;
}

export function scrollIntoReach(element: Element): void {
  const tryAlignment = (block: ScrollLogicalPosition, inline: ScrollLogicalPosition) => {
    inputAreaOf(element).scrollIntoView({ block, inline, behavior: "instant" });
    return !hitTest(element).cover;
  };
  // A sticky bar or column may cover the center and leave an edge free.
  const isUncovered =
    tryAlignment("center", "nearest") ||
    tryAlignment("end", "center") ||
    tryAlignment("start", "center");
  if (!isUncovered) tryAlignment("center", "nearest");
}

export function canScroll(element: Element): boolean {
  const overflows =
    element.scrollHeight > element.clientHeight + 1 ||
    element.scrollWidth > element.clientWidth + 1;
  const isInner = overflows && element !== document.documentElement;
  return isInner && /auto|scroll/.test(getComputedStyle(element).overflow);
}

function scrollAreaCenters(): Point[] {
  return selectAll("*")
    .filter((each) => snapshotOf(each)?.scroll && canScroll(each))
    .map((each) => clipToVisible(each, each.getBoundingClientRect()))
    .filter(hasArea)
    .map(({ left, top, right, bottom }) => [(left + right) / 2, (top + bottom) / 2]);
}

/** Picks where to send a wheel event: over a dialog, else the page, else its largest scroller. */
export function wheelPoint(): Point {
  const { left, top, right, bottom } = shownArea();
  const points = SAMPLE_FRACTIONS.flatMap((y) =>
    SAMPLE_FRACTIONS.map((x): Point => [left + x * (right - left), top + y * (bottom - top)]),
  );
  const pageScrolls = (document.scrollingElement?.scrollHeight ?? 0) > innerHeight;
  const score = (point: Point) => {
    const chain = ancestry(elementAt(...point));
    const area = chain.find((each) => canScroll(each) || each.localName === "iframe");
    if (!area) return pageScrolls ? 2 : 0;
    const share = (area.clientWidth * area.clientHeight) / (innerWidth * innerHeight);
    return chain.some((each) => each.matches(DIALOG)) ? 3 + share : Math.min(share, 1);
  };
  // A small list may lie between the sampled points.
  if (!pageScrolls && !points.some(score)) points.push(...scrollAreaCenters());
  const scores = points.map(score);
  return points[scores.indexOf(Math.max(...scores))] as Point;
}

/** Returns how much of the area that a wheel at this point would scroll is in view. */
export function scrollAreaHeight(point: Point): number {
  const area = ancestry(elementAt(...point)).find(
    (each) =>
      (canScroll(each) && each.scrollHeight > each.clientHeight + 1) || each.localName === "iframe",
  );
  const { top, bottom } = area ? clipToVisible(area, area.getBoundingClientRect()) : shownArea();
  return Math.max(bottom - top - stickyHeight(point[0], top, bottom, area), 1);
}

/** Returns the height of the bars that stay over the top and the bottom of a scrolling area. */
function stickyHeight(x: number, top: number, bottom: number, area: Element | undefined): number {
  const heightAt = (y: number) => {
    const bar = ancestry(elementAt(x, y)).find(
      (each) =>
        !isWithin(area ?? null, each) && /sticky|fixed/.test(getComputedStyle(each).position),
    );
    const height = bar?.getBoundingClientRect().height ?? 0;
    return height < (bottom - top) / 2 ? height : 0;
  };
  return heightAt(top + 3) + heightAt(bottom - 3);
}

/** Whether something covers the element, as far as can be seen without scrolling. */
export function isObscured(element: Element): boolean {
  const modal = document.querySelector("dialog:modal");
  if (closest(element, "[inert]") || (modal && !isWithin(element, modal))) return true;
  const { point, cover } = hitTest(element, false);
  return !point && Boolean(cover ?? closest(element, "[aria-hidden=true]"));
}

/** Returns the dialog or overlay that a covering element is part of, to name it in an error. */
function coveringOverlay(cover: Element, covered: Element): Element {
  const coverOnly = ancestry(cover).filter((each) => !isWithin(covered, each));
  const named = coverOnly.findLast((each) => each.matches(`${DIALOG},[aria-label],[role~=alert]`));
  const inside = coverOnly.at(-1)?.querySelector(DIALOG) ?? parentOf(cover)?.querySelector(DIALOG);
  const isShown = inside && snapshotOf(inside) && !isWithin(covered, inside);
  return named ?? (isShown ? inside : undefined) ?? coverOnly.at(-1) ?? cover;
}

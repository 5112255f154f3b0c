/** Whether a person could get at an element, and at which point. */

import { CONTROL, DIALOG, FIELD } from "../controls";
import { ancestry, closest, elementAt, isWithin, parentOf } from "../dom";
import { hasArea, overlap, viewport } from "../seeing/boxes";
import { sightOf } from "../seeing/mirror";

export type Point = [number, number];

export interface Reach {
  point?: Point;
  cover?: Element;
}

const SPOTS = [0.5, 0.25, 0.75, 0.08, 0.92];
const TALLEST_FIELD = 80;

/** A control that is styled through its label is reached by the label. */
export function standIn(element: Element): Element {
  if (sightOf(element)?.visible) return element;
  const labels = [...((element as HTMLInputElement).labels ?? [])];
  return boxOfChips(element) ?? labels.find((label) => sightOf(label)) ?? element;
}

/** A select of several choices may make its field transparent, and draw chips in the same box. */
function boxOfChips(field: Element): Element | undefined {
  const box = field.matches("[role~=combobox]") ? parentOf(field) : null;
  const isDrawn = box && box.clientHeight <= TALLEST_FIELD && sightOf(box)?.visible;
  return isDrawn && field.checkVisibility({ visibilityProperty: true }) ? box : undefined;
}

/** Whether input at `hit` goes to the element. */
export function receives(element: Element, hit: Element | null): boolean {
  if (isWithin(hit, element) || (!sightOf(element) && isWithin(hit, boxOfChips(element))))
    return true;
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

/** A field's own placeholder or drawing lies over it, and hands the focus on. */
function isOwnDressing(field: Element, hit: Element | null): boolean {
  const wrapper = ancestry(field)
    .slice(1, 3)
    .findLast((each) => each.clientHeight <= TALLEST_FIELD);
  if (!hit || !field.matches(FIELD) || wrapper === document.body) return false;
  return isWithin(hit, wrapper) && hit.getBoundingClientRect().height <= TALLEST_FIELD;
}

/** The part of a box that the viewport and the scrolling areas around the element let through. */
export function exposed(element: Element, box: DOMRect) {
  let edges = overlap(box, viewport());
  for (const outer of ancestry(element)) {
    const style = getComputedStyle(outer);
    const isRoot = outer === document.body || outer === document.documentElement;
    if (outer !== element && !isRoot && /auto|scroll/.test(style.overflow)) {
      edges = overlap(edges, outer.getBoundingClientRect());
    }
    if (style.position === "fixed" || style.position === "absolute") break;
  }
  return edges;
}

function boxesOf(element: Element): DOMRect[] {
  const own = [...element.getClientRects()].filter(hasArea);
  if (own.length) return own;
  const range = document.createRange();
  range.selectNodeContents(element);
  return [...range.getClientRects()].filter(hasArea);
}

export function probe(element: Element, needsPointer = true): Reach {
  const area = standIn(element);
  const result: Reach = {};
  for (const box of boxesOf(area).slice(0, 4)) {
    const { left, top, right, bottom } = exposed(area, box);
    if (right <= left || bottom <= top) continue;
    for (const [across, down] of SPOTS.flatMap((y) => SPOTS.map((x) => [x, y] as const))) {
      const point: Point = [left + (right - left) * across, top + (bottom - top) * down];
      const hit = elementAt(...point);
      if (!receives(element, hit) && (needsPointer || !isOwnDressing(element, hit))) {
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

export function scrollTo(element: Element): void {
  const place = (block: ScrollLogicalPosition, inline: ScrollLogicalPosition) => {
    standIn(element).scrollIntoView({ block, inline, behavior: "instant" });
    return !probe(element).cover;
  };
  // A sticky bar or column may lie over the middle, and leave an edge free.
  const isFree = place("center", "nearest") || place("end", "center") || place("start", "center");
  if (!isFree) place("center", "nearest");
}

export function scrolls(element: Element): boolean {
  const overflows =
    element.scrollHeight > element.clientHeight + 1 ||
    element.scrollWidth > element.clientWidth + 1;
  const isInner = overflows && element !== document.documentElement;
  return isInner && /auto|scroll/.test(getComputedStyle(element).overflow);
}

/** Where a wheel scrolls what a person would mean: a dialog, else the page, else its main area. */
export function wheelPoint(): Point {
  const points = SPOTS.flatMap((y) => SPOTS.map((x): Point => [x * innerWidth, y * innerHeight]));
  const pageScrolls = (document.scrollingElement?.scrollHeight ?? 0) > innerHeight;
  const worth = (point: Point) => {
    const chain = ancestry(elementAt(...point));
    const area = chain.find((each) => scrolls(each) || each.localName === "iframe");
    if (!area) return pageScrolls ? 2 : 0;
    const share = (area.clientWidth * area.clientHeight) / (innerWidth * innerHeight);
    return chain.some((each) => each.matches(DIALOG)) ? 3 + share : Math.min(share, 1);
  };
  const worths = points.map(worth);
  return points[worths.indexOf(Math.max(...worths))] as Point;
}

/** Whether something else is in front, as far as can be told without scrolling. */
export function isObscured(element: Element): boolean {
  const modal = document.querySelector("dialog:modal");
  if (closest(element, "[inert]") || (modal && !isWithin(element, modal))) return true;
  const { point, cover } = probe(element, false);
  return !point && Boolean(cover ?? closest(element, "[aria-hidden=true]"));
}

/** What to call a cover: the dialog or the overlay that the element at the point is part of. */
export function wholeCover(cover: Element, covered: Element): Element {
  const apart = ancestry(cover).filter((each) => !isWithin(covered, each));
  const named = apart.findLast((each) => each.matches(`${DIALOG},[aria-label],[role~=alert]`));
  const inside = apart.at(-1)?.querySelector(DIALOG) ?? parentOf(cover)?.querySelector(DIALOG);
  const isShown = inside && sightOf(inside) && !isWithin(covered, inside);
  return named ?? (isShown ? inside : undefined) ?? apart.at(-1) ?? cover;
}

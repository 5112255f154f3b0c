/** Scrolls through the lists that draw only the rows in view, to find a row by its text. */

import { EDITOR, OPTION } from "../controls";
import { ancestry, closest, collapseWhitespace, isWithin, nextFrame, nextTask } from "../dom";
import { childSnapshots, type NodeSnapshot } from "../snapshot/node";
import { snapshotOf, tracker } from "../snapshot/tracker";
import { sample } from "../step/watch";
import { isPopup } from "../widgets";
import { nameDistance } from "./find";

const MIN_DRAWN_TEXTS = 3;
/** An area with more texts than this draws all of its rows. */
const MAX_DRAWN_TEXTS = 3000;
/** How long a list gets to draw its rows after a scroll. */
const DRAW_MS = 500;
const MAX_BLANK_VIEWS = 2;
const REMEMBER_MS = 10_000;
const NAMING_ATTRIBUTES = ["aria-label", "title", "alt"];

export interface RowSearch {
  text: string;
  /** A row that only contains the text will not do. */
  isExact: boolean;
  /** Only lists of options are searched. */
  isOption: boolean;
  milliseconds: number;
}

/** The last search that each list failed, which a step's retries must not repeat. */
const failures = new WeakMap<Element, { key: string; at: number }>();

function isPage(area: Element): boolean {
  return area === document.scrollingElement;
}

function viewTopOf(area: Element): number {
  return isPage(area) ? 0 : area.getBoundingClientRect().top;
}

function textsIn(area: Element): Text[] {
  const walker = document.createTreeWalker(area, NodeFilter.SHOW_TEXT);
  const texts: Text[] = [];
  while (texts.length <= MAX_DRAWN_TEXTS && walker.nextNode()) {
    const text = walker.currentNode as Text;
    if (text.data.trim()) texts.push(text);
  }
  return texts;
}

/** Returns the height of the tallest stretch without text, between two offsets from the view's top. */
function tallestBlank(area: Element, from: number, to: number): number {
  const origin = viewTopOf(area);
  const range = document.createRange();
  const boxes = textsIn(area).map((text) => {
    range.selectNode(text);
    return range.getBoundingClientRect();
  });
  let reached = from;
  let tallest = 0;
  for (const { top, bottom } of boxes.filter((box) => box.height).sort((a, b) => a.top - b.top)) {
    tallest = Math.max(tallest, Math.min(top - origin, to) - reached);
    reached = Math.max(reached, bottom - origin);
  }
  return Math.max(tallest, to - reached);
}

function isVirtual(area: Element): boolean {
  const { scrollTop, scrollHeight, clientHeight } = area;
  if (!clientHeight || scrollHeight < 1.5 * clientHeight) return false;
  if (closest(area, `${EDITOR},.monaco-editor,.CodeMirror`) || area.querySelector(".cm-content"))
    return false;
  const count = textsIn(area).length;
  if (count < MIN_DRAWN_TEXTS || count > MAX_DRAWN_TEXTS) return false;
  // Ordinary pages have tall pictures and margins.
  const least = clientHeight * (isPage(area) ? 2 : 0.5);
  return tallestBlank(area, -scrollTop, scrollHeight - scrollTop) > least;
}

function scrollAreasIn(snapshot: NodeSnapshot): Element[] {
  const inner = childSnapshots(snapshot).flatMap(scrollAreasIn);
  return snapshot.scroll ? [...inner, snapshot.element] : inner;
}

function holdsOptions(area: Element): boolean {
  const isInPopup = ancestry(area).some((each) => {
    const snapshot = snapshotOf(each);
    return snapshot && isPopup(snapshot);
  });
  return !isPage(area) && (isInPopup || Boolean(area.querySelector(OPTION)));
}

/** Returns the drawn row that matches best, with its `nameDistance` and the offset that centers it. */
function bestRow(area: Element, wanted: string): { distance: number; top: number } | undefined {
  const around = textsIn(area).flatMap((text) => ancestry(text.parentElement).slice(0, 3));
  const named = [...new Set(around)]
    .filter((each) => each !== area && area.contains(each))
    .map((element) => ({ element, name: collapseWhitespace(element.textContent) }));
  for (const attribute of NAMING_ATTRIBUTES) {
    for (const element of area.querySelectorAll(`[${attribute}]`))
      named.push({ element, name: element.getAttribute(attribute) ?? "" });
  }
  const [best] = named
    .map(({ element, name }) => ({ element, distance: nameDistance(name, wanted) ?? Infinity }))
    .filter(({ element, distance }) => distance < Infinity && element.checkVisibility())
    .sort((a, b) => a.distance - b.distance);
  if (!best) return undefined;
  const { top, height } = best.element.getBoundingClientRect();
  const offset = top - viewTopOf(area) - Math.max(area.clientHeight - height, 0) / 2;
  return { distance: best.distance, top: area.scrollTop + offset };
}

/** Scrolls, and waits for the rows there. Returns whether they came. */
async function drawAt(area: Element, top: number): Promise<boolean> {
  area.scrollTo({ top, behavior: "instant" });
  // The browser's own event waits for a frame, and a long list would take thousands of those.
  (isPage(area) ? document : area).dispatchEvent(new Event("scroll", { bubbles: isPage(area) }));
  await nextTask();
  const deadline = performance.now() + DRAW_MS;
  while (tallestBlank(area, 0, area.clientHeight) > area.clientHeight / 2) {
    if (performance.now() > deadline) return false;
    await nextFrame();
  }
  return true;
}

async function search(area: Element, { text, isExact }: RowSearch, deadline: number) {
  const start = area.scrollTop;
  let foundAt: number | undefined;
  let blankViews = 0;
  for (let top = 0; blankViews < MAX_BLANK_VIEWS && performance.now() < deadline; ) {
    blankViews = (await drawAt(area, top)) ? 0 : blankViews + 1;
    const row = bestRow(area, text);
    if (row && row.distance < 2) {
      foundAt = row.top;
      break;
    }
    if (!isExact) foundAt ??= row?.top;
    if (top + area.clientHeight >= area.scrollHeight) break;
    // The views overlap by half, since up to half of each may still be blank.
    top += area.clientHeight / 2;
  }
  await drawAt(area, foundAt ?? start);
  return foundAt !== undefined;
}

/** Scrolls to a row with the text, and returns whether there is one. If not, it scrolls back. */
export async function seekRow(row: RowSearch, within: Element | undefined): Promise<boolean> {
  const deadline = performance.now() + row.milliseconds;
  const areas = (tracker.snapshot ? scrollAreasIn(tracker.snapshot) : [])
    .filter((area) => !within || isWithin(area, within) || isWithin(within, area))
    .filter((area) => isVirtual(area) && (!row.isOption || holdsOptions(area)));
  for (const area of areas) {
    const keyOf = () => [row.text, row.isExact, area.scrollHeight, area.textContent].join("\n");
    const failure = failures.get(area);
    if (failure?.key === keyOf() && performance.now() < failure.at + REMEMBER_MS) continue;
    const isFound = await search(area, row, deadline);
    // The page's reaction to the scrolling must come before the step's baseline.
    await nextFrame();
    sample("hover");
    if (isFound) return true;
    failures.set(area, { key: keyOf(), at: performance.now() });
  }
  return false;
}

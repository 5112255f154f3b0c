/** Turns a snapshot into outline lines within a size budget, preferring those near the viewport. */

import { BUTTON, CONTROL, DIALOG, isEditable, roleOf } from "./controls";
import {
  describe,
  type ElementDescription,
  faceOf,
  inputDrawnBy,
  isClickable,
  MAX_TEXT_LENGTH,
} from "./describe";
import { collapseWhitespace, frameIdOf, isOffscreen, isWithin, nextTask } from "./dom";
import { childSnapshots, type NodeSnapshot, textOf } from "./snapshot/node";
import { snapshotOf } from "./snapshot/tracker";
import { approximateName, normalizeForMatch } from "./targeting/find";
import { canScroll } from "./targeting/hit-test";

const AREA_ROLES = new Set(
  `alertdialog banner complementary contentinfo dialog form grid log main menu menubar navigation
  region search table tablist tabpanel toolbar tree treegrid`.split(/\s+/),
);
const OUTLINED_ROLES = new Set([
  ...AREA_ROLES,
  ..."alert article figure group heading iframe img listitem meter".split(" "),
  ..."progressbar radiogroup row status tooltip".split(" "),
]);
const CELL = "td,th,[role~=cell],[role~=gridcell],[role~=columnheader],[role~=rowheader]";
/** Input types that the outline names, because the role does not say what they accept. */
const NOTABLE_INPUT_TYPES = /^(date|time|datetime-local|month|week|color|file|password)$/;
const MAX_LISTED_OPTIONS = 15;
const BYTES_PER_LINE = 20;
/** A long outline lets the page run this often, so that a caller who gives up blocks nothing. */
const LINES_PER_SLICE = 4000;
const MAX_MILLISECONDS = 20_000;

interface OutlineItem {
  parent?: OutlineItem;
  depth: number;
  /** The item's node or, for a line of text, the node that contains the text. */
  snapshot: NodeSnapshot;
  text?: string;
  childCount: number;
  rank: number;
}

export interface OutlineLine extends ElementDescription {
  depth: number;
  /** Lines with a higher rank are left out first. */
  rank: number;
  frame?: string;
  /** The line matches no search, and is included only as the path to something inside it. */
  isPath?: boolean;
}

export interface Outline {
  lines: OutlineLine[];
  leftOut: number;
}

export function outline(root: NodeSnapshot, bytes: number): Outline {
  const writer = writeOutline(root, bytes);
  let step = writer.next(false);
  while (!step.done) step = writer.next(false);
  return step.value;
}

/** Lets the page run while it writes a long outline, and leaves out what it has no time for. */
export async function outlineInSlices(
  root: NodeSnapshot,
  bytes: number,
  find?: string,
): Promise<Outline> {
  const writer = writeOutline(root, bytes, find);
  const startedAt = performance.now();
  let step = writer.next(false);
  while (!step.done) {
    await nextTask();
    step = writer.next(performance.now() - startedAt > MAX_MILLISECONDS);
  }
  return step.value;
}

/** Pauses after each slice of lines, and leaves out the rest if it is resumed with true. */
function* writeOutline(
  root: NodeSnapshot,
  bytes: number,
  find?: string,
): Generator<void, Outline, boolean> {
  const all = collectItems(root);
  rankByViewportDistance(all);
  const matches = find ? new Set(keepMatches(root, all, normalizeForMatch(find))) : undefined;
  const isWanted = (item: OutlineItem) =>
    matches?.has(item) || item.snapshot.element.localName === "iframe";
  const wanted = matches ? all.filter(isWanted) : all;
  const chosen = new Set<OutlineItem>();
  let usedBytes = 0;
  for (const item of wanted.toSorted((a, b) => a.rank - b.rank)) {
    if (usedBytes > bytes) break;
    for (let next: OutlineItem | undefined = item; next && !chosen.has(next); next = next.parent) {
      next.rank = item.rank;
      chosen.add(next);
      usedBytes += Math.min(next.text?.length ?? 0, bytes / 4) + (next.text ? 0 : BYTES_PER_LINE);
    }
  }
  const lines: OutlineLine[] = [];
  const names = new Map<OutlineItem | undefined, string>();
  let written = 0;
  let isOutOfTime = false;
  for (const [index, item] of all.entries()) {
    if (isOutOfTime) chosen.delete(item);
    if (!chosen.has(item)) continue;
    written += 1;
    if (written % LINES_PER_SLICE === 0) isOutOfTime = yield;
    if (item.text !== undefined && names.get(item.parent)?.includes(item.text)) continue;
    const next = all[index + 1];
    const described = linesOf(item, next, item.childCount === 1 && next?.text !== undefined);
    const [first] = described;
    if (first?.role === "img" && first.name && first.name === names.get(item.parent)) continue;
    names.set(item, first?.name ?? "");
    if (first && matches) first.isPath = !matches.has(item);
    lines.push(...described);
  }
  return { lines, leftOut: wanted.filter((item) => !chosen.has(item)).length };
}

function isScrollable({ element, scroll }: NodeSnapshot): boolean {
  return Boolean(scroll) && canScroll(element);
}

export function hasOutlineLine(snapshot: NodeSnapshot): boolean {
  const { element } = snapshot;
  if (element.matches(CONTROL) || inputDrawnBy(snapshot)) return true;
  if (element instanceof HTMLLabelElement) return Boolean(hiddenControlOf(element));
  if (element.matches("canvas,video,audio") || isScrollable(snapshot)) return true;
  if (isClickable(snapshot)) return !wrapsButton(snapshot) && !isPartOfFace(snapshot);
  const role = roleOf(element);
  if (!OUTLINED_ROLES.has(role))
    return role === "generic" && element.hasAttribute("aria-label") && !wrapsButton(snapshot);
  const needsName = ["img", "group", "region", "form", "figure"].includes(role);
  return !needsName || element.matches("[alt],[aria-label],[aria-labelledby],[title],fieldset");
}

function isPartOfFace({ element }: NodeSnapshot): boolean {
  const parent = element.parentElement && snapshotOf(element.parentElement);
  return Boolean(parent && inputDrawnBy(parent));
}

/** Whether the node is a custom element that only wraps a button. */
function wrapsButton({ element, parts }: NodeSnapshot): boolean {
  const [only, ...rest] = parts.filter((part) => typeof part !== "string" || part.trim());
  const isButton = typeof only === "object" && only.element.matches(BUTTON);
  return isButton && !rest.length && element.localName.includes("-") && !element.role;
}

/** Returns the label's control if neither the control nor a face of it is visible. */
function hiddenControlOf(label: HTMLLabelElement): Element | undefined {
  const { control } = label;
  return control && !snapshotOf(control) && !faceOf(control) ? control : undefined;
}

function collectItems(root: NodeSnapshot): OutlineItem[] {
  const items: OutlineItem[] = [];
  let pendingText = "";
  const add = (
    snapshot: NodeSnapshot,
    parent: OutlineItem | undefined,
    text?: string,
  ): OutlineItem => {
    const item = {
      snapshot,
      parent,
      text,
      depth: parent ? parent.depth + 1 : 0,
      childCount: 0,
      rank: 0,
    };
    if (parent) parent.childCount += 1;
    items.push(item);
    return item;
  };
  const flush = (snapshot: NodeSnapshot, parent: OutlineItem | undefined) => {
    const text = pendingText && collapseWhitespace(pendingText).replace(/^(\| ?)+|( ?\|)+$/g, "");
    if (text) add(snapshot, parent, text);
    pendingText = "";
  };
  const visit = (snapshot: NodeSnapshot, parent: OutlineItem | undefined, omitsText: boolean) => {
    const { element } = snapshot;
    const isLine = hasOutlineLine(snapshot);
    const isCell = !isLine && element.matches(CELL);
    const breaks = isLine || (!snapshot.isInline && !isCell);
    if (breaks) flush(snapshot, parent);
    const container = isLine ? add(snapshot, parent) : parent;
    if (isLine && (isEditable(element) || element instanceof HTMLSelectElement)) return;
    // A label's text is already reported as its control's name.
    const isLabel = element instanceof HTMLLabelElement && element.control?.ariaLabel === null;
    for (const part of snapshot.parts) {
      if (typeof part !== "string") visit(part, container, isLine ? false : omitsText || isLabel);
      else if (!omitsText && !isLabel) pendingText += part;
    }
    if (isCell) pendingText += " | ";
    if (breaks) flush(snapshot, container);
  };
  visit(root, undefined, false);
  flush(root, undefined);
  return items;
}

function rankByViewportDistance(items: OutlineItem[]): void {
  let nearest = -items.length;
  const isInView = ({ snapshot, childCount }: OutlineItem) =>
    !childCount && !snapshot.isCoarse && !isOffscreen(snapshot.element.getBoundingClientRect());
  const isInDialog = (item?: OutlineItem): boolean =>
    Boolean(item && (item.snapshot.element.matches(DIALOG) || isInDialog(item.parent)));
  items.forEach((item, index) => {
    if (isInView(item)) {
      nearest = index;
      item.rank = isInDialog(item) ? 0 : 1;
    } else {
      item.rank = 1 + index - nearest;
    }
  });
  for (let index = items.length - 2; index >= 0; index--) {
    const item = items[index] as OutlineItem;
    const next = items[index + 1] as OutlineItem;
    item.rank = Math.min(item.rank, Math.max(next.rank, 1) + 1);
  }
}

/** Finds the innermost element that contains a text which spans several outline lines. */
function innermostWithText(snapshot: NodeSnapshot, wanted: string): Element | undefined {
  const containsText = (each: NodeSnapshot) => normalizeForMatch(textOf(each)).includes(wanted);
  const inner = childSnapshots(snapshot).find(containsText);
  if (inner) return innermostWithText(inner, wanted);
  return containsText(snapshot) ? snapshot.element : undefined;
}

/** Keeps the items that match, and everything inside a small row or control that matches. */
function keepMatches(root: NodeSnapshot, items: OutlineItem[], wanted: string): OutlineItem[] {
  const matched = new Set<OutlineItem | undefined>();
  for (const item of items) {
    const { value, size } = item.snapshot;
    const element = inputDrawnBy(item.snapshot) ?? item.snapshot.element;
    const isOwnText = item.text === undefined && (size > 40 || AREA_ROLES.has(roleOf(element)));
    const text =
      item.text ??
      `${approximateName(element, !isOwnText)} ${isEditable(element) ? (value ?? "") : ""}`;
    const isPassword = element.matches("input[type=password]");
    if (normalizeForMatch(isPassword ? approximateName(element, false) : text).includes(wanted))
      matched.add(item);
  }
  const passage = !matched.size && innermostWithText(root, wanted);
  for (const item of passage ? items : []) {
    if (isWithin(item.snapshot.element, passage as Element)) matched.add(item);
  }
  const isKept = (item?: OutlineItem): boolean => {
    const isSmall = (item?.parent?.snapshot.size ?? Infinity) <= 40;
    return matched.has(item) || (isSmall && isKept(item?.parent));
  };
  return items.filter(isKept);
}

function linesOf(
  item: OutlineItem,
  next: OutlineItem | undefined,
  isOnlyChild: boolean,
): OutlineLine[] {
  const { snapshot, depth, rank, text } = item;
  if (text !== undefined)
    return [{ role: "text", name: text.slice(0, MAX_TEXT_LENGTH), depth, rank }];
  const { element } = snapshot;
  const control =
    element instanceof HTMLLabelElement ? hiddenControlOf(element) : inputDrawnBy(snapshot);
  const line: OutlineLine = {
    ...describe(control ?? element),
    depth,
    rank,
    frame: frameIdOf(element),
  };
  const isControl = Boolean(control) || element.matches(CONTROL);
  if (!isControl && (line.role === "row" || line.name === textOf(snapshot))) {
    line.name = isOnlyChild && next ? (next.text ?? "") : "";
  }
  if (isOnlyChild && !line.name) line.name = next?.text ?? "";
  if (line.role === "generic" && element.matches("canvas,video,audio"))
    line.role = element.localName;
  if (!isControl && isClickable(snapshot))
    line.states?.push(element.matches("[draggable=true]") ? "draggable" : "clickable");
  const { type } = (control ?? element) as HTMLInputElement;
  if (isControl && NOTABLE_INPUT_TYPES.test(type)) line.states?.push(type);
  if (isScrollable(snapshot)) line.states?.push("scrollable");
  if (!(element instanceof HTMLSelectElement)) return [line];
  const names = [...element.options].map((option) => collapseWhitespace(option.label));
  const more =
    names.length > MAX_LISTED_OPTIONS ? ` | and ${names.length - MAX_LISTED_OPTIONS} more` : "";
  const name = names.slice(0, MAX_LISTED_OPTIONS).join(" | ") + more;
  return [line, { role: "options", name, depth: depth + 1, rank }];
}

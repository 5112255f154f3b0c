/**
 * Snapshots of what a user can see of each element, and the differences between two of them.
 *
 * Successive snapshots share the subtrees that have not changed.
 */

import { collapseWhitespace } from "../dom";

const PAINT_PROPERTIES =
  `backgroundColor backgroundImage borderTop borderRight borderBottom borderLeft
  boxShadow outline`.split(/\s+/);
const APPEARANCE_PROPERTIES =
  `color font textDecorationLine textTransform textAlign textShadow letterSpacing opacity
  filter transform translate rotate scale clipPath borderRadius backgroundPosition zIndex
  webkitTextSecurity`.split(/\s+/);
const SVG_PROPERTIES = ["fill", "stroke", "strokeWidth", "strokeDashoffset"];
const PSEUDO_PROPERTIES =
  "content color backgroundColor backgroundImage transform inset width".split(" ");
/** The names of the values in a snapshot's `styles`, in order. */
export const STYLE_NAMES = [
  ...PAINT_PROPERTIES,
  ...APPEARANCE_PROPERTIES,
  "vector",
  "::before",
  "::after",
  "box",
];
export const BOX_INDEX = STYLE_NAMES.length - 1;
const MAX_DELTAS = 2000;
const SCALAR_FACETS = ["states", "value", "picture", "scroll"] as const;

/** The identity of a node on the page. It passes to the new element when the page re-renders it. */
export interface NodeIdentity {
  element: Element;
  parent?: NodeIdentity;
  firstSeenAt: number;
  /** When the node last changed in a step that ended before the cause was known. */
  changedAt?: number;
  /** Hovering made the node appear, so its disappearance is not a step's effect. */
  isFromHover?: boolean;
  /** The step that last made the node appear, or null if it appeared by itself. */
  opener?: Opener | null;
}

/** The step, and the control, that made a node appear. */
export interface Opener {
  step: number;
  trigger: NodeIdentity | undefined;
  /** The text that the trigger's widget displayed before that step. */
  triggerText: string;
  /** The trigger's value before that step, if the step was a click. */
  triggerValue?: string;
}

/** What a user could see of an element and its descendants at one moment. */
export interface NodeSnapshot {
  element: Element;
  identity: NodeIdentity;
  /** The visible text and child nodes, in order. */
  parts: (string | NodeSnapshot)[];
  /** The number of nodes in this subtree. */
  size: number;
  /** False if only the element's descendants can be seen. */
  isVisible: boolean;
  isInline: boolean;
  hasPointerCursor: boolean;
  /** The element is positioned over the page, outside the normal flow. */
  isFloating: boolean;
  states: string;
  value: string | undefined;
  /** A fingerprint of what an image or a canvas shows. */
  picture: string;
  /** The scroll offset as "x,y", if the element can scroll. */
  scroll: string;
  /** The class and style attributes. */
  classAndStyle: string;
  /** The values for STYLE_NAMES, if the element is near enough to the viewport. */
  styles: string[] | undefined;
  /** The node was captured without styles, because it is an off-screen part of a long list. */
  isCoarse: boolean;
  /** Content may be drawn far outside the element's box, so a capture never skips it. */
  mayOverflow: boolean;
  cachedText?: string;
}

export const identities = new WeakMap<Element, NodeIdentity>();
/** The latest snapshot of each element, or null if it was not visible when last captured. */
export const latestSnapshots = new WeakMap<Element, NodeSnapshot | null>();

export function childSnapshots(snapshot: NodeSnapshot): NodeSnapshot[] {
  return snapshot.parts.filter((part) => typeof part !== "string");
}

function rawText(snapshot: NodeSnapshot): string {
  snapshot.cachedText ??= snapshot.parts
    .map((part) => {
      if (typeof part === "string") return part;
      return part.isInline ? rawText(part) : ` ${rawText(part)} `;
    })
    .join("");
  return snapshot.cachedText;
}

export function textOf(snapshot: NodeSnapshot | null | undefined): string {
  return snapshot ? collapseWhitespace(rawText(snapshot)) : "";
}

export function ownText(snapshot: NodeSnapshot): string {
  return collapseWhitespace(snapshot.parts.filter((part) => typeof part === "string").join(" "));
}

/** Returns the node's text without that of the descendants that match the selector. */
export function textWithout(snapshot: NodeSnapshot | null | undefined, selector: string): string {
  const texts = (snapshot?.parts ?? []).map((part) => {
    if (typeof part === "string") return part;
    if (part.element.matches(selector)) return " ";
    return part.isInline && part.size === 1 ? rawText(part) : ` ${textWithout(part, selector)} `;
  });
  return collapseWhitespace(texts.join(""));
}

/** Whether the test holds for the node or for any of its descendants. */
export function someNode(snapshot: NodeSnapshot, test: (each: NodeSnapshot) => boolean): boolean {
  return (
    test(snapshot) ||
    snapshot.parts.some((part) => typeof part !== "string" && someNode(part, test))
  );
}

/** Returns a node's path from the root, in a form that similar siblings share. */
export function pathOf(identity: NodeIdentity | undefined): string {
  if (!identity) return "";
  const id = identity.element.getAttribute("id")?.replace(/\d+/g, "") ?? "";
  return `${pathOf(identity.parent)}/${identity.element.localName}#${id}`;
}

export function isTransparent(color: string): boolean {
  return color.startsWith("rgba(") && color.endsWith(", 0)");
}

function styleValues(style: CSSStyleDeclaration, names: string[]): string[] {
  return names.map((name) => Reflect.get(style, name));
}

/** Returns "" for a value that draws nothing, so that all such values compare as equal. */
function visiblePaint(value: string, name: string): string {
  if (name === "backgroundColor") return isTransparent(value) ? "" : value;
  return /^(none|0px none)|^0px \w+ rgb| none |rgba\([^)]*, 0\)$/.test(value) ? "" : value;
}

function pseudoElementStyle(element: Element, name: string): string {
  const style = getComputedStyle(element, name);
  if (style.content === "none" || style.display === "none") return "";
  if (style.opacity === "0" || style.visibility !== "visible") return "";
  return styleValues(style, PSEUDO_PROPERTIES).join("\n");
}

export function captureStyles(element: Element, style: CSSStyleDeclaration, box: string): string[] {
  return [
    ...styleValues(style, PAINT_PROPERTIES).map((value, index) =>
      visiblePaint(value, PAINT_PROPERTIES[index] as string),
    ),
    ...styleValues(style, APPEARANCE_PROPERTIES),
    element instanceof SVGElement ? styleValues(style, SVG_PROPERTIES).join() : "",
    pseudoElementStyle(element, "::before"),
    pseudoElementStyle(element, "::after"),
    box,
  ];
}

export function changedStyleIndexes(before: NodeSnapshot, after: NodeSnapshot): number[] {
  const old = before.styles;
  const now = after.styles;
  return old && now ? [...now.keys()].filter((index) => old[index] !== now[index]) : [];
}

/** Returns the text of the node's ::before and ::after pseudo-elements. */
export function generatedText(snapshot: NodeSnapshot): string {
  const contents = snapshot.styles
    ?.slice(BOX_INDEX - 2, BOX_INDEX)
    .map((pseudo) => /^"(.*)"\n/.exec(pseudo)?.[1]);
  return contents?.join(" ").trim() ?? "";
}

export function hasContent(snapshot: NodeSnapshot): boolean {
  if (snapshot.parts.some((part) => typeof part === "string" && part.trim())) return true;
  return (
    snapshot.isVisible &&
    Boolean(snapshot.picture || snapshot.value !== undefined || generatedText(snapshot))
  );
}

/** Whether the node itself draws anything: content, a background, a border or a shadow. */
export function isPainted(snapshot: NodeSnapshot): boolean {
  if (hasContent(snapshot)) return true;
  const paintValues = snapshot.styles && [
    ...snapshot.styles.slice(0, PAINT_PROPERTIES.length),
    ...snapshot.styles.slice(BOX_INDEX - 2, BOX_INDEX),
  ];
  return snapshot.isVisible && Boolean(paintValues?.some(Boolean));
}

/** Whether animating this CSS property explains a change of the style at `index` in STYLE_NAMES. */
export function animationAffects(property: string, index: number): boolean {
  const name = STYLE_NAMES[index] as string;
  if (name === "box") return !/color|opacity|shadow/i.test(property);
  if (name === "vector") return /^(fill|stroke|color)/.test(property);
  // Borders, outlines and pseudo-elements use the text colour by default.
  return property.startsWith(name) || (property === "color" && /^(border|outline|::)/.test(name));
}

/** The aspect of a node that changed. */
export type Facet =
  "appeared" | "disappeared" | "text" | "look" | "order" | (typeof SCALAR_FACETS)[number];

export interface SnapshotPair {
  before: NodeSnapshot;
  after: NodeSnapshot;
}

/**
 * One difference between two snapshots. If a node appeared or disappeared, both sides are that
 * node.
 */
export interface Delta extends SnapshotPair {
  facet: Facet;
  /** The node's ancestors, innermost first. */
  ancestors: SnapshotPair[];
}

export function isAddOrRemove({ facet }: Delta): boolean {
  return facet === "appeared" || facet === "disappeared";
}

/**
 * Lists the differences between two snapshots. Re-rendering the same content makes none. With
 * `transferIdentities`, a re-rendered element takes over the identity of the one it replaced.
 */
export function diffSnapshots(
  before: NodeSnapshot,
  after: NodeSnapshot,
  transferIdentities: boolean,
): Delta[] {
  const deltas: Delta[] = [];
  const stack: SnapshotPair[] = [];
  const emit = (facet: Facet, pair: SnapshotPair) => {
    if (deltas.length < MAX_DELTAS) deltas.push({ ...pair, facet, ancestors: stack.toReversed() });
  };

  const compare = (pair: SnapshotPair, isAncestorRestyled: boolean) => {
    const { before, after } = pair;
    if (before === after) return;
    if (transferIdentities && before.identity !== after.identity) {
      after.identity = Object.assign(before.identity, { element: after.element });
      identities.set(after.element, after.identity);
    }
    // A coarse capture takes some hidden things for visible, so it cannot be compared to a full
    // one.
    if (before.isCoarse !== after.isCoarse && textOf(before) === textOf(after)) return;
    const isRestyled = isAncestorRestyled || before.classAndStyle !== after.classAndStyle;
    if (ownText(before) !== ownText(after)) emit("text", pair);
    if (before.isVisible && after.isVisible && before.isCoarse === after.isCoarse) {
      for (const facet of SCALAR_FACETS) if (hasChanged(facet, pair)) emit(facet, pair);
      // A re-rendered element loses its hover and focus styling, which is not a real change.
      const isComparable = isRestyled || before.element === after.element;
      if (isComparable && changedStyleIndexes(before, after).length) emit("look", pair);
    } else if (
      before.isVisible !== after.isVisible &&
      !after.parts.length === !before.parts.length
    ) {
      const shown = after.isVisible ? after : before;
      if (isPainted(shown))
        emit(after.isVisible ? "appeared" : "disappeared", { before: shown, after: shown });
    }

    const { pairs, removed, added, isReordered } = matchChildren(
      childSnapshots(before),
      childSnapshots(after),
    );
    if (isReordered && isVisiblyReordered(pair)) emit("order", pair);
    stack.push(pair);
    for (const snapshot of removed) emit("disappeared", { before: snapshot, after: snapshot });
    for (const snapshot of added) emit("appeared", { before: snapshot, after: snapshot });
    for (const child of pairs) compare(child, isRestyled);
    stack.pop();
  };

  compare({ before, after }, false);
  return deltas;
}

function hasChanged(
  facet: (typeof SCALAR_FACETS)[number],
  { before, after }: SnapshotPair,
): boolean {
  // An element that starts or stops clipping has not scrolled.
  if (facet === "scroll" && !(before.scroll && after.scroll)) return false;
  return before[facet] !== after[facet];
}

function isVisiblyReordered({ before, after }: SnapshotPair): boolean {
  const order = (snapshot: NodeSnapshot) =>
    childSnapshots(snapshot)
      .filter((child) => someNode(child, isPainted))
      .map((child) => textOf(child) || `${child.picture}${child.classAndStyle}`)
      .join("\n");
  return order(before) !== order(after);
}

/** Pairs old and new children by identity, then by tag and text, then by position. */
function matchChildren(old: NodeSnapshot[], current: NodeSnapshot[]) {
  let start = 0;
  let end = 0;
  const shortest = Math.min(old.length, current.length);
  while (start < shortest && old[start] === current[start]) start++;
  while (end < shortest - start && old.at(-1 - end) === current.at(-1 - end)) end++;
  const oldMiddle = old.slice(start, old.length - end);
  const newMiddle = current.slice(start, current.length - end);

  const partners = new Map<NodeSnapshot, NodeSnapshot>();
  const taken = new Set<NodeSnapshot>();
  const pairBy = (
    keyOf: (snapshot: NodeSnapshot, anchor: NodeSnapshot | undefined) => unknown,
    fits = isRerendered,
  ) => {
    if (taken.size === Math.min(oldMiddle.length, newMiddle.length)) return;
    const waiting = new Map<unknown, NodeSnapshot[]>();
    let anchor: NodeSnapshot | undefined;
    for (const snapshot of oldMiddle) {
      if (taken.has(snapshot)) {
        anchor = snapshot;
        continue;
      }
      const key = keyOf(snapshot, anchor);
      const queue = waiting.get(key);
      if (queue) queue.push(snapshot);
      else waiting.set(key, [snapshot]);
    }
    anchor = undefined;
    for (const snapshot of newMiddle) {
      const queue = partners.has(snapshot) ? undefined : waiting.get(keyOf(snapshot, anchor));
      anchor = partners.get(snapshot) ?? anchor;
      if (!queue?.[0] || !fits(queue[0], snapshot)) continue;
      taken.add(queue[0]);
      partners.set(snapshot, queue.shift() as NodeSnapshot);
    }
  };
  const always = () => true;
  pairBy((snapshot) => snapshot.identity, always);
  pairBy((snapshot) => `${snapshot.element.localName} ${textOf(snapshot)}`, always);
  pairBy((_, anchor) => anchor);

  const pairs = newMiddle.flatMap((after) => {
    const before = partners.get(after);
    return before ? [{ before, after }] : [];
  });
  const kept = oldMiddle.filter((snapshot) => taken.has(snapshot));
  return {
    pairs,
    removed: oldMiddle.filter((snapshot) => !taken.has(snapshot)),
    added: newMiddle.filter((snapshot) => !partners.has(snapshot)),
    isReordered: pairs.some((pair, index) => pair.before !== kept[index]),
  };
}

/** Whether `after` is a re-rendering of `before`, and not something else in its position. */
function isRerendered(before: NodeSnapshot, after: NodeSnapshot): boolean {
  const kindOf = ({ element }: NodeSnapshot) =>
    `${element.localName} ${element.role} ${element.getAttribute("id")}`;
  const small = Math.min(before.size, after.size);
  const large = Math.max(before.size, after.size);
  return !before.element.isConnected && kindOf(before) === kindOf(after) && large <= 2 * small + 2;
}

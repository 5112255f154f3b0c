/** What a person could perceive of an element at one moment. Sights share unchanged subtrees. */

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

/** A spot on the page. It outlives its element when the page draws the same thing anew. */
export interface NodeIdentity {
  element: Element;
  parent?: NodeIdentity;
  firstSeenAt: number;
  /** When it last changed in a step that ended before the cause was known. */
  changedAt?: number;
  /** Hovering brought it, so its going is no effect. */
  isFromHover?: boolean;
  /** The step that last made it appear; null if it appeared by itself. */
  opener?: Opener | null;
}

export interface Opener {
  step: number;
  trigger: NodeIdentity | undefined;
  /** What the trigger's widget showed before that step. */
  triggerText: string;
  /** The value that the trigger had, if a click opened it. */
  triggerValue?: string;
}

export interface NodeSnapshot {
  element: Element;
  identity: NodeIdentity;
  /** Its visible text and children, in order. */
  parts: (string | NodeSnapshot)[];
  /** How many sights it is made of. */
  size: number;
  /** False if only its descendants can be seen. */
  isVisible: boolean;
  isInline: boolean;
  hasPointerCursor: boolean;
  /** It is laid over the page, out of the flow. */
  isFloating: boolean;
  states: string;
  value: string | undefined;
  /** What an image or a canvas shows. */
  picture: string;
  /** Its offset, if it scrolls. */
  scroll: string;
  /** Its class and style attributes. */
  classAndStyle: string;
  /** The values of LOOK, if it is near enough to be looked at. */
  styles: string[] | undefined;
  /** Read cheaply, as a far part of a long list. */
  isCoarse: boolean;
  /** Something in it may be drawn far from its box, so it is never skipped. */
  mayOverflow: boolean;
  cachedText?: string;
}

export const identities = new WeakMap<Element, NodeIdentity>();
/** Null for an element that was not visible when it, or its parent, was last read. */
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

/** Its text, less that of the descendants that match. */
export function textWithout(snapshot: NodeSnapshot | null | undefined, selector: string): string {
  const texts = (snapshot?.parts ?? []).map((part) => {
    if (typeof part === "string") return part;
    if (part.element.matches(selector)) return " ";
    return part.isInline && part.size === 1 ? rawText(part) : ` ${textWithout(part, selector)} `;
  });
  return collapseWhitespace(texts.join(""));
}

export function someNode(snapshot: NodeSnapshot, test: (each: NodeSnapshot) => boolean): boolean {
  return (
    test(snapshot) ||
    snapshot.parts.some((part) => typeof part !== "string" && someNode(part, test))
  );
}

/** Where a place is, in terms that its siblings share. */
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

/** Empty where it puts nothing on the screen, so that such changes compare as equal. */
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
  const [old, now] = [before.styles, after.styles];
  return old && now ? [...now.keys()].filter((index) => old[index] !== now[index]) : [];
}

/** The text that its style sheet puts before and after it. */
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

export function isPainted(snapshot: NodeSnapshot): boolean {
  if (hasContent(snapshot)) return true;
  const paintValues = snapshot.styles && [
    ...snapshot.styles.slice(0, PAINT_PROPERTIES.length),
    ...snapshot.styles.slice(BOX_INDEX - 2, BOX_INDEX),
  ];
  return snapshot.isVisible && Boolean(paintValues?.some(Boolean));
}

/** Whether an animation of this CSS property accounts for a change of that entry of LOOK. */
export function animationAffects(property: string, index: number): boolean {
  const name = STYLE_NAMES[index] as string;
  if (name === "box") return !/color|opacity|shadow/i.test(property);
  if (name === "vector") return /^(fill|stroke|color)/.test(property);
  // Borders, outlines and pseudo-elements take the text's colour unless told otherwise.
  return property.startsWith(name) || (property === "color" && /^(border|outline|::)/.test(name));
}

export type Facet =
  "appeared" | "disappeared" | "text" | "look" | "order" | (typeof SCALAR_FACETS)[number];

export interface SnapshotPair {
  before: NodeSnapshot;
  after: NodeSnapshot;
}

/** For what appeared or disappeared, `before` and `after` are the same sight. */
export interface Delta extends SnapshotPair {
  facet: Facet;
  /** Its ancestors, innermost first. */
  ancestors: SnapshotPair[];
}

export function isAddOrRemove({ facet }: Delta): boolean {
  return facet === "appeared" || facet === "disappeared";
}

/** With `adopt`, elements that were drawn anew take over the places of those they replace. */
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
    // A rough reading takes some hidden things for visible, so it compares only with its like.
    if (before.isCoarse !== after.isCoarse && textOf(before) === textOf(after)) return;
    const isRestyled = isAncestorRestyled || before.classAndStyle !== after.classAndStyle;
    if (ownText(before) !== ownText(after)) emit("text", pair);
    if (before.isVisible && after.isVisible && before.isCoarse === after.isCoarse) {
      for (const facet of SCALAR_FACETS) if (hasChanged(facet, pair)) emit(facet, pair);
      // An element that was only drawn anew has lost its hover and focus styling.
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

function matchChildren(old: NodeSnapshot[], current: NodeSnapshot[]) {
  let [start, end] = [0, 0];
  const shortest = Math.min(old.length, current.length);
  while (start < shortest && old[start] === current[start]) start++;
  while (end < shortest - start && old.at(-1 - end) === current.at(-1 - end)) end++;
  const [oldMiddle, newMiddle] = [
    old.slice(start, old.length - end),
    current.slice(start, current.length - end),
  ];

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
      waiting.get(key)?.push(snapshot) ?? waiting.set(key, [snapshot]);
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

/** Whether one is the other drawn anew, and not something else in its stead. */
function isRerendered(before: NodeSnapshot, after: NodeSnapshot): boolean {
  const kindOf = ({ element }: NodeSnapshot) =>
    `${element.localName} ${element.role} ${element.getAttribute("id")}`;
  const [small, large] = [Math.min(before.size, after.size), Math.max(before.size, after.size)];
  return !before.element.isConnected && kindOf(before) === kindOf(after) && large <= 2 * small + 2;
}

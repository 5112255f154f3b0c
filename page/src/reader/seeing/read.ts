/** Reads the page into sights. On a large page, only what changed and what is near the viewport. */

import { ownValue, statesOf, TOGGLE } from "../controls";
import { childrenOf } from "../dom";
import { areaOf, type Edges, hasArea, isFar, overlap, viewport } from "./boxes";
import { isClear, LOOK, lookOf } from "./look";
import { pictureOf } from "./pictures";
import { latest, type Place, places, type Sight } from "./sight";

const SMALL_PAGE = 400;
const LONG_LIST = 100;
const MOST_NEAR = 200;
const DEEPEST = 400;
const NEVER_SEEN = /^(head|script|style|template|noscript|link|meta|datalist|defs|option)$/;
const CHILDLESS = /^(textarea|select|canvas|iframe|video|audio|progress|meter|object)$/;
const INLINE = /^(a|b|i|u|s|em|strong|span|small|code|mark|abbr|time|sub|sup|label)$/;
/** Pages hide these, and lay them over their own drawing of the control. */
const OVERLAID = "input:is([type=checkbox],[type=radio],[type=file],[type=range]),select";

export interface Dirt {
  /** Elements on the way to a mutation. */
  touched: ReadonlyMap<Element, unknown>;
  /** Elements in which anything may have changed. */
  restyled: ReadonlyMap<Element, unknown>;
}

interface Scope extends Dirt {
  isSmall: boolean;
  isRestyled: boolean;
  isRough: boolean;
  depth: number;
  parent?: Place;
  origin: { x: number; y: number };
  /** What can be seen or scrolled to; absolute boxes escape the clips of static ancestors. */
  clip: Edges;
  absoluteClip: Edges;
}

const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };

const longLists = new WeakMap<Element, Element[]>();

export function readPage(dirt: Dirt): Sight | null {
  const root = document.documentElement;
  if (!root) return null;
  const size = latest.get(root)?.size ?? document.getElementsByTagName("*").length;
  const left = getComputedStyle(root).direction === "rtl" ? -Infinity : -scrollX;
  // A page that locks its scrolling for a modal shifts a fixed body up instead.
  const top = Math.min(-scrollY, document.body?.getBoundingClientRect().top ?? 0);
  const clip = { ...EVERYWHERE, left, top };
  const scope = { ...dirt, clip, absoluteClip: clip, origin: { x: -scrollX, y: -scrollY } };
  return read(root, {
    ...scope,
    isSmall: size <= SMALL_PAGE,
    isRestyled: false,
    isRough: false,
    depth: 0,
  });
}

function read(element: Element, scope: Scope): Sight | null {
  const old = latest.get(element);
  const isRestyled = scope.isRestyled || scope.restyled.has(element);
  if (old !== undefined && !isRestyled && !scope.touched.has(element)) {
    if (scope.isRough) return old;
    const isSkipped = old && !old.restless && !scope.isSmall;
    if (isSkipped && isFar(element.getBoundingClientRect())) return old;
  }
  const isSeen = !NEVER_SEEN.test(element.localName) && scope.depth < DEEPEST;
  const inner = { ...scope, isRestyled, depth: scope.depth + 1 };
  const fresh = isSeen ? (scope.isRough ? glance : study)(element, inner) : null;
  const sight = fresh && old && isSame(old, fresh) ? old : fresh;
  latest.set(element, sight);
  return sight;
}

/** The hidden checkbox or radio button for which this label stands. */
export function shownBy(element: Element): Element | undefined {
  const control = element instanceof HTMLLabelElement ? element.control : null;
  if (!control?.matches(TOGGLE)) return undefined;
  const hides = (each: Element) => {
    const { width, height } = each.getBoundingClientRect();
    const style = getComputedStyle(each);
    const clips = each === control || style.overflow !== "visible";
    return (clips && Math.min(width, height) <= 1) || isErased(each, style);
  };
  const wrapper = control.parentElement;
  const isWrapped = wrapper && wrapper !== element && element.contains(wrapper) && hides(wrapper);
  const isHidden = isWrapped || hides(control);
  return isHidden || !control.checkVisibility({ visibilityProperty: true }) ? control : undefined;
}

/** Whether a sight's states and value are those of an input that a person cannot see. */
export function isOfHiddenInput({ element, look }: Sight): boolean {
  const isUnseen = element.matches(OVERLAID) && look?.[LOOK.indexOf("opacity")] === "0";
  return (isUnseen && !element.matches("[type=file]")) || Boolean(shownBy(element));
}

function blank(element: Element, scope: Scope): Sight {
  // An element that was replaced, and has come back elsewhere, must not share its successor's.
  const known = places.get(element);
  const place = known?.element === element ? known : { element, born: performance.now() };
  place.parent = scope.parent;
  places.set(element, place);
  return {
    element,
    place,
    parts: [],
    size: 1,
    visible: true,
    inline: INLINE.test(element.localName),
    clickable: false,
    floats: false,
    states: statesOf(shownBy(element) ?? element).join(" "),
    value: ownValue(element),
    picture: "",
    scroll: "",
    dress: "",
    look: undefined,
    rough: scope.isRough,
    restless: false,
  };
}

function glance(element: Element, scope: Scope): Sight | null {
  const isShown = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  if (!isShown && !(element instanceof HTMLSlotElement)) return null;
  const sight = blank(element, scope);
  readParts(sight, { ...scope, parent: sight.place }, true);
  return sight;
}

/** A dialog's backdrop needs no z-index if it comes after what it covers. */
function coversEarlierContent(element: Element, box: Edges): boolean {
  if (2 * areaOf(overlap(box, viewport())) < areaOf(viewport())) return false;
  for (let each = element.previousElementSibling; each; each = each.previousElementSibling) {
    if (hasArea(overlap(box, each.getBoundingClientRect())) && each.textContent?.trim())
      return true;
  }
  return false;
}

function study(element: Element, scope: Scope): Sight | null {
  const style = getComputedStyle(element);
  const { display, position } = style;
  if (display === "none" || isErased(element, style)) return null;
  const sight = blank(element, scope);
  const box = element.getBoundingClientRect();
  const clip = position === "absolute" ? scope.absoluteClip : scope.clip;
  const bounds =
    position === "fixed" && element !== document.body ? fixedClip(element, clip) : clip;
  const isBoxless = display === "contents";
  const isShown = style.visibility === "visible";
  const isNear = scope.isSmall || !isFar(box);
  const isInBounds = hasArea(overlap(box, bounds));

  sight.visible = isShown && isInBounds;
  sight.inline = (display === "inline" || isBoxless) && element.localName !== "br";
  sight.restless = position === "fixed" || isBoxless || !hasArea(box);
  sight.floats =
    position === "fixed" ||
    (position === "absolute" && (style.zIndex !== "auto" || coversEarlierContent(element, box)));
  sight.clickable = style.cursor === "pointer";
  sight.dress = `${element.getAttribute("class") ?? ""};${element.getAttribute("style") ?? ""}`;
  sight.picture = sight.visible ? pictureOf(element, isNear) : "";
  const { x, y } = scope.origin;
  const offset = position === "fixed" ? [box.x, box.y] : [box.x - x, box.y - y];
  if (isNear && sight.visible) {
    sight.look = lookOf(element, style, [...offset, box.width, box.height].map(Math.round).join());
  }

  const inner = { ...scope, parent: sight.place, clip: bounds };
  if (!isBoxless) inner.origin = box;
  if (!sight.inline) confine(sight, style, box, inner);
  if (position !== "static") inner.absoluteClip = inner.clip;
  // Text overflows a box that has no size, unless that box clips it.
  const textBox = { left: box.left, top: box.top, right: box.right + 2, bottom: box.bottom + 2 };
  const isTextInBounds = isBoxless ? hasArea(inner.clip) : hasArea(overlap(textBox, inner.clip));
  readParts(sight, inner, isShown && isTextInBounds && isLegible(style));
  return sight.visible || sight.parts.length || element.localName === "br" ? sight : null;
}

function isErased(element: Element, style: CSSStyleDeclaration): boolean {
  if (style.opacity === "0" || style.clip !== "auto" || style.clipPath !== "none") {
    if (style.opacity === "0" && !element.matches(OVERLAID)) return true;
    const isClipped = /^rect\((0|1)px, \1px, \1px, \1px\)$/.test(style.clip);
    if ((isClipped && style.position !== "static") || /^inset\((50|100)%\)$/.test(style.clipPath)) {
      return true;
    }
  }
  return style.contentVisibility === "hidden";
}

function isLegible(style: CSSStyleDeclaration): boolean {
  const isInkless = isClear(style.color) && style.backgroundClip !== "text";
  return style.fontSize !== "0px" && !isInkless && Number.parseFloat(style.textIndent) > -999;
}

/** A transformed ancestor takes the viewport's place for a fixed box, which then scrolls. */
function fixedClip(element: Element, clip: Edges): Edges {
  return (element as HTMLElement).offsetParent ? clip : viewport();
}

/** Narrows the scope to what an element lets be seen of its content. */
function confine(sight: Sight, style: CSSStyleDeclaration, box: DOMRect, inner: Scope): void {
  const { element } = sight;
  const isRoot = element === document.documentElement;
  if (!isRoot && style.overflow === "visible") return;
  const { scrollLeft, scrollTop } = isRoot ? { scrollLeft: scrollX, scrollTop: scrollY } : element;
  if (!(element instanceof HTMLInputElement)) {
    sight.scroll = `${Math.round(scrollLeft)},${Math.round(scrollTop)}`;
  }
  if (isRoot) return;
  inner.origin = { x: box.x - scrollLeft, y: box.y - scrollTop };
  if (element === document.body && !scrollTop) return;
  const shown = overlap(box, inner.clip);
  if (shown.right - shown.left <= 1 || shown.bottom - shown.top <= 1) {
    [sight.visible, inner.clip] = [false, { left: 0, top: 0, right: 0, bottom: 0 }];
    return;
  }
  const reach = (overflow: string, own: [number, number], outer: [number, number]) => {
    if (overflow === "visible") return outer;
    return /auto|scroll/.test(overflow) ? ([-Infinity, Infinity] as const) : own;
  };
  const { clip } = inner;
  const [left, right] = reach(style.overflowX, [shown.left, shown.right], [clip.left, clip.right]);
  const [top, bottom] = reach(style.overflowY, [shown.top, shown.bottom], [clip.top, clip.bottom]);
  const start = style.direction === "rtl" ? left : Math.max(left, box.left - scrollLeft);
  inner.clip = { left: start, top, right, bottom };
}

function readParts(sight: Sight, scope: Scope, showsText: boolean): void {
  const { element, parts } = sight;
  if (element instanceof HTMLInputElement && /^(button|submit|reset)$/.test(element.type)) {
    if (showsText) parts.push(element.value);
  } else if (element instanceof HTMLSelectElement && showsText) {
    parts.push(sight.value ?? "");
  }
  if (CHILDLESS.test(element.localName)) return;
  const old = latest.get(element);
  if (old && isUnchangedList(element, scope)) {
    Object.assign(sight, { parts: old.parts, size: old.size, restless: old.restless });
    return;
  }
  const isFolded = element instanceof HTMLDetailsElement && !element.open;
  const children = childrenOf(element).filter((node) => !isFolded || node.nodeName === "SUMMARY");
  const isLong = !scope.isRough && !scope.isSmall && children.length > LONG_LIST;
  const items = isLong ? children.filter((node) => node instanceof Element) : undefined;
  // A slot's children change with no mutation inside it.
  if (items && !(element instanceof HTMLSlotElement)) longLists.set(element, items);
  else longLists.delete(element);
  const near = items && nearChildren(items);
  const roughly = near ? { ...scope, isRough: true } : scope;
  for (const node of children) {
    if (node instanceof Element) {
      const child = read(node, near?.has(node) ? scope : roughly);
      if (!child) continue;
      parts.push(child);
      sight.size += child.size;
      sight.restless ||= child.restless && !child.inline;
    } else if (node instanceof Text && showsText) {
      const last = parts.at(-1);
      const isBetweenBlocks = last ? typeof last !== "string" && !last.inline : !sight.inline;
      if (typeof last === "string") parts[parts.length - 1] = last + node.data;
      else if (!isBetweenBlocks || node.data.trim()) parts.push(node.data);
    }
  }
}

/** Spares a step the walk through thousands of rows that it did not touch. */
function isUnchangedList(element: Element, scope: Scope): boolean {
  const items = longLists.get(element);
  if (!items || scope.isRough || scope.isRestyled || scope.touched.has(element)) return false;
  return [...nearChildren(items)].every((item) => latest.get(item) === read(item, scope));
}

/** Bisects a long list for the children in view. Its ends may hold overlays, so they count too. */
function nearChildren(children: Element[]): Set<Element> {
  const boxAt = (index: number) => (children[index] as Element).getBoundingClientRect();
  let [low, high] = [0, children.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    let probe = middle;
    while (probe < high - 1 && !hasArea(boxAt(probe))) probe++;
    if (hasArea(boxAt(probe)) && boxAt(probe).bottom < 0) low = probe + 1;
    else high = middle;
  }
  const near = new Set([...children.slice(0, 3), ...children.slice(-8)]);
  for (let index = low; index < children.length && near.size < MOST_NEAR; index++) {
    const box = boxAt(index);
    if (box.top > innerHeight) break;
    if (hasArea(box)) near.add(children[index] as Element);
  }
  return near;
}

const COMPARED = ["visible", "states", "value", "picture", "scroll", "dress", "rough"] as const;

function isSame(old: Sight, fresh: Sight): boolean {
  const isEqual = <T>(a: T[] = [], b: T[] = []) =>
    a === b || (a.length === b.length && a.every((each, index) => each === b[index]));
  return (
    COMPARED.every((key) => old[key] === fresh[key]) &&
    isEqual(old.parts, fresh.parts) &&
    isEqual(old.look, fresh.look)
  );
}

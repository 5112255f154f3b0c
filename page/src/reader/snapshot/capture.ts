/** Captures snapshots of the page. On a large page, it rereads only what is dirty or in view. */

import { ownValue, statesOf, TOGGLE } from "../controls";
import {
  areaOf,
  childrenOf,
  type Edges,
  hasArea,
  intersection,
  isOffscreen,
  viewport,
} from "../dom";
import { drawingOf, isCodeInput } from "../editors";
import {
  captureStyles,
  identities,
  isTransparent,
  latestSnapshots,
  type NodeIdentity,
  type NodeSnapshot,
  STYLE_NAMES,
} from "./node";

const SMALL_PAGE_NODES = 400;
const LONG_LIST_ITEMS = 100;
const MAX_NEAR_CHILDREN = 200;
const MAX_DEPTH = 400;
const UNRENDERED_TAGS = /^(head|script|style|template|noscript|link|meta|datalist|defs|option)$/;
const LEAF_TAGS = /^(textarea|select|canvas|iframe|video|audio|progress|meter|object)$/;
const INLINE_TAGS = /^(a|b|i|u|s|em|strong|span|small|code|mark|abbr|time|sub|sup|label)$/;
/** Pages make these inputs transparent, and lay them over a custom drawing of the control. */
const OVERLAID_INPUT = "input:is([type=checkbox],[type=radio],[type=file],[type=range]),select";
const UNCLIPPED = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
const COMPARED_FIELDS = [
  "isVisible",
  "states",
  "value",
  "picture",
  "scroll",
  "classAndStyle",
  "isCoarse",
] as const;
const THUMBNAIL_SIZE = 512;
const SHAPE_ATTRIBUTES = ["d", "points", "href", "xlink:href"];
const BLANK = "blank";

export interface DirtyElements {
  /** The mutated elements and their ancestors. */
  dirtyAncestors: ReadonlyMap<Element, unknown>;
  /** The elements whose whole subtree may have changed. */
  restyled: ReadonlyMap<Element, unknown>;
}

/** What an element inherits from its ancestors during a capture. */
interface CaptureContext extends DirtyElements {
  isSmallPage: boolean;
  isRestyled: boolean;
  isCoarse: boolean;
  depth: number;
  parent?: NodeIdentity;
  origin: { x: number; y: number };
  /** The area that can be seen or scrolled to. Absolute boxes escape static ancestors' clips. */
  clip: Edges;
  absoluteClip: Edges;
}

const longLists = new WeakMap<Element, Element[]>();

export function capturePage(dirty: DirtyElements): NodeSnapshot | null {
  const root = document.documentElement;
  if (!root) return null;
  const size = latestSnapshots.get(root)?.size ?? document.getElementsByTagName("*").length;
  const left = getComputedStyle(root).direction === "rtl" ? -Infinity : -scrollX;
  // A page that locks its scrolling for a modal shifts a fixed body up instead.
  const top = Math.min(-scrollY, document.body?.getBoundingClientRect().top ?? 0);
  const clip = { ...UNCLIPPED, left, top };
  const context = { ...dirty, clip, absoluteClip: clip, origin: { x: -scrollX, y: -scrollY } };
  return captureElement(root, {
    ...context,
    isSmallPage: size <= SMALL_PAGE_NODES,
    isRestyled: false,
    isCoarse: false,
    depth: 0,
  });
}

function captureElement(element: Element, context: CaptureContext): NodeSnapshot | null {
  const old = latestSnapshots.get(element);
  const isRestyled = context.isRestyled || context.restyled.has(element);
  if (old !== undefined && !isRestyled && !context.dirtyAncestors.has(element)) {
    if (context.isCoarse) return old;
    const isSkipped = old && !old.mayOverflow && !context.isSmallPage;
    if (isSkipped && isOffscreen(element.getBoundingClientRect())) return old;
  }
  const isRendered = !UNRENDERED_TAGS.test(element.localName) && context.depth < MAX_DEPTH;
  const inner = { ...context, isRestyled, depth: context.depth + 1 };
  const fresh = isRendered
    ? (context.isCoarse ? captureCoarse : captureDetailed)(element, inner)
    : null;
  const snapshot = fresh && old && isSameSnapshot(old, fresh) ? old : fresh;
  latestSnapshots.set(element, snapshot);
  return snapshot;
}

/** If the element is the label of a hidden checkbox or radio button, returns that input. */
export function hiddenToggleOf(element: Element): Element | undefined {
  const control = element instanceof HTMLLabelElement ? element.control : null;
  if (!control?.matches(TOGGLE)) return undefined;
  const hides = (each: Element) => {
    const { width, height } = each.getBoundingClientRect();
    const style = getComputedStyle(each);
    const clips = each === control || style.overflow !== "visible";
    return (clips && Math.min(width, height) <= 1) || isHiddenByStyle(each, style);
  };
  const wrapper = control.parentElement;
  const isWrapped = wrapper && wrapper !== element && element.contains(wrapper) && hides(wrapper);
  const isHidden = isWrapped || hides(control);
  return isHidden || !control.checkVisibility({ visibilityProperty: true }) ? control : undefined;
}

/** Whether a snapshot's states and value come from an input that the user cannot see. */
export function isHiddenInput({ element, styles }: NodeSnapshot): boolean {
  const isUnseen =
    element.matches(OVERLAID_INPUT) && styles?.[STYLE_NAMES.indexOf("opacity")] === "0";
  return (
    (isUnseen && !element.matches("[type=file]")) ||
    Boolean(hiddenToggleOf(element) ?? drawingOf(element))
  );
}

function emptySnapshot(element: Element, context: CaptureContext): NodeSnapshot {
  // An element that was replaced and has come back must not share its successor's identity.
  const known = identities.get(element);
  const identity = known?.element === element ? known : { element, firstSeenAt: performance.now() };
  identity.parent = context.parent;
  identities.set(element, identity);
  return {
    element,
    identity,
    parts: [],
    size: 1,
    isVisible: true,
    isInline: INLINE_TAGS.test(element.localName),
    hasPointerCursor: false,
    isFloating: false,
    states: statesOf(hiddenToggleOf(element) ?? element).join(" "),
    value: ownValue(element),
    picture: "",
    scroll: "",
    classAndStyle: "",
    styles: undefined,
    isCoarse: context.isCoarse,
    mayOverflow: false,
  };
}

/** Captures an element's text and states, without the cost of reading its styles. */
function captureCoarse(element: Element, context: CaptureContext): NodeSnapshot | null {
  const isShown = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  if (!isShown && !(element instanceof HTMLSlotElement)) return null;
  const snapshot = emptySnapshot(element, context);
  captureParts(snapshot, { ...context, parent: snapshot.identity }, true);
  return snapshot;
}

/** Detects a dialog's backdrop, which needs no z-index if it comes after what it covers. */
function coversEarlierContent(element: Element, box: Edges): boolean {
  if (2 * areaOf(intersection(box, viewport())) < areaOf(viewport())) return false;
  for (let each = element.previousElementSibling; each; each = each.previousElementSibling) {
    if (hasArea(intersection(box, each.getBoundingClientRect())) && each.textContent?.trim())
      return true;
  }
  return false;
}

/** Captures an unseen field whose text the page draws. A code editor's input has only scraps of it. */
function captureDrawnField(field: Element, context: CaptureContext): NodeSnapshot | null {
  if (!field.checkVisibility({ visibilityProperty: true })) return null;
  const snapshot = emptySnapshot(field, context);
  return isCodeInput(field) ? { ...snapshot, value: undefined } : snapshot;
}

function captureDetailed(element: Element, context: CaptureContext): NodeSnapshot | null {
  const style = getComputedStyle(element);
  const { display, position } = style;
  if (display !== "none" && drawingOf(element)) return captureDrawnField(element, context);
  // Monaco keeps a second, read-only text area behind its text.
  if (
    display === "none" ||
    isHiddenByStyle(element, style) ||
    element.className === "ime-text-area"
  )
    return null;
  const snapshot = emptySnapshot(element, context);
  const box = element.getBoundingClientRect();
  const clip = position === "absolute" ? context.absoluteClip : context.clip;
  const bounds =
    position === "fixed" && element !== document.body ? fixedClip(element, clip) : clip;
  const isBoxless = display === "contents";
  const isShown = style.visibility === "visible";
  const isNear = context.isSmallPage || !isOffscreen(box);
  const isInBounds = hasArea(intersection(box, bounds));

  snapshot.isVisible = isShown && isInBounds;
  snapshot.isInline = (display === "inline" || isBoxless) && element.localName !== "br";
  snapshot.mayOverflow = position === "fixed" || isBoxless || !hasArea(box);
  snapshot.isFloating =
    position === "fixed" ||
    (position === "absolute" && (style.zIndex !== "auto" || coversEarlierContent(element, box)));
  snapshot.hasPointerCursor = style.cursor === "pointer";
  snapshot.classAndStyle = `${element.getAttribute("class") ?? ""};${element.getAttribute("style") ?? ""}`;
  snapshot.picture = snapshot.isVisible ? pictureOf(element, isNear) : "";
  const { x, y } = context.origin;
  const offset = position === "fixed" ? [box.x, box.y] : [box.x - x, box.y - y];
  if (isNear && snapshot.isVisible) {
    snapshot.styles = captureStyles(
      element,
      style,
      [...offset, box.width, box.height].map(Math.round).join(),
    );
  }

  const inner = { ...context, parent: snapshot.identity, clip: bounds };
  if (!isBoxless) inner.origin = box;
  if (!snapshot.isInline) applyOverflowClip(snapshot, style, box, inner);
  if (position !== "static") inner.absoluteClip = inner.clip;
  // Text overflows a box that has no size, unless that box clips it.
  const textBox = { left: box.left, top: box.top, right: box.right + 2, bottom: box.bottom + 2 };
  const isTextInBounds = isBoxless
    ? hasArea(inner.clip)
    : hasArea(intersection(textBox, inner.clip));
  captureParts(snapshot, inner, isShown && isTextInBounds && isLegible(style));
  return snapshot.isVisible || snapshot.parts.length || element.localName === "br"
    ? snapshot
    : null;
}

function isHiddenByStyle(element: Element, style: CSSStyleDeclaration): boolean {
  if (style.opacity === "0" || style.clip !== "auto" || style.clipPath !== "none") {
    if (style.opacity === "0" && !element.matches(OVERLAID_INPUT)) return true;
    const isClipped = /^rect\((0|1)px, \1px, \1px, \1px\)$/.test(style.clip);
    if ((isClipped && style.position !== "static") || /^inset\((50|100)%\)$/.test(style.clipPath)) {
      return true;
    }
  }
  return style.contentVisibility === "hidden";
}

function isLegible(style: CSSStyleDeclaration): boolean {
  const isTextTransparent = isTransparent(style.color) && style.backgroundClip !== "text";
  return (
    style.fontSize !== "0px" && !isTextTransparent && Number.parseFloat(style.textIndent) > -999
  );
}

/** Returns a fixed box's clip: the viewport, unless a transformed ancestor contains the box. */
function fixedClip(element: Element, clip: Edges): Edges {
  return (element as HTMLElement).offsetParent ? clip : viewport();
}

/** Records the element's scroll offset, and narrows the context's clip to its overflow area. */
function applyOverflowClip(
  snapshot: NodeSnapshot,
  style: CSSStyleDeclaration,
  box: DOMRect,
  inner: CaptureContext,
): void {
  const { element } = snapshot;
  const isRoot = element === document.documentElement;
  if (!isRoot && style.overflow === "visible") return;
  const { scrollLeft, scrollTop } = isRoot ? { scrollLeft: scrollX, scrollTop: scrollY } : element;
  if (!(element instanceof HTMLInputElement)) {
    snapshot.scroll = `${Math.round(scrollLeft)},${Math.round(scrollTop)}`;
  }
  if (isRoot) return;
  inner.origin = { x: box.x - scrollLeft, y: box.y - scrollTop };
  if (element === document.body && !scrollTop) return;
  const shown = intersection(box, inner.clip);
  if (shown.right - shown.left <= 1 || shown.bottom - shown.top <= 1) {
    snapshot.isVisible = false;
    inner.clip = { left: 0, top: 0, right: 0, bottom: 0 };
    return;
  }
  const axisRange = (overflow: string, own: [number, number], outer: [number, number]) => {
    if (overflow === "visible") return outer;
    return /auto|scroll/.test(overflow) ? ([-Infinity, Infinity] as const) : own;
  };
  const { clip } = inner;
  const [left, right] = axisRange(
    style.overflowX,
    [shown.left, shown.right],
    [clip.left, clip.right],
  );
  const [top, bottom] = axisRange(
    style.overflowY,
    [shown.top, shown.bottom],
    [clip.top, clip.bottom],
  );
  const start = style.direction === "rtl" ? left : Math.max(left, box.left - scrollLeft);
  inner.clip = { left: start, top, right, bottom };
}

function captureParts(snapshot: NodeSnapshot, context: CaptureContext, showsText: boolean): void {
  const { element, parts } = snapshot;
  if (element instanceof HTMLInputElement && /^(button|submit|reset)$/.test(element.type)) {
    if (showsText) parts.push(element.value);
  } else if (element instanceof HTMLSelectElement && showsText) {
    parts.push(snapshot.value ?? "");
  }
  if (LEAF_TAGS.test(element.localName)) return;
  const old = latestSnapshots.get(element);
  if (old && isUnchangedList(element, context)) {
    Object.assign(snapshot, { parts: old.parts, size: old.size, mayOverflow: old.mayOverflow });
    return;
  }
  const isCollapsed = element instanceof HTMLDetailsElement && !element.open;
  const children = childrenOf(element).filter(
    (node) => !isCollapsed || node.nodeName === "SUMMARY",
  );
  const isLong = !context.isCoarse && !context.isSmallPage && children.length > LONG_LIST_ITEMS;
  const items = isLong ? children.filter((node) => node instanceof Element) : undefined;
  // A slot's children can change without any mutation inside the slot.
  if (items && !(element instanceof HTMLSlotElement)) longLists.set(element, items);
  else longLists.delete(element);
  const near = items && nearChildren(items);
  const coarseContext = near ? { ...context, isCoarse: true } : context;
  for (const node of children) {
    if (node instanceof Element) {
      const child = captureElement(node, near?.has(node) ? context : coarseContext);
      if (!child) continue;
      parts.push(child);
      snapshot.size += child.size;
      snapshot.mayOverflow ||= child.mayOverflow && !child.isInline;
    } else if (node instanceof Text && showsText) {
      const last = parts.at(-1);
      const isBetweenBlocks = last
        ? typeof last !== "string" && !last.isInline
        : !snapshot.isInline;
      if (typeof last === "string") parts[parts.length - 1] = last + node.data;
      else if (!isBetweenBlocks || node.data.trim()) parts.push(node.data);
    }
  }
}

/** Whether a long list's snapshot can be reused, which avoids walking thousands of rows. */
function isUnchangedList(element: Element, context: CaptureContext): boolean {
  const items = longLists.get(element);
  if (!items || context.isCoarse || context.isRestyled || context.dirtyAncestors.has(element))
    return false;
  return [...nearChildren(items)].every(
    (item) => latestSnapshots.get(item) === captureElement(item, context),
  );
}

/** Bisects a long list for the children in view, and adds both ends, which may contain overlays. */
function nearChildren(children: Element[]): Set<Element> {
  const boxAt = (index: number) => (children[index] as Element).getBoundingClientRect();
  let low = 0;
  let high = children.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    let probe = middle;
    while (probe < high - 1 && !hasArea(boxAt(probe))) probe++;
    if (hasArea(boxAt(probe)) && boxAt(probe).bottom < 0) low = probe + 1;
    else high = middle;
  }
  const near = new Set([...children.slice(0, 3), ...children.slice(-8)]);
  for (let index = low; index < children.length && near.size < MAX_NEAR_CHILDREN; index++) {
    const box = boxAt(index);
    if (box.top > innerHeight) break;
    if (hasArea(box)) near.add(children[index] as Element);
  }
  return near;
}

function isSameSnapshot(old: NodeSnapshot, fresh: NodeSnapshot): boolean {
  const isEqual = <T>(a: T[] = [], b: T[] = []) =>
    a === b || (a.length === b.length && a.every((each, index) => each === b[index]));
  return (
    COMPARED_FIELDS.every((key) => old[key] === fresh[key]) &&
    isEqual(old.parts, fresh.parts) &&
    isEqual(old.styles, fresh.styles)
  );
}

interface CanvasFingerprint {
  hash: string;
  paintCount: number;
  /** WebGL clears its buffer after showing it, so it can be read only just after drawing. */
  isWebGl: boolean;
}

const fingerprints = new WeakMap<HTMLCanvasElement, CanvasFingerprint>();
let totalPaints = 0;
let scratchCanvas: OffscreenCanvasRenderingContext2D | undefined;

function hashCanvas(canvas: HTMLCanvasElement): string {
  const width = Math.min(canvas.width, THUMBNAIL_SIZE);
  const height = Math.min(canvas.height, THUMBNAIL_SIZE);
  if (!width || !height) return BLANK;
  const options = { willReadFrequently: true };
  scratchCanvas ??=
    new OffscreenCanvas(THUMBNAIL_SIZE, THUMBNAIL_SIZE).getContext("2d", options) ?? undefined;
  if (!scratchCanvas) return BLANK;
  try {
    scratchCanvas.clearRect(0, 0, width, height);
    scratchCanvas.drawImage(canvas, 0, 0, width, height);
    let sum = 0;
    let colours = 0;
    const pixels = new Int32Array(scratchCanvas.getImageData(0, 0, width, height).data.buffer);
    for (let index = 0; index < pixels.length; index++) {
      const pixel = pixels[index] as number;
      sum = Math.imul(sum ^ pixel ^ (sum >>> 15), 0x2c1b3c6d) + 1;
      colours |= pixel;
    }
    return `${colours & 0xffffff ? "" : BLANK}${sum}`;
  } catch {
    // A cross-origin image has tainted both canvases. Any drawing then counts as a change.
    scratchCanvas = undefined;
    return `drawn ${totalPaints}`;
  }
}

export function recordCanvasPaint(isWebGl: boolean, canvases: () => Element[]): void {
  totalPaints += 1;
  if (!isWebGl) return;
  for (const canvas of canvases() as HTMLCanvasElement[]) fingerprintCanvas(canvas, true);
}

function fingerprintCanvas(canvas: HTMLCanvasElement, isWebGl: boolean): string {
  const old = fingerprints.get(canvas);
  if (old?.paintCount === totalPaints) return old.hash;
  const fingerprint = { hash: hashCanvas(canvas), paintCount: totalPaints, isWebGl };
  const isCleared = old?.isWebGl && fingerprint.hash.startsWith(BLANK);
  fingerprints.set(canvas, isCleared ? { ...old, paintCount: totalPaints } : fingerprint);
  return isCleared ? old.hash : fingerprint.hash;
}

/** Returns a short string that changes whenever an image, a canvas or a shape does. */
function pictureOf(element: Element, isNear: boolean): string {
  if (element instanceof HTMLImageElement) return element.src || "image";
  if (element instanceof HTMLIFrameElement) return "frame";
  if (element instanceof HTMLMediaElement) return element.currentSrc || "media";
  if (element instanceof HTMLCanvasElement) {
    return isNear ? fingerprintCanvas(element, false) : (fingerprints.get(element)?.hash ?? BLANK);
  }
  if (element instanceof SVGGeometryElement || element instanceof SVGUseElement) {
    return `shape ${SHAPE_ATTRIBUTES.map((name) => element.getAttribute(name) ?? "").join("")}`;
  }
  return element.matches("input,select,progress,embed,object") ? element.localName : "";
}

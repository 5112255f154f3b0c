/**
 * Finds the parts of composite widgets: the box around a field, its pop-ups and what it displays.
 */

import { isOwn } from "../shared/protocol";
import {
  BUTTON,
  CONTROL,
  DIALOG,
  FIELD,
  isPassword,
  OPTION,
  ownValue,
  statesOf,
  TOGGLE,
  visualOf,
} from "./controls";
import { ancestry, closest, collapseWhitespace, isWithin } from "./dom";
import { drawingOf } from "./editors";
import { hiddenToggleOf, isHiddenInput } from "./snapshot/capture";
import {
  latestSnapshots,
  type NodeIdentity,
  type NodeSnapshot,
  type Opener,
  STYLE_NAMES,
  someNode,
  textOf,
} from "./snapshot/node";
import type { Change } from "./snapshot/tracker";

/** A field with its label, its hint and a few rows of chips is at most this tall. */
const MAX_WIDGET_HEIGHT = 160;
const MAX_WIDGET_DEPTH = 10;
const MAX_SLIDER_DEPTH = 4;
const SLIDER = "[role~=slider],input[type=range]";
export const LIST = "[role~=menu],[role~=listbox]";
const ROW_CONTAINER = "[role~=listbox],[role~=grid],[role~=tree],[role~=treegrid]";
const POPUP = `[role~=menu],[role~=tooltip],[popover],${DIALOG}`;
const FOCUS_RING_INDEXES = ["outline", "boxShadow"].map((name) => STYLE_NAMES.indexOf(name));
const STYLING_ORIGINS = ["hover", "focus", "leaving"];

/** Returns the box around a field with its label, hint and icons, or another control's visual. */
export function widgetOf(element: Element, outside?: Element): Element {
  let widget = visualOf(element);
  if (widget.matches(CONTROL) && !widget.matches(FIELD)) return widget;
  const isOtherField = ({ element: other }: NodeSnapshot) =>
    other.matches(`${FIELD},${TOGGLE}`) &&
    !other.matches(LIST) &&
    !isWithin(other, widget) &&
    !isWithin(widget, other);
  for (const outer of ancestry(widget).slice(1, MAX_WIDGET_DEPTH)) {
    const snapshot = latestSnapshots.get(outer);
    const isBeyondWidget =
      outer.matches(`body,form,${DIALOG}`) ||
      outer.getBoundingClientRect().height > MAX_WIDGET_HEIGHT ||
      isWithin(outside ?? null, outer) ||
      (snapshot && someNode(snapshot, isOtherField));
    if (isBeyondWidget) break;
    widget = outer;
  }
  return widget;
}

/** Returns the outermost ancestor of a widget that is still no taller than a widget. */
export function stripAround(widget: Element): Element {
  const chain = ancestry(widget).slice(0, MAX_WIDGET_DEPTH);
  const isTall = (each: Element) =>
    each === document.body || each.getBoundingClientRect().height > MAX_WIDGET_HEIGHT;
  return chain[chain.findIndex(isTall) - 1] ?? widget;
}

/** Returns the control that an element is part of. A slider's rail counts as part of its thumb. */
export function controlOf(element: Element): Element {
  const control = closest(element, CONTROL);
  if (control || textOf(latestSnapshots.get(element))) return control ?? element;
  const around = ancestry(element)
    .slice(0, MAX_SLIDER_DEPTH)
    .filter((each) => each.getBoundingClientRect().height <= MAX_WIDGET_HEIGHT);
  const inside = around
    .map((each) => [...each.querySelectorAll(CONTROL)])
    .find((all) => all.length);
  return inside?.length === 1 && inside[0]?.matches(SLIDER) ? inside[0] : element;
}

/** Returns the texts and values that a widget displays, without those in its open list. */
export function textsShownBy(
  snapshot: NodeSnapshot | null | undefined,
  isExcluded: (part: NodeSnapshot) => boolean = () => false,
): string[] {
  if (!snapshot || snapshot.element.matches(`${LIST},${OPTION},${POPUP}`) || isExcluded(snapshot))
    return [];
  const own = snapshot.value && !isPassword(snapshot.element) ? [snapshot.value] : [];
  const texts = snapshot.parts.flatMap((part) =>
    typeof part === "string" ? collapseWhitespace(part) : textsShownBy(part, isExcluded),
  );
  return [...own, ...texts].filter(Boolean);
}

/** Returns the step that made this node, or its nearest ancestor, appear. */
export function openerOf(identity: NodeIdentity | undefined): Opener | undefined {
  if (!identity) return undefined;
  return identity.opener === undefined ? openerOf(identity.parent) : (identity.opener ?? undefined);
}

export function isPopup({ element, identity, isFloating }: NodeSnapshot): boolean {
  if (element.matches(POPUP)) return true;
  // A virtual list positions its rows absolutely, which does not make them pop-ups.
  if (isFloating && closest(identity.parent?.element ?? null, ROW_CONTAINER))
    return element.matches(LIST);
  if (isFloating) return element.matches(LIST) || Boolean(openerOf(identity));
  const trigger = identity.opener?.trigger?.element;
  const opensLists = trigger?.matches(
    "[aria-haspopup]:not([aria-haspopup=false]),[role~=combobox]",
  );
  return Boolean(identity.opener && (opensLists || element.matches(LIST)));
}

export function buttonsIn(snapshot: NodeSnapshot): Element[] {
  if (snapshot.element.matches(`${BUTTON},a[href]`)) return [snapshot.element];
  return snapshot.parts.flatMap((part) => (typeof part === "string" ? [] : buttonsIn(part)));
}

/**
 * Hidden inputs that changed while their visual did not, with the last snapshot where both agreed.
 */
const staleVisuals = new Map<Element, { visual: Element; snapshot: NodeSnapshot }>();

function isHiddenInputChange({ facet, after }: Change): boolean {
  return (facet === "states" || facet === "value") && isHiddenInput(after);
}

/** Tracks hidden inputs whose visual was not redrawn, because users go by what they see. */
export function trackStaleVisuals(changes: Change[], target: Element | undefined): void {
  for (const { before, attribution } of changes.filter(isHiddenInputChange)) {
    const input = hiddenToggleOf(before.element) ?? before.element;
    if (
      !isOwn(attribution) ||
      !target ||
      visualOf(target) !== visualOf(input) ||
      staleVisuals.has(input)
    )
      continue;
    const visual = input.matches("select")
      ? (input.parentElement ?? input)
      : (drawingOf(input) ?? visualOf(input));
    staleVisuals.set(input, { visual, snapshot: before });
  }
  for (const [input, { visual }] of staleVisuals) {
    const redraws = (change: Change) =>
      !isHiddenInputChange(change) &&
      !STYLING_ORIGINS.includes(change.attribution.origin) &&
      !(
        change.facet === "look" &&
        change.styleIndexes.every((entry) => FOCUS_RING_INDEXES.includes(entry))
      ) &&
      [change, ...change.ancestors].some(({ after }) =>
        isVisualOrLabel(after.element, input, visual),
      );
    if (!input.isConnected || changes.some(redraws)) staleVisuals.delete(input);
  }
}

function isVisualOrLabel(element: Element, input: Element, visual: Element): boolean {
  return (
    element === visual || [...((input as HTMLInputElement).labels ?? [])].includes(element as never)
  );
}

/** Returns the states that a user sees, which may lag behind those of a hidden input. */
export function displayedStates(element: Element): string[] {
  return staleVisuals.get(element)?.snapshot.states.split(" ") ?? statesOf(element);
}

/** Returns the value that an input's visual still displays, if that differs from its real value. */
export function staleValue(element: Element): string | undefined {
  const shown = staleVisuals.get(element)?.snapshot.value;
  return shown === ownValue(element) ? undefined : shown;
}

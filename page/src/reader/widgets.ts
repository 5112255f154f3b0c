/** The parts that a widget is made of: the box around its field, and its pop-ups. */

import { BUTTON, CONTROL, DIALOG, FIELD, faceOf, isPassword, OPTION, TOGGLE } from "./controls";
import { ancestry, closest, collapse, isWithin } from "./dom";
import { latest, type Opening, type Place, type Sight, someSight, textOf } from "./seeing/sight";

/** A field with its label, its hint and a few rows of chips is no taller than this. */
const TALLEST_WIDGET = 160;
const DEEPEST_WIDGET = 10;
const RAIL_DEPTH = 4;
const SLIDER = "[role~=slider],input[type=range]";
export const LIST = "[role~=menu],[role~=listbox]";
const ROWS = "[role~=listbox],[role~=grid],[role~=tree],[role~=treegrid]";
const POPUP = `[role~=menu],[role~=tooltip],[popover],${DIALOG}`;

/** The box that holds a field with its label, hint and icons. Other controls are just a face. */
export function widgetOf(element: Element, outside?: Element): Element {
  let widget = faceOf(element);
  if (widget.matches(CONTROL) && !widget.matches(FIELD)) return widget;
  const isOtherField = ({ element: other }: Sight) =>
    other.matches(`${FIELD},${TOGGLE}`) &&
    !other.matches(LIST) &&
    !isWithin(other, widget) &&
    !isWithin(widget, other);
  for (const outer of ancestry(widget).slice(1, DEEPEST_WIDGET)) {
    const sight = latest.get(outer);
    const isTooMuch =
      outer.matches(`body,form,${DIALOG}`) ||
      outer.getBoundingClientRect().height > TALLEST_WIDGET ||
      isWithin(outside ?? null, outer) ||
      (sight && someSight(sight, isOtherField));
    if (isTooMuch) break;
    widget = outer;
  }
  return widget;
}

export function stripAround(widget: Element): Element {
  const chain = ancestry(widget).slice(0, DEEPEST_WIDGET);
  const isTall = (each: Element) =>
    each === document.body || each.getBoundingClientRect().height > TALLEST_WIDGET;
  return chain[chain.findIndex(isTall) - 1] ?? widget;
}

/** The control that an element is part of. A slider's rail is its thumb's neighbour. */
export function controlOf(element: Element): Element {
  const control = closest(element, CONTROL);
  if (control || textOf(latest.get(element))) return control ?? element;
  const around = ancestry(element)
    .slice(0, RAIL_DEPTH)
    .filter((each) => each.getBoundingClientRect().height <= TALLEST_WIDGET);
  const inside = around
    .map((each) => [...each.querySelectorAll(CONTROL)])
    .find((all) => all.length);
  return inside?.length === 1 && inside[0]?.matches(SLIDER) ? inside[0] : element;
}

/** The texts and values that a widget shows, less those of its open list. */
export function piecesShownBy(
  sight: Sight | null | undefined,
  isLeftOut: (part: Sight) => boolean = () => false,
): string[] {
  if (!sight || sight.element.matches(`${LIST},${OPTION},${POPUP}`) || isLeftOut(sight)) return [];
  const own = sight.value && !isPassword(sight.element) ? [sight.value] : [];
  const pieces = sight.parts.flatMap((part) =>
    typeof part === "string" ? collapse(part) : piecesShownBy(part, isLeftOut),
  );
  return [...own, ...pieces].filter(Boolean);
}

/** The step that made this place appear, or the part of the page that it is in. */
export function openingOf(place: Place | undefined): Opening | undefined {
  if (!place) return undefined;
  return place.opening === undefined ? openingOf(place.parent) : (place.opening ?? undefined);
}

export function isPopup({ element, place, floats }: Sight): boolean {
  if (element.matches(POPUP)) return true;
  // A virtual list lays its rows over each other.
  if (floats && closest(place.parent?.element ?? null, ROWS)) return element.matches(LIST);
  if (floats) return element.matches(LIST) || Boolean(openingOf(place));
  const trigger = place.opening?.trigger?.element;
  const opensLists = trigger?.matches(
    "[aria-haspopup]:not([aria-haspopup=false]),[role~=combobox]",
  );
  return Boolean(place.opening && (opensLists || element.matches(LIST)));
}

export function buttonsIn(sight: Sight): Element[] {
  if (sight.element.matches(`${BUTTON},a[href]`)) return [sight.element];
  return sight.parts.flatMap((part) => (typeof part === "string" ? [] : buttonsIn(part)));
}

/** The parts that a widget is made of: the box around its field, and its pop-ups. */

import { BUTTON, CONTROL, DIALOG, FIELD, faceOf, isPassword, OPTION, TOGGLE } from "./controls";
import { ancestry, collapse, isWithin } from "./dom";
import { latest, type Opening, type Place, type Sight, someSight } from "./seeing/sight";

/** A field with its label, its hint and a few rows of chips is no taller than this. */
const TALLEST_WIDGET = 160;
const DEEPEST_WIDGET = 10;
export const LIST = "[role~=menu],[role~=listbox]";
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

/** The texts and values that a widget shows, less those of its open list and of `except`. */
export function piecesShownBy(sight: Sight | null | undefined, except = LIST): string[] {
  if (!sight || sight.element.matches(`${LIST},${OPTION},${POPUP}`)) return [];
  const isLeftOut = sight.element.matches(except) && !someSight(sight, isField);
  const own = sight.value && !isPassword(sight.element) ? [sight.value] : [];
  const pieces = sight.parts.flatMap((part) =>
    typeof part === "string" ? collapse(part) : piecesShownBy(part, except),
  );
  return isLeftOut ? [] : [...own, ...pieces].filter(Boolean);
}

function isField({ element }: Sight): boolean {
  return element.matches(FIELD);
}

/** The step that made this place appear, or the part of the page that it is in. */
export function openingOf(place: Place | undefined): Opening | undefined {
  if (!place) return undefined;
  return place.opening === undefined ? openingOf(place.parent) : (place.opening ?? undefined);
}

export function isPopup({ element, place, floats }: Sight): boolean {
  if (element.matches(POPUP)) return true;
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

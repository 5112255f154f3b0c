/** Elements as callers know them: a role, a name, and an id that keeps its meaning. */

import { computeAccessibleName } from "dom-accessibility-api";
import { CONTROL, isEditable, isPassword, ownValue, roleOf, statesOf } from "./controls";
import { ancestry, collapse, parentOf } from "./dom";
import { habits, maskNumbers } from "./judging/habits";
import { sightOf } from "./seeing/mirror";
import { childSights, ownText, type Place, type Sight, someSight, textOf } from "./seeing/sight";

/** Python shortens text further, once it has redacted it. */
export const LONGEST_TEXT = 50_000;
const ROW = "tr,li,article,[role~=row],[role~=listitem],[role~=article]";
const NOT_OF_THE_ROW = `${ROW},button,[role~=button],[role~=tooltip],[role~=menu],select`;
const REFERS = "[aria-labelledby],[aria-owns]";
const ROW_REACH = 8;
const MOST_PIECES = 30;
const HIDDEN_PASSWORD = "••••";

export interface Described {
  id?: number;
  role: string;
  name: string;
  value?: string;
  states?: string[];
  row?: string;
}

interface Piece {
  place: Place;
  text: string;
}

interface Ref {
  id: number;
  element: WeakRef<Element>;
  role: string;
  name: string;
  /** How many levels up its row is, and that row's text. */
  rowLevel: number;
  row: Piece[];
}

const byElement = new WeakMap<Element, Ref>();
const byId = new Map<number, Ref>();
const forgetter = new FinalizationRegistry<number>((id) => byId.delete(id));
let refCount = 0;

/** Something that invites a click without being a control. */
export function isClickable({ element, clickable, place }: Sight): boolean {
  if (element.matches("[onclick],[draggable=true],[tabindex]:not([tabindex^='-'])")) {
    return element !== document.body;
  }
  const parent = place.parent?.element;
  return clickable && !(parent && getComputedStyle(parent).cursor === "pointer");
}

function accessibleName(element: Element): string {
  // The library looks ids up in the element's root, which one that has left the page does not have.
  if (!element.isConnected && element.matches(`${REFERS},:has(${REFERS})`)) {
    return element.ariaLabel ?? "";
  }
  const isHidden = !element.checkVisibility({ visibilityProperty: true });
  const options = { hidden: isHidden || Boolean(element.closest("[aria-hidden=true]")) };
  return computeAccessibleName(element, options);
}

export function nameOf(element: Element): string {
  const name = collapse(accessibleName(element));
  if (name) return withoutPasswords(name, element);
  const hint = element.getAttribute("placeholder") ?? element.getAttribute("aria-placeholder");
  if (hint || isEditable(element)) return collapse(hint ?? "");
  const role = roleOf(element);
  const isNamedByText = role === "generic" || role === "paragraph" || element.matches(CONTROL);
  if (!isNamedByText || element instanceof HTMLSelectElement || role === "listbox") return "";
  const sight = sightOf(element);
  return sight ? textOf(sight) : collapse(element.textContent ?? "");
}

/** A name takes in the values of the fields inside its label or its row. */
function withoutPasswords(name: string, element: Element): string {
  const labels = element.hasAttribute("aria-labelledby") || "labels" in element;
  const fields = (labels ? document : element).querySelectorAll(
    "input:is([type=password],[type=text])",
  );
  return [...fields].reduce(
    (text, field) => (isPassword(field) && field.value ? text.replaceAll(field.value, "") : text),
    name,
  );
}

export function fieldValue(element: Element): string | undefined {
  const value = ownValue(element);
  if (value !== undefined) return value;
  // biome-ignore lint/performance/useDomNodeTextContent: an editor's line breaks are in its layout.
  return isEditable(element) ? (element as HTMLElement).innerText.replace(/\n+$/, "") : undefined;
}

export function shownValue(element: Element, value = fieldValue(element)): string | undefined {
  return value && isPassword(element) ? HIDDEN_PASSWORD : value?.slice(0, LONGEST_TEXT);
}

export function describe(element: Element, withRow = false): Described {
  const [role, name] = [roleOf(element), nameOf(element).slice(0, LONGEST_TEXT)];
  const known = byElement.get(element);
  const ref = known && !whatChanged(known, element, name) ? known : issue(element, role, name);
  const row = withRow ? wordsOf(ref.row) : "";
  const value = shownValue(element) || undefined;
  const isNews = row.replaceAll(" ", "") !== name.replaceAll(" ", "");
  return { id: ref.id, role, name, value, states: statesOf(element), row: isNews ? row : "" };
}

function findRow(element: Element): Pick<Ref, "rowLevel" | "row"> {
  const chain = ancestry(element).slice(0, ROW_REACH);
  const rowLevel = chain.findIndex(
    (each, level) => each.matches(ROW) || (level && hasTwin(each, element)),
  );
  return { rowLevel, row: piecesOf(chain[rowLevel]) };
}

export function rowText(element: Element): string {
  return wordsOf(findRow(element).row);
}

function wordsOf(row: Piece[]): string {
  return row.map((piece) => piece.text).join(" ");
}

function issue(element: Element, role: string, name: string): Ref {
  const ref = { id: ++refCount, element: new WeakRef(element), role, name, ...findRow(element) };
  byElement.set(element, ref);
  byId.set(ref.id, ref);
  forgetter.register(element, ref.id);
  return ref;
}

/** A card is a row too: its neighbour is of its kind, and has the same control in it. */
function hasTwin(card: Element, control: Element): boolean {
  const isTwin = (other: Element | null) =>
    other?.localName === card.localName &&
    [...other.getElementsByTagName(control.localName)]
      .slice(0, MOST_PIECES)
      .some((each) => each.textContent === control.textContent);
  return isTwin(card.previousElementSibling) || isTwin(card.nextElementSibling);
}

function piecesOf(row: Element | undefined): Piece[] {
  const pieces: Piece[] = [];
  const gather = (sight: Sight) => {
    const text = ownText(sight);
    if (text) pieces.push({ place: sight.place, text });
    for (const child of childSights(sight)) {
      if (pieces.length < MOST_PIECES && !child.element.matches(NOT_OF_THE_ROW)) gather(child);
    }
  };
  const sight = row && sightOf(row);
  if (sight) gather(sight);
  return pieces;
}

function isSameText(old: string, now: string, ticks: () => boolean): boolean {
  return old === now || (maskNumbers(old) === maskNumbers(now) && ticks());
}

function whatChanged(ref: Ref, element: Element, name: string): string | undefined {
  if (ref.role !== roleOf(element)) return "role";
  const sight = sightOf(element);
  const ticks = () => Boolean(sight && someSight(sight, ({ place }) => habits.ticks(place)));
  if (!isSameText(ref.name, name, ticks)) return "name";
  if (!sight || !ref.row.length) return undefined;
  const row = piecesOf(ancestry(element)[ref.rowLevel]);
  const isSamePiece = ({ text, place }: Piece, index: number) =>
    isSameText(ref.row[index]?.text ?? "", text, () => habits.ticks(place));
  return row.length === ref.row.length && row.every(isSamePiece) ? undefined : "row";
}

/** The element of a ref, and which part of its meaning has changed, if any. */
export function lookUp(id: number): { element?: Element; changed?: string } {
  const ref = byId.get(id);
  const element = ref?.element.deref();
  if (!ref || !element?.isConnected) return { changed: "element" };
  const isRetired = byElement.get(element) !== ref;
  return {
    element,
    changed: whatChanged(ref, element, nameOf(element)) ?? (isRetired ? "meaning" : undefined),
  };
}

export function elementOf(id: number): Element | undefined {
  return byId.get(id)?.element.deref();
}

/** A row that a step edited in place, as by raising its quantity, is still the same row. */
export function keepRow(target: Element, changed: Element[]): void {
  const rowElement = ancestry(target)[byElement.get(target)?.rowLevel ?? -1];
  const list = rowElement && parentOf(rowElement);
  if (!rowElement || !list) return;
  const isElsewhere = (element: Element) => !rowElement.contains(element);
  if (changed.some((each) => isElsewhere(each) && (list.contains(each) || !each.isConnected)))
    return;
  const row = piecesOf(rowElement);
  for (const element of [rowElement, ...rowElement.querySelectorAll("*")]) {
    const ref = byElement.get(element);
    const isOfRow = ref && ancestry(element)[ref.rowLevel] === rowElement;
    if (isOfRow && ref.row[0]?.text === row[0]?.text) ref.row = row;
  }
}

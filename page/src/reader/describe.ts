/** Describes elements by role, name and row, and gives each an id that expires if those change. */

import { computeAccessibleName } from "dom-accessibility-api";
import {
  BUTTON,
  CONTROL,
  cachedForCall,
  isEditable,
  isPassword,
  ownValue,
  roleOf,
  secretKind,
  statesOf,
} from "./controls";
import { ancestry, closest, collapseWhitespace, parentOf } from "./dom";
import { editorText } from "./editors";
import {
  childSnapshots,
  type NodeIdentity,
  type NodeSnapshot,
  ownText,
  someNode,
  textOf,
} from "./snapshot/node";
import { snapshotOf } from "./snapshot/tracker";
import { backgroundPatterns, maskNumbers } from "./step/patterns";

/** Python truncates text further, after it has redacted it. */
export const MAX_TEXT_LENGTH = 50_000;
const ROW = "tr,li,article,[role~=row],[role~=listitem],[role~=article]";
const EXCLUDED_FROM_ROW_TEXT = `${ROW},button,[role~=button],[role~=tooltip],[role~=menu],select`;
const HAS_ID_REFERENCE = "[aria-labelledby],[aria-owns]";
const MAX_ROW_DEPTH = 8;
const MAX_ROW_FRAGMENTS = 30;
const DRAWN_INPUT = "input:is([type=checkbox],[type=radio],[type=range])";
const MAX_FACE_NODES = 12;
const PASSWORD_MASK = "••••";

export interface ElementDescription {
  id?: number;
  role: string;
  name: string;
  value?: string;
  states?: string[];
  row?: string;
}

interface TextFragment {
  identity: NodeIdentity;
  text: string;
}

/** What an id stood for when it was issued. */
interface ElementRef {
  id: number;
  element: WeakRef<Element>;
  role: string;
  name: string;
  /** How many levels above the element its row is, or -1 if it has none. */
  rowLevel: number;
  row: TextFragment[];
}

const refsByElement = new WeakMap<Element, ElementRef>();
const refsById = new Map<number, ElementRef>();
const refCleanup = new FinalizationRegistry<number>((id) => refsById.delete(id));
/** A row can be a long article, with thousands of links that all ask for its text. */
const fragmentsByRow = new WeakMap<NodeSnapshot, TextFragment[]>();
let refCount = 0;

export function describe(element: Element, withRow = false): ElementDescription {
  const role = roleOf(element);
  const name = nameOf(element).slice(0, MAX_TEXT_LENGTH);
  const known = refsByElement.get(element);
  const ref = known && !changedPart(known, element, name) ? known : createRef(element, role, name);
  const row = withRow ? joinFragments(ref.row) : "";
  const value = displayValue(element) || undefined;
  const rowAddsText = row.replaceAll(" ", "") !== name.replaceAll(" ", "");
  return { id: ref.id, role, name, value, states: statesOf(element), row: rowAddsText ? row : "" };
}

/** Whether an element looks clickable or draggable, whether or not it is a control. */
export function isClickable({ element, hasPointerCursor, identity }: NodeSnapshot): boolean {
  if (element.matches("[onclick],[draggable=true],[tabindex]:not([tabindex^='-'])")) {
    return element !== document.body;
  }
  const parent = identity.parent?.element;
  return hasPointerCursor && !(parent && getComputedStyle(parent).cursor === "pointer");
}

/** Returns what a page draws in place of an unseen slider or switch, other than its label. */
export function faceOf(input: Element): Element | undefined {
  if (!input.matches(DRAWN_INPUT) || snapshotOf(input)?.isVisible) return undefined;
  if (!input.checkVisibility({ visibilityProperty: true }) || closest(input, "label"))
    return undefined;
  const snapshots = ancestry(input).slice(1, 4).map(snapshotOf);
  const face = snapshots.find((each) => each?.isVisible);
  if (!face || face.size > MAX_FACE_NODES || face.element.matches(CONTROL)) return undefined;
  const isAlone = face.element.querySelectorAll(`${CONTROL},label`).length === 1;
  const isOperable =
    input.matches("[type=range]") || someNode(face, (each) => each.hasPointerCursor);
  return isAlone && isOperable ? face.element : undefined;
}

/** Returns the unseen input that the node is the face of. */
export function inputDrawnBy({ element, size }: NodeSnapshot): Element | undefined {
  const input = size <= MAX_FACE_NODES && element.querySelector(DRAWN_INPUT);
  return input && faceOf(input) === element ? input : undefined;
}

function accessibleName(element: Element): string {
  // The library looks up ids in the element's root, and a detached element has no such root.
  if (!element.isConnected && element.matches(`${HAS_ID_REFERENCE},:has(${HAS_ID_REFERENCE})`)) {
    return element.ariaLabel ?? "";
  }
  const isHidden = !element.checkVisibility({ visibilityProperty: true });
  const options = { hidden: isHidden || Boolean(element.closest("[aria-hidden=true]")) };
  return computeAccessibleName(element, options);
}

/** Returns the accessible name, falling back on the placeholder or the visible text. */
export function nameOf(element: Element): string {
  const name = collapseWhitespace(accessibleName(element));
  if (name) return withoutPasswords(name, element);
  const hint = element.getAttribute("placeholder") ?? element.getAttribute("aria-placeholder");
  if (hint || isEditable(element)) return collapseWhitespace(hint ?? "");
  const role = roleOf(element);
  const isNamedByText = role === "generic" || role === "paragraph" || element.matches(CONTROL);
  if (!isNamedByText || element instanceof HTMLSelectElement || role === "listbox") return "";
  const snapshot = snapshotOf(element);
  return snapshot ? textOf(snapshot) : collapseWhitespace(element.textContent ?? "");
}

function passwordsIn(root: ParentNode): string[] {
  const fields = [...root.querySelectorAll("input:is([type=password],[type=text])")];
  return fields.flatMap((field) => (isPassword(field) && field.value ? [field.value] : []));
}

const passwordsInDocument = cachedForCall(() => [...new Set(passwordsIn(document))]);

/** Removes passwords from a name, which includes the values of fields in its label or row. */
function withoutPasswords(name: string, element: Element): string {
  const hasLabels = element.hasAttribute("aria-labelledby") || "labels" in element;
  const passwords = hasLabels ? passwordsInDocument() : passwordsIn(element);
  return passwords.reduce((text, password) => text.replaceAll(password, ""), name);
}

/** Returns the text that a person sees in an element. A password field has none. */
export function visibleText(element: Element): string {
  if (isPassword(element) || secretKind(element)) return "";
  const snapshot = snapshotOf(element);
  const isField = (element as Element).matches("input,textarea,select");
  if (!snapshot || !isField) return textOf(snapshot);
  return collapseWhitespace(
    ownValue(element) ?? ((element as Element).matches(BUTTON) ? nameOf(element) : ""),
  );
}

export function fieldValue(element: Element): string | undefined {
  return editorText(element) ?? ownValue(element);
}

/** Returns a field's value as it may be reported: truncated, and masked for a password. */
export function displayValue(element: Element, value = fieldValue(element)): string | undefined {
  return value && isPassword(element) ? PASSWORD_MASK : value?.slice(0, MAX_TEXT_LENGTH);
}

function findRow(element: Element): Pick<ElementRef, "rowLevel" | "row"> {
  const chain = ancestry(element).slice(0, MAX_ROW_DEPTH);
  const rowLevel = chain.findIndex(
    (each, level) => each.matches(ROW) || (level && hasSimilarSibling(each, element)),
  );
  return { rowLevel, row: rowFragments(chain[rowLevel]) };
}

export function rowText(element: Element): string {
  return joinFragments(findRow(element).row);
}

/** Returns the separate texts in the element's row. */
export function rowTexts(element: Element): string[] {
  return findRow(element).row.map((fragment) => fragment.text);
}

function joinFragments(row: TextFragment[]): string {
  return row.map((fragment) => fragment.text).join(" ");
}

function createRef(element: Element, role: string, name: string): ElementRef {
  const ref = { id: ++refCount, element: new WeakRef(element), role, name, ...findRow(element) };
  refsByElement.set(element, ref);
  refsById.set(ref.id, ref);
  refCleanup.register(element, ref.id);
  return ref;
}

/** Whether a card acts as a row: an adjacent sibling has the same tag and the same control. */
function hasSimilarSibling(card: Element, control: Element): boolean {
  const isSimilar = (other: Element | null) => {
    if (other?.localName !== card.localName) return false;
    // Reading the collection's length would search all of a large sibling.
    const namesakes = other.getElementsByTagName(control.localName);
    const text = control.textContent;
    for (let index = 0; index < MAX_ROW_FRAGMENTS && namesakes[index]; index++) {
      if (namesakes[index]?.textContent === text) return true;
    }
    return false;
  };
  return isSimilar(card.previousElementSibling) || isSimilar(card.nextElementSibling);
}

function rowFragments(row: Element | undefined): TextFragment[] {
  const fragments: TextFragment[] = [];
  const gather = (snapshot: NodeSnapshot) => {
    const text = ownText(snapshot);
    if (text) fragments.push({ identity: snapshot.identity, text });
    for (const child of childSnapshots(snapshot)) {
      if (fragments.length < MAX_ROW_FRAGMENTS && !child.element.matches(EXCLUDED_FROM_ROW_TEXT))
        gather(child);
    }
  };
  const snapshot = row && snapshotOf(row);
  if (!snapshot) return [];
  if (!fragmentsByRow.has(snapshot)) {
    gather(snapshot);
    fragmentsByRow.set(snapshot, fragments);
  }
  return fragmentsByRow.get(snapshot) ?? [];
}

function isSameText(old: string, now: string, hasTickingNumber: () => boolean): boolean {
  return old === now || (maskNumbers(old) === maskNumbers(now) && hasTickingNumber());
}

function changedPart(ref: ElementRef, element: Element, name: string): string | undefined {
  if (ref.role !== roleOf(element)) return "role";
  const snapshot = snapshotOf(element);
  const hasTickingNumber = () =>
    Boolean(
      snapshot &&
        someNode(snapshot, ({ identity }) => backgroundPatterns.hasTickingNumber(identity)),
    );
  if (!isSameText(ref.name, name, hasTickingNumber)) return "name";
  if (!snapshot || !ref.row.length) return undefined;
  const row = rowFragments(ancestry(element)[ref.rowLevel]);
  const isSameFragment = ({ text, identity }: TextFragment, index: number) =>
    isSameText(ref.row[index]?.text ?? "", text, () =>
      backgroundPatterns.hasTickingNumber(identity),
    );
  return row.length === ref.row.length && row.every(isSameFragment) ? undefined : "row";
}

/** Returns the element that an id refers to, and what about it has changed since, if anything. */
export function lookUpRef(id: number): { element?: Element; changed?: string } {
  const ref = refsById.get(id);
  const element = ref?.element.deref();
  if (!ref || !element?.isConnected) return { changed: "element" };
  const isSuperseded = refsByElement.get(element) !== ref;
  return {
    element,
    changed: changedPart(ref, element, nameOf(element)) ?? (isSuperseded ? "meaning" : undefined),
  };
}

export function elementOf(id: number): Element | undefined {
  return refsById.get(id)?.element.deref();
}

/** Keeps a row's ids valid after a step has edited it in place, for example its quantity. */
export function updateEditedRow(target: Element, changed: Element[]): void {
  const rowElement = ancestry(target)[refsByElement.get(target)?.rowLevel ?? -1];
  const list = rowElement && parentOf(rowElement);
  if (!rowElement || !list) return;
  const isElsewhere = (element: Element) => !rowElement.contains(element);
  if (changed.some((each) => isElsewhere(each) && (list.contains(each) || !each.isConnected)))
    return;
  const row = rowFragments(rowElement);
  for (const element of [rowElement, ...rowElement.querySelectorAll("*")]) {
    const ref = refsByElement.get(element);
    const isInRow = ref && ancestry(element)[ref.rowLevel] === rowElement;
    if (isInRow && ref.row[0]?.text === row[0]?.text) ref.row = row;
  }
}

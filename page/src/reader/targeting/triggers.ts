/** Describes what a click or a key would trigger, so that the safety gates can assess it. */

import { BUTTON, CONTROL, DIALOG, FIELD, isEditable, isSubmitter, TOGGLE } from "../controls";
import { isClickable, nameOf } from "../describe";
import { ancestry, closest, collapseWhitespace, isWithin } from "../dom";
import { textWithout } from "../snapshot/node";
import { snapshotOf } from "../snapshot/tracker";

/** Longer text is prose that happens to mention a word, and not a label. */
const MAX_LABEL_LENGTH = 80;
const MAX_QUESTION_LENGTH = 1500;
const ICON_ATTRIBUTES = ["class", "data-testid", "data-icon", "href", "src", "name", "id"];
const MAX_CHOICES = 50;
const METHOD_ATTRIBUTES = ["data-method", "data-turbo-method"];
const NO_PLACEMENT: Placement = { role: "command", isTitle: false, address: "", group: "" };
const NO_TRIGGERS: Triggers = {
  ...NO_PLACEMENT,
  labels: [],
  question: "",
  nearby: [],
  submits: false,
  implied: [],
  choices: [],
  choicesBeside: [],
};
const HEADING = "h1,h2,h3,h4,h5,h6,[role~=heading]";
const ROW = "tr,[role~=row],[role~=treeitem]";
const CELL = "td,[role~=gridcell],[role~=cell]";
const LIST_ITEM = "li,article,[role~=listitem],[role~=article],[role~=option]";
const COMMAND_CONTAINER = `${DIALOG},[popover],menu,[role~=menu],[role~=menubar],[role~=toolbar]`;
const GROUP = "fieldset,[aria-label],[aria-labelledby]";
/** Attributes and classes that suggest that an element performs an action. */
const ACTION_ATTRIBUTE = /^(hx-(post|put|patch|delete)|data-(.*-)?(method|confirm|remote|url))$/;
const ACTION_CLASS = /(^|[\s_-])(btn|button|danger|destructive|delete|remove|dropdown)($|[\s_-])/i;
/** Matches an identifier before a title, such as "#12" or "WEB-7". */
const LEADING_IDENTIFIER = /^(\S*\d\S*\s*)?$/;

/** What an input would activate, in the words that the page uses for it. */
export interface Triggers extends Placement {
  /** The names of the control that is activated. */
  labels: string[];
  /** The nearby text that the control may answer, such as a dialog's question. */
  question: string;
  /** Labels that the input may stand for: buttons beside a field for Enter, or a switch's name. */
  nearby: string[];
  submits: boolean;
  /** Words that count whatever the role is: the name of the menu, and any HTTP method override. */
  implied: string[];
  /** The options that are selected or checked in the form that is submitted. */
  choices: string[];
  /** Nearby choices and the disclosure's name, which count only for a vague button like "Go". */
  choicesBeside: string[];
}

export function clickTriggers(element: Element): Triggers {
  const control = activatedControl(element);
  // The name of a field or a checkbox says what it is about, and not what a click does.
  if (control.matches(`${FIELD},${TOGGLE}`)) {
    const nearby = control.matches("[role~=switch]") ? labelsOf(control) : [];
    return { ...NO_TRIGGERS, nearby };
  }
  const form = isSubmitter(control) ? (control as HTMLButtonElement).form : null;
  // Opening a disclosure passes no gate, so its label counts for the controls that it reveals.
  const disclosure = disclosureOf(control);
  const disclosureLabels = disclosure ? labelsOf(disclosure) : [];
  const isInMenu = Boolean(closest(control, "[role~=menu]"));
  return {
    ...placementOf(control),
    labels: labelsOf(control),
    question: [...disclosureLabels, questionAround(control)].join("\n"),
    nearby: [],
    submits: Boolean(form),
    implied: [...(isInMenu ? disclosureLabels : []), ...methodOverridesOf(control, form)],
    choices: form ? chosenLabels(fieldsOf(form)) : [],
    choicesBeside: [...disclosureLabels, ...(form ? [] : chosenLabels(fieldsBeside(control)))],
  };
}

export function enterTriggers(element: Element): Triggers {
  const chosen = element.ariaActiveDescendantElement;
  if (chosen) return clickTriggers(chosen);
  if (!element.matches(`${FIELD},${TOGGLE}`)) return clickTriggers(element);
  const { form } = element as HTMLInputElement;
  const candidates = form ? (form.getRootNode() as Document).querySelectorAll("button,input") : [];
  const submitter = [...candidates].find(
    (each) => isSubmitter(each) && (each as HTMLInputElement).form === form,
  );
  if (submitter && element instanceof HTMLInputElement)
    return { ...clickTriggers(submitter), submits: true };

  const dialog = closest(element, DIALOG);
  const areas = ancestry(element).slice(1, dialog ? undefined : 5);
  const buttonsIn = (area: Element) =>
    [...area.querySelectorAll(BUTTON)].filter((each) => snapshotOf(each));
  const area = areas.find((each) => (!dialog || isWithin(each, dialog)) && buttonsIn(each).length);
  const nearby = area ? buttonsIn(area).slice(0, 6).flatMap(labelsOf) : [];
  const isOneLine = element instanceof HTMLInputElement || !isEditable(element);
  return {
    ...NO_TRIGGERS,
    labels: dialog && isOneLine ? nearby : [],
    question: dialog ? questionAround(element) : "",
    nearby,
    submits: isOneLine,
  };
}

/** Returns the labels of the controls that declare this key combination as their shortcut. */
export function shortcutTriggers(key: string, modifiers: string[]): string[] {
  const normalizeChord = (keys: string[]) =>
    keys
      .map((each) => each.toLowerCase())
      .sort()
      .join("+");
  const pressed = normalizeChord([...modifiers, key]);
  const isPressed = (control: Element) =>
    control.ariaKeyShortcuts
      ?.split(/\s+/)
      .some((each) => normalizeChord(each.split("+")) === pressed) ||
    (modifiers.includes("Alt") &&
      control.getAttribute("accesskey")?.toLowerCase() === key.toLowerCase());
  const declared = [...document.querySelectorAll("[aria-keyshortcuts],[accesskey]")];
  return declared.filter((each) => !each.matches(FIELD) && isPressed(each)).flatMap(labelsOf);
}

function activatedControl(element: Element): Element {
  const label = closest(element, "label") as HTMLLabelElement | undefined;
  const takesClick = (each: Element) => {
    const snapshot = snapshotOf(each);
    return each.matches(CONTROL) || (snapshot && isClickable(snapshot));
  };
  return (
    closest(element, CONTROL) ?? label?.control ?? ancestry(element).find(takesClick) ?? element
  );
}

function labelsOf(control: Element): string[] {
  const isControl = control.matches(CONTROL);
  const text = textWithout(snapshotOf(control), CONTROL);
  const name = isControl || control.ariaLabel ? nameOf(control) : "";
  const labels = [name, text, control.getAttribute("title") ?? ""];
  if (!/\p{L}/u.test(name + text) && control.childElementCount < 5) {
    // The control has no text, so only its icon says what it does.
    const parts = [control, ...control.querySelectorAll("i,svg,use,img,span")].slice(0, 6);
    const hints = parts.flatMap((part) => ICON_ATTRIBUTES.map((each) => part.getAttribute(each)));
    labels.push(...hints.flatMap((hint) => hint?.split(/[\s/#.]+/) ?? []).slice(0, 30));
  }
  return labels.filter((label) => label && (isControl || label.length <= MAX_LABEL_LENGTH));
}

function questionAround(control: Element): string {
  const dialog = closest(control, DIALOG);
  if (dialog)
    return `${dialog.ariaLabel ?? ""} ${textWithout(snapshotOf(dialog), BUTTON)}`.slice(
      0,
      MAX_QUESTION_LENGTH,
    );
  let nearest = "";
  for (const outer of ancestry(control).slice(1, 6)) {
    const snapshot = snapshotOf(outer);
    const text = snapshot && snapshot.size < 200 ? textWithout(snapshot, CONTROL) : "";
    if (text.length > MAX_QUESTION_LENGTH) break;
    if (/[?？]/.test(text)) return text;
    if (outer !== document.body) nearest ||= text;
  }
  return nearest;
}

/** Returns a form's fields, even if one that is named "elements" shadows the property. */
function fieldsOf(form: HTMLFormElement): Element[] {
  return [...Reflect.get(HTMLFormElement.prototype, "elements", form)];
}

function fieldsBeside(button: Element): Element[] {
  const areas = ancestry(button).slice(1, 4);
  const fields = areas.map((each) => each.querySelectorAll(`select,${TOGGLE}`));
  return [...(fields.find((each) => each.length) ?? [])];
}

function chosenLabels(fields: Element[]): string[] {
  const isChosen = (field: Element) =>
    field.matches(":checked,[aria-checked=true],select:not([multiple])") &&
    !field.matches(":disabled,[role~=switch]");
  return fields
    .filter(isChosen)
    .slice(0, MAX_CHOICES)
    .map((field) =>
      field instanceof HTMLSelectElement ? (field.selectedOptions[0]?.label ?? "") : nameOf(field),
    );
}

/** Finds HTTP method overrides, with which Rails and Laravel send a DELETE as a POST. */
function methodOverridesOf(control: Element, form: HTMLFormElement | null): string[] {
  const fields = form ? [control, ...fieldsOf(form).filter((each) => !isSubmitter(each))] : [];
  const named = fields.filter((each) => each.getAttribute("name") === "_method");
  const values = named.map((each) => each.getAttribute("value"));
  return [...values, ...METHOD_ATTRIBUTES.map((each) => control.getAttribute(each))].flatMap(
    (each) => each ?? [],
  );
}

/** A control's role and position, which the safety gates consider along with its labels. */
export interface Placement {
  role: "command" | "disclosure" | "form-reset" | "link" | "row" | "item";
  /** The control is a heading, or the first text of its row or list item. */
  isTitle: boolean;
  /** The URL that the control's link leads to, or that its form is sent to. */
  address: string;
  /** The name of the toolbar, group or list that contains the control. */
  group: string;
}

function placementOf(control: Element): Placement {
  const role = placementRoleOf(control);
  const isTitle = ["link", "row", "item"].includes(role) && isPlacedAsTitle(control);
  return { role, isTitle, address: addressOf(control), group: groupOf(control) };
}

function placementRoleOf(control: Element): Placement["role"] {
  if (control.matches(":is(button,input)[type=reset]") && (control as HTMLInputElement).form)
    return "form-reset";
  if (isDisclosure(control)) return "disclosure";
  if (control.matches(`${BUTTON},[role^=menuitem]`) || looksLikeCommand(control)) return "command";
  if (control.matches("a[href]"))
    return addressOf(control) && !control.hasAttribute("onclick") ? "link" : "command";
  if (control.matches("[role~=option]")) return isInPopupList(control) ? "command" : "item";
  return closest(control, ROW) ? "row" : "item";
}

/**
 * Whether the control only reveals content. Opening a dialog does not count, because the dialog may
 * ask no more than "Are you sure?".
 */
function isDisclosure(control: Element): boolean {
  if (control.matches("details > summary,[role~=tab]")) return true;
  if (isSubmitter(control) || !control.matches(`${BUTTON},a`)) return false;
  const popup = control.ariaHasPopup ?? "false";
  const shown = control.ariaControlsElements ?? [];
  if (!["false", "true", "menu"].includes(popup) || shown.some((each) => each.matches(DIALOG)))
    return false;
  // Tooltip libraries put aria-expanded on any kind of button, so a second sign is needed.
  const showsSomething =
    popup !== "false" || shown.length || closest(control, HEADING) || isBeforePanel(control);
  return control.hasAttribute("aria-expanded") && Boolean(showsSomething);
}

function isBeforePanel(control: Element): boolean {
  const next = control.nextElementSibling;
  if (!next || next.matches(`script,style,template,input,[role~=tooltip],${DIALOG}`)) return false;
  return next.checkVisibility() === (control.ariaExpanded === "true") && !next.matches(CONTROL);
}

function looksLikeCommand(control: Element): boolean {
  const container = closest(control, COMMAND_CONTAINER);
  return (
    Boolean(container && !(container.matches(DIALOG) && closest(control, ROW))) ||
    control.getAttributeNames().some((name) => ACTION_ATTRIBUTE.test(name)) ||
    ACTION_CLASS.test(control.getAttribute("class") ?? "")
  );
}

/** Whether an option is in a pop-up list, such as a command palette, where choosing it acts. */
function isInPopupList(option: Element): boolean {
  const list = closest(option, "[role~=listbox]");
  const owners = (option.getRootNode() as Document).querySelectorAll("[aria-controls],[aria-owns]");
  const names = (owner: Element) =>
    `${owner.getAttribute("aria-controls")} ${owner.getAttribute("aria-owns")}`.split(" ");
  const floats = (each: Element) => /absolute|fixed/.test(getComputedStyle(each).position);
  return (
    !list ||
    [...owners].some((owner) => names(owner).includes(list.id)) ||
    ancestry(list).slice(0, 3).some(floats)
  );
}

function isPlacedAsTitle(control: Element): boolean {
  const near = ancestry(control).slice(0, 7);
  if (near.some((each) => each.matches(HEADING)) || control.querySelector(HEADING)) return true;
  const entry =
    closest(control, ROW) ?? near.find((each) => each.matches(LIST_ITEM) || isRepeated(each));
  if (!entry) return false;
  const before = new Range();
  before.selectNodeContents(entry);
  if (entry !== control) before.setEndBefore(control);
  return (
    entry === control ||
    (entry.contains(control) && LEADING_IDENTIFIER.test(collapseWhitespace(`${before}`)))
  );
}

/** Whether the element is an item in a list that is made of `div`s. */
function isRepeated(element: Element): boolean {
  const siblings = [element.previousElementSibling, element.nextElementSibling];
  const kind = element.localName === "div" && element.className;
  const isStacked = (sibling: Element) =>
    sibling.getBoundingClientRect().left === element.getBoundingClientRect().left;
  return Boolean(kind) && siblings.some((each) => each?.className === kind && isStacked(each));
}

function addressOf(control: Element): string {
  const attribute = isSubmitter(control)
    ? (control.getAttribute("formaction") ??
      (control as HTMLButtonElement).form?.getAttribute("action"))
    : control.matches("a") && control.getAttribute("href");
  // A route such as #/issues/7 is an address. Any other fragment is a placeholder for a script.
  if (!attribute || /^#(?!!?\/.)/.test(attribute)) return "";
  const url = URL.parse(attribute, control.baseURI);
  return url && /^(https?|file):$/.test(url.protocol) ? url.href : "";
}

function groupOf(control: Element): string {
  const outer = ancestry(control).slice(1, 5);
  const group = outer.find((each) => each.matches(GROUP));
  const title = group?.ariaLabelledByElements?.[0] ?? group?.querySelector(":scope > legend");
  return collapseWhitespace(group?.ariaLabel ?? title?.textContent ?? "").slice(0, 80);
}

/** Returns the open disclosure, tab or menu button that reveals the control. */
function disclosureOf(control: Element): Element | undefined {
  const outer = ancestry(control).slice(1);
  const root = control.getRootNode() as Document;
  const open = [
    ...root.querySelectorAll("[aria-expanded=true],[role~=tab][aria-selected=true]"),
    ...outer.flatMap((each) => (each.matches("details") && each.querySelector("summary")) || []),
  ].filter((each) => each !== control && isDisclosure(each));
  const shows = (opener: Element, area: Element) =>
    opener.ariaControlsElements?.includes(area) ||
    (opener.localName === "summary"
      ? opener.parentElement === area
      : (closest(opener, HEADING) ?? opener).nextElementSibling === area) ||
    (area.matches("[role~=menu]") && opener.hasAttribute("aria-haspopup"));
  for (const area of outer) {
    const opener = open.findLast((each) => shows(each, area));
    if (opener) return opener;
  }
}

/**
 * Whether the active cell and all selected cells are empty, so that Delete would remove nothing.
 */
export function isOnEmptyCell(element: Element): boolean {
  const cell = closest(element.ariaActiveDescendantElement ?? element, CELL);
  const grid = cell && closest(cell, "table,[role~=grid],[role~=treegrid],[role~=table]");
  if (!grid) return false;
  const isEmpty = (each: Element) =>
    !each.textContent?.trim() && !each.querySelector(`img,svg,canvas,${CONTROL}`);
  const selected = grid.querySelectorAll("[aria-selected=true],:checked");
  return [cell, ...selected].every((each) => each.matches(CELL) && isEmpty(each));
}

/** What an input would really set off, for the gates to judge. */

import { BUTTON, CONTROL, DIALOG, FIELD, isEditable, isSubmitter, TOGGLE } from "../controls";
import { isClickable, nameOf } from "../describe";
import { ancestry, closest, isWithin } from "../dom";
import { sightOf } from "../seeing/mirror";
import { textWithout } from "../seeing/sight";
import { NO_PLACEMENT, openerOf, type Placement, placementOf } from "./placement";

/** Longer text is prose that mentions a word, and no label. */
const LONGEST_LABEL = 80;
const LONGEST_QUESTION = 1500;
const ICON_ATTRIBUTES = ["class", "data-testid", "data-icon", "href", "src", "name", "id"];

const MAX_CHOICES = 50;
const METHODS = ["data-method", "data-turbo-method"];

export interface Triggers extends Placement {
  /** The names of what is activated. */
  labels: string[];
  /** The question that it may be the answer to. */
  question: string;
  /** What it may stand for: the buttons beside a field, for Enter; the name of a switch. */
  nearby: string[];
  submits: boolean;
  /** Words that count whatever its role: the menu that it is in, the method that it sends. */
  implied: string[];
  /** What is selected or ticked in the form that it submits. */
  choices: string[];
  /** What counts only for a button like "Go": choices near it, the disclosure that shows it. */
  choicesBeside: string[];
}

const NOTHING: Triggers = {
  ...NO_PLACEMENT,
  labels: [],
  question: "",
  nearby: [],
  submits: false,
  implied: [],
  choices: [],
  choicesBeside: [],
};

function activated(element: Element): Element {
  const label = closest(element, "label") as HTMLLabelElement | undefined;
  const isInviting = (each: Element) => {
    const sight = sightOf(each);
    return each.matches(CONTROL) || (sight && isClickable(sight));
  };
  return (
    closest(element, CONTROL) ?? label?.control ?? ancestry(element).find(isInviting) ?? element
  );
}

function labelsOf(control: Element): string[] {
  const isControl = control.matches(CONTROL);
  const text = textWithout(sightOf(control), CONTROL);
  const name = isControl || control.ariaLabel ? nameOf(control) : "";
  const labels = [name, text, control.getAttribute("title") ?? ""];
  if (!/\p{L}/u.test(name + text) && control.childElementCount < 5) {
    // Only its icon says what it does.
    const parts = [control, ...control.querySelectorAll("i,svg,use,img,span")].slice(0, 6);
    const hints = parts.flatMap((part) => ICON_ATTRIBUTES.map((each) => part.getAttribute(each)));
    labels.push(...hints.flatMap((hint) => hint?.split(/[\s/#.]+/) ?? []).slice(0, 30));
  }
  return labels.filter((label) => label && (isControl || label.length <= LONGEST_LABEL));
}

function questionAround(control: Element): string {
  const dialog = closest(control, DIALOG);
  if (dialog)
    return `${dialog.ariaLabel ?? ""} ${textWithout(sightOf(dialog), BUTTON)}`.slice(
      0,
      LONGEST_QUESTION,
    );
  let nearest = "";
  for (const outer of ancestry(control).slice(1, 6)) {
    const sight = sightOf(outer);
    const text = sight && sight.size < 200 ? textWithout(sight, CONTROL) : "";
    if (text.length > LONGEST_QUESTION) break;
    if (/[?？]/.test(text)) return text;
    if (outer !== document.body) nearest ||= text;
  }
  return nearest;
}

export function ofClick(element: Element): Triggers {
  const control = activated(element);
  // A field's or a checkbox's name says what it is about, and not what a click does.
  if (control.matches(`${FIELD},${TOGGLE}`)) {
    const nearby = control.matches("[role~=switch]") ? labelsOf(control) : [];
    return { ...NOTHING, nearby };
  }
  const form = isSubmitter(control) ? (control as HTMLButtonElement).form : null;
  // A disclosure is free, so what it says counts for the controls that it shows.
  const opener = openerOf(control);
  const opened = opener ? labelsOf(opener) : [];
  const isInMenu = Boolean(closest(control, "[role~=menu]"));
  return {
    ...placementOf(control),
    labels: labelsOf(control),
    question: [...opened, questionAround(control)].join("\n"),
    nearby: [],
    submits: Boolean(form),
    implied: [...(isInMenu ? opened : []), ...methodsOf(control, form)],
    choices: form ? chosenIn(fieldsOf(form)) : [],
    choicesBeside: [...opened, ...(form ? [] : chosenIn(fieldsBeside(control)))],
  };
}

/** The labels of the controls that declare this key as theirs. */
export function ofShortcut(key: string, modifiers: string[]): string[] {
  const spelled = (keys: string[]) =>
    keys
      .map((each) => each.toLowerCase())
      .sort()
      .join("+");
  const pressed = spelled([...modifiers, key]);
  const isPressed = (control: Element) =>
    control.ariaKeyShortcuts?.split(/\s+/).some((each) => spelled(each.split("+")) === pressed) ||
    (modifiers.includes("Alt") &&
      control.getAttribute("accesskey")?.toLowerCase() === key.toLowerCase());
  const declared = [...document.querySelectorAll("[aria-keyshortcuts],[accesskey]")];
  return declared.filter((each) => !each.matches(FIELD) && isPressed(each)).flatMap(labelsOf);
}

/** A field named "elements" would hide the form's own. */
function fieldsOf(form: HTMLFormElement): Element[] {
  return [...Reflect.get(HTMLFormElement.prototype, "elements", form)];
}

function fieldsBeside(button: Element): Element[] {
  const areas = ancestry(button).slice(1, 4);
  const fields = areas.map((each) => each.querySelectorAll(`select,${TOGGLE}`));
  return [...(fields.find((each) => each.length) ?? [])];
}

function chosenIn(fields: Element[]): string[] {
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

/** Rails, Laravel and their like send a DELETE as a POST that names it. */
function methodsOf(control: Element, form: HTMLFormElement | null): string[] {
  const fields = form ? [control, ...fieldsOf(form).filter((each) => !isSubmitter(each))] : [];
  const named = fields.filter((each) => each.getAttribute("name") === "_method");
  const values = named.map((each) => each.getAttribute("value"));
  return [...values, ...METHODS.map((each) => control.getAttribute(each))].flatMap(
    (each) => each ?? [],
  );
}

export function ofEnter(element: Element): Triggers {
  const chosen = element.ariaActiveDescendantElement;
  if (chosen) return ofClick(chosen);
  if (!element.matches(`${FIELD},${TOGGLE}`)) return ofClick(element);
  const { form } = element as HTMLInputElement;
  const candidates = form ? (form.getRootNode() as Document).querySelectorAll("button,input") : [];
  const submitter = [...candidates].find(
    (each) => isSubmitter(each) && (each as HTMLInputElement).form === form,
  );
  if (submitter && element instanceof HTMLInputElement)
    return { ...ofClick(submitter), submits: true };

  const dialog = closest(element, DIALOG);
  const areas = ancestry(element).slice(1, dialog ? undefined : 5);
  const buttonsIn = (area: Element) =>
    [...area.querySelectorAll(BUTTON)].filter((each) => sightOf(each));
  const area = areas.find((each) => (!dialog || isWithin(each, dialog)) && buttonsIn(each).length);
  const nearby = area ? buttonsIn(area).slice(0, 6).flatMap(labelsOf) : [];
  const isOneLine = element instanceof HTMLInputElement || !isEditable(element);
  return {
    ...NOTHING,
    labels: dialog && isOneLine ? nearby : [],
    question: dialog ? questionAround(element) : "",
    nearby,
    submits: isOneLine,
  };
}

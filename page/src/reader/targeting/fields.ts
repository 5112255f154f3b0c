/** Reads form fields, sets those that take no keystrokes, and finds the passwords in them. */

import {
  EDITOR,
  isEditable,
  isMasked,
  isPassword,
  isSubmitter,
  OPTION,
  RADIO_GROUP,
  SELECT_WIDGET,
  statesOf,
  TOGGLE,
} from "../controls";
import { fieldValue, nameOf } from "../describe";
import {
  closest,
  collapseWhitespace,
  focusedElement,
  isOffscreen,
  isWithin,
  nextTask,
  selectAll,
} from "../dom";
import { drawingOf, editorInputOf, editorText, isCodeInput, sendClipboardEvent } from "../editors";
import { generatedText, type NodeSnapshot } from "../snapshot/node";
import { snapshotOf, tracker } from "../snapshot/tracker";
import { displayedStates, staleValue, textsShownBy, widgetOf } from "../widgets";
import { waitForTimers } from "./pauses";

const PICKER_INPUT_TYPES = /^(date|time|datetime-local|month|week|range|color)$/;
/** A shorter value that skfiy did not type is more likely a placeholder than a password. */
const MIN_PASSWORD_LENGTH = 6;
const MAX_HINT_OPTIONS = 50;
const PASTE_MS = 300;

export type FieldKind = "text" | "picked" | "select" | "chooser" | "file" | "slider" | "other";

export function fieldKindOf(element: Element): FieldKind {
  if (element instanceof HTMLSelectElement) return "select";
  if (element instanceof HTMLInputElement && element.type === "file") return "file";
  if (element instanceof HTMLInputElement && PICKER_INPUT_TYPES.test(element.type)) return "picked";
  if (isEditable(element)) return "text";
  if (element.matches("[role~=slider],[role~=spinbutton]")) return "slider";
  return element.matches(SELECT_WIDGET) ? "chooser" : "other";
}

function isChosen(element: Element): boolean {
  return displayedStates(element).some((state) => state === "checked" || state === "selected");
}

/** Returns what a custom select displays as chosen: its text, its chips or its checked options. */
function displayedChoices(select: Element): string[] {
  const list = select.ariaControlsElements?.[0] ?? select;
  const isOpen = select.ariaExpanded === "true";
  // An open single-choice list also marks the option under the pointer as selected.
  const marksChoices = !isOpen || list.matches("[aria-multiselectable=true]");
  const chosen = marksChoices ? [...list.querySelectorAll(OPTION)].filter(isChosen) : [];
  const widget = widgetOf(select);
  const box = widget.getBoundingClientRect();
  const isNotChoice = ({ element, isFloating }: NodeSnapshot) => {
    const { top, bottom } = element.getBoundingClientRect();
    const overflowsWidget = isFloating && (bottom > box.bottom + 1 || top < box.top - 1);
    const isLabel = element.matches("label,legend") && !isWithin(select, element);
    return overflowsWidget || isLabel || (element === select && isEditable(select));
  };
  const own = textsShownBy(snapshotOf(select), isNotChoice).join(" ");
  const texts = textsShownBy(snapshotOf(widget), isNotChoice);
  return [own, ...texts, ...chosen.map((option) => collapseWhitespace(option.textContent))];
}

/** Returns the values, choices and checked state that a field displays. */
export function readField(element: Element) {
  const candidates = [
    element,
    (element as HTMLLabelElement).control,
    element.querySelector(TOGGLE),
  ];
  const toggle = candidates.find((each) => each?.matches(TOGGLE)) ?? element;
  const isOn = isChosen(toggle) || statesOf(toggle).includes("pressed");
  const canToggle =
    isOn || toggle.matches(`${TOGGLE},[aria-checked],[aria-pressed],[aria-selected]`);
  const stale = staleValue(element);
  const values = [stale ?? fieldValue(editorInputOf(element) ?? element)];
  if (element instanceof HTMLSelectElement) {
    const options = stale === undefined ? [...element.selectedOptions] : [];
    values.push(...options.flatMap((option) => [collapseWhitespace(option.label), option.value]));
  } else if (element.matches("input[type=datetime-local]")) {
    values.push(values[0]?.replace("T", " "));
  } else if (element.matches(RADIO_GROUP)) {
    values.push(...[...element.querySelectorAll(TOGGLE)].filter(isChosen).map(nameOf));
  }
  const isList =
    element.matches(`${SELECT_WIDGET},[aria-haspopup],[readonly]`) && !element.matches("select");
  return {
    values: values.filter((value) => value !== undefined),
    choices: isList ? displayedChoices(element).filter(Boolean) : [],
    isSearching: isEditable(element) && element.ariaExpanded === "true",
    checked: canToggle ? isOn : null,
    isPassword: isPassword(element),
  };
}

/** Focuses a field and places its caret. Returns whether the field has the focus. */
export function focusField(element: Element, caret: "all" | "end" | "keep"): boolean {
  // A frame that has lost the focus still has an active element.
  const hadFocus = document.hasFocus() && isWithin(focusedElement(), element);
  const host = closest(element, "[contenteditable]") ?? element;
  if (!document.hasFocus()) window.focus();
  if (!hadFocus) (host as HTMLElement).focus?.({ preventScroll: true });
  if (!isCodeInput(element) && (caret === "all" || (caret === "end" && !hadFocus))) {
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)
      element.select();
    else if (isEditable(element)) getSelection()?.selectAllChildren(element);
    if (caret === "end" && isEditable(element))
      getSelection()?.modify("move", "forward", "documentboundary");
  }
  return isWithin(focusedElement(), host);
}

export interface EditorState {
  isCode: boolean;
  isEmpty: boolean;
  hasFocus: boolean;
}

/** Describes a field that keeps its text and its caret itself. A plain field gives nothing. */
export function editorStateOf(field: Element): EditorState | undefined {
  const isRich = field.matches(EDITOR);
  if (!isRich && !isCodeInput(field) && !(field.matches("textarea") && drawingOf(field)))
    return undefined;
  return {
    isCode: isCodeInput(field),
    isEmpty: !fieldValue(field),
    hasFocus: document.hasFocus() && isWithin(focusedElement(), field),
  };
}

/** Pastes text into an editor. Returns false if the editor leaves pasting to the browser. */
export async function pasteText(editor: Element, text: string): Promise<boolean> {
  const data = new DataTransfer();
  data.setData("text/plain", text);
  // ProseMirror drops the blank lines of plain text, and keeps those of its own markup.
  if (editor.matches(".ProseMirror") && /^\n|\n\n|\n$/.test(text)) {
    const paragraphs = text.split("\n").map((line) => {
      const paragraph = Object.assign(document.createElement("p"), { textContent: line });
      paragraph.dataset.pmSlice = "1 1 []";
      return paragraph.outerHTML;
    });
    data.setData("text/html", paragraphs.join(""));
  }
  const wasTaken = sendClipboardEvent(editor, "paste", data);
  await waitForTimers(PASTE_MS, () => editorText(editor) === text);
  return wasTaken;
}

/** Whether the browser would keep this text as the field's value. */
export function acceptsValue(element: Element, text: string): boolean {
  const testInput = document.createElement("input");
  testInput.type = (element as HTMLInputElement).type;
  testInput.value = text;
  if (testInput.type === "range") return text.trim() !== "" && Number.isFinite(Number(text));
  return testInput.type === "color"
    ? testInput.value === text.toLowerCase()
    : testInput.value !== "" || !text;
}

export function optionsOf(select: HTMLSelectElement) {
  return [...select.options].map((option) => ({
    label: collapseWhitespace(option.label),
    value: option.value,
    disabled: option.matches(":disabled") || Boolean(option.hidden),
  }));
}

/** Sets a select or a picker by script, since the browser draws their pop-ups outside the page. */
export async function setPickerValue(element: Element, value: string | number): Promise<void> {
  if (element instanceof HTMLSelectElement) {
    const option = element.options[value as number];
    if (option) option.selected = true;
  } else {
    (element as HTMLInputElement).value = value as string;
    // In Chromium 150, nothing else in a task that sets a date is attributed to the step.
    await nextTask();
  }
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

export function fileChoiceOf(element: Element): "file" | "files" | "folder" {
  const input = fileInputOf(element) as HTMLInputElement | undefined;
  if (input?.webkitdirectory) return "folder";
  return input?.multiple ? "files" : "file";
}

export function fileInputOf(element: Element): Element | undefined {
  const label = closest(element, "label") as HTMLLabelElement | undefined;
  const inside = element.querySelectorAll("input[type=file]");
  const candidates = [element, label?.control, inside.length === 1 ? inside[0] : undefined];
  return candidates.find((each) => each?.matches("input[type=file]")) ?? undefined;
}

let lastDragOver: Event | undefined;
addEventListener("dragover", (event) => (lastDragOver = event), true);

/** Whether the element that was last dragged over would accept a drop. */
export function acceptsDrop(): boolean {
  return Boolean(
    lastDragOver?.defaultPrevented || (lastDragOver?.target as HTMLElement)?.isContentEditable,
  );
}

declare function skfiyPassword(value: string): void;
const reportedPasswords = new Set<string>();
const plainValues = new WeakMap<Element, string>();

/** Sends the values of password fields to Python, which redacts them from all that it writes. */
export function reportPasswords(): void {
  for (const field of selectAll("input,textarea") as HTMLInputElement[]) {
    const { value } = field;
    if (value.length < MIN_PASSWORD_LENGTH || reportedPasswords.has(value)) continue;
    // Reading a style is slow, so an ordinary field is checked once for each value.
    if (field.type !== "password" && plainValues.get(field) === value) continue;
    if (isPassword(field)) {
      skfiyPassword(value);
      reportedPasswords.add(value);
    } else {
      plainValues.set(field, value);
    }
  }
}

/** Returns the visible text fields in order. Python compares them to see if a sign-in advanced. */
export function visibleFields(): Element[] {
  return selectAll("input,textarea")
    .filter((field) => isEditable(field) && snapshotOf(field))
    .slice(0, 50);
}

/**
 * Returns the text that a screenshot would show, one line per block, and whether it would show an
 * unmasked password.
 */
export function screenshotText(isFullPage: boolean): { text: string; showsPassword: boolean } {
  let text = "";
  let showsPassword = false;
  const addLine = (line: string | null | undefined) => {
    if (line) text += `\n${line}\n`;
  };
  const visit = (snapshot: NodeSnapshot) => {
    const { element, value } = snapshot;
    const isOutOfView = () =>
      snapshot.isCoarse || (!snapshot.mayOverflow && isOffscreen(element.getBoundingClientRect()));
    if (!isFullPage && isOutOfView()) return;
    const isRevealed = Boolean(value) && !(isPassword(element) && isMasked(element));
    showsPassword ||= isRevealed && isPassword(element);
    if (!snapshot.isInline) text += "\n";
    addLine(isRevealed ? value : "");
    addLine(value ? "" : element.getAttribute("placeholder"));
    addLine(element instanceof HTMLImageElement && !element.naturalWidth ? element.alt : "");
    addLine(generatedText(snapshot).replace(/\\(["\\])/g, "$1"));
    for (const part of snapshot.parts) {
      if (typeof part === "string") text += part.replace(/\s+/g, " ");
      else visit(part);
    }
    if (!snapshot.isInline) text += "\n";
  };
  if (tracker.snapshot) visit(tracker.snapshot);
  return {
    text: text.split("\n").map(collapseWhitespace).filter(Boolean).join("\n"),
    showsPassword,
  };
}

/** Returns what the markup says about a control beyond its outline line. */
export function markupHintsOf(element: Element) {
  const field = element as HTMLInputElement;
  const form = "form" in element ? field.form : null;
  const options = element instanceof HTMLSelectElement ? [...element.options] : [];
  const hasDestination = !/^\s*(#?\s*$|javascript:)/i.test(element.getAttribute("href") ?? "");
  const submits = isSubmitter(element);
  return {
    link: element instanceof HTMLAnchorElement && hasDestination ? element.href : "",
    form: form ? [...document.forms].indexOf(form) + 1 : 0,
    submits,
    posts_to: submits
      ? (field.getAttribute("formaction") ?? form?.getAttribute("action") ?? "")
      : "",
    submits_password: submits && Boolean(form?.querySelector("input[type=password]")),
    kind: element.matches("input,select") ? field.type : "",
    id: element.getAttribute("name") ?? element.id,
    is_required: element.matches(":required,[aria-required=true]"),
    least: element.getAttribute("min") ?? "",
    longest: Math.max(field.maxLength ?? 0, 0),
    options: options
      .filter((option) => option.value && !option.matches(":disabled"))
      .slice(0, MAX_HINT_OPTIONS)
      .map((option) => collapseWhitespace(option.label)),
  };
}

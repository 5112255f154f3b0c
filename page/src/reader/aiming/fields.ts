/** Reading fields, and setting those that take no keys. */

import {
  CHOICES,
  CHOOSER,
  isEditable,
  isMasked,
  isPassword,
  OPTION,
  statesOf,
  TOGGLE,
} from "../controls";
import { fieldValue, nameOf } from "../describe";
import { closest, collapse, focusedElement, isWithin, nextTask, selectAll } from "../dom";
import { shownStates, staleValue } from "../judging/shown";
import { isFar } from "../seeing/boxes";
import { generatedText } from "../seeing/look";
import { mirror, sightOf } from "../seeing/mirror";
import type { Sight } from "../seeing/sight";
import { piecesShownBy, widgetOf } from "../widgets";

const PICKED = /^(date|time|datetime-local|month|week|range|color)$/;
/** A shorter value that was not typed by skfiy is more likely a stand-in than a password. */
const SHORTEST_PASSWORD = 6;

export type Kind = "text" | "picked" | "select" | "chooser" | "file" | "slider" | "other";

export function kindOf(element: Element): Kind {
  if (element instanceof HTMLSelectElement) return "select";
  if (element instanceof HTMLInputElement && element.type === "file") return "file";
  if (element instanceof HTMLInputElement && PICKED.test(element.type)) return "picked";
  if (isEditable(element)) return "text";
  if (element.matches("[role~=slider],[role~=spinbutton]")) return "slider";
  return element.matches(CHOOSER) ? "chooser" : "other";
}

function isChosen(element: Element): boolean {
  return shownStates(element).some((state) => state === "checked" || state === "selected");
}

/** What a list widget shows as chosen: its text, its chips, or the options that have a tick. */
function choicesShown(chooser: Element): string[] {
  const list = chooser.ariaControlsElements?.[0] ?? chooser;
  const isOpen = chooser.ariaExpanded === "true";
  // An open list of single choices marks the option under the pointer as selected too.
  const hasTicks = !isOpen || list.matches("[aria-multiselectable=true]");
  const ticked = hasTicks ? [...list.querySelectorAll(OPTION)].filter(isChosen) : [];
  const widget = widgetOf(chooser);
  const box = widget.getBoundingClientRect();
  const isNoChoice = ({ element, floats }: Sight) => {
    const { top, bottom } = element.getBoundingClientRect();
    const hangsOut = floats && (bottom > box.bottom + 1 || top < box.top - 1);
    const isLabel = element.matches("label,legend") && !isWithin(chooser, element);
    return hangsOut || isLabel || (element === chooser && isEditable(chooser));
  };
  const own = piecesShownBy(sightOf(chooser), isNoChoice).join(" ");
  const pieces = piecesShownBy(sightOf(widget), isNoChoice);
  return [own, ...pieces, ...ticked.map((option) => collapse(option.textContent))];
}

export function readField(element: Element) {
  const toggle = element.matches(TOGGLE) ? element : (element.querySelector(TOGGLE) ?? element);
  const isOn = isChosen(toggle) || statesOf(toggle).includes("pressed");
  const canToggle =
    isOn || toggle.matches(`${TOGGLE},[aria-checked],[aria-pressed],[aria-selected]`);
  const stale = staleValue(element);
  const values = [stale ?? fieldValue(element)];
  if (element instanceof HTMLSelectElement) {
    const options = stale === undefined ? [...element.selectedOptions] : [];
    values.push(...options.flatMap((option) => [collapse(option.label), option.value]));
  } else if (element.matches("input[type=datetime-local]")) {
    values.push(values[0]?.replace("T", " "));
  } else if (element.matches(CHOICES)) {
    values.push(...[...element.querySelectorAll(TOGGLE)].filter(isChosen).map(nameOf));
  }
  const isList =
    element.matches(`${CHOOSER},[aria-haspopup],[readonly]`) && !element.matches("select");
  return {
    values: values.filter((value) => value !== undefined),
    choices: isList ? choicesShown(element).filter(Boolean) : [],
    isSearching: isEditable(element) && element.ariaExpanded === "true",
    checked: canToggle ? isOn : null,
    isPassword: isPassword(element),
  };
}

export function focus(element: Element, caret: "all" | "end" | "keep"): boolean {
  // A frame that has lost the focus still names an active element.
  const hadFocus = document.hasFocus() && isWithin(focusedElement(), element);
  const host = closest(element, "[contenteditable]") ?? element;
  if (!document.hasFocus()) window.focus();
  if (!hadFocus) (host as HTMLElement).focus?.({ preventScroll: true });
  if (caret === "all" || (caret === "end" && !hadFocus)) {
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement)
      element.select();
    else if (isEditable(element)) getSelection()?.selectAllChildren(element);
    if (caret === "end" && isEditable(element))
      getSelection()?.modify("move", "forward", "documentboundary");
  }
  return isWithin(focusedElement(), host);
}

/** Whether the browser would keep this text as the field's value. */
export function accepts(element: Element, text: string): boolean {
  const twin = document.createElement("input");
  twin.type = (element as HTMLInputElement).type;
  twin.value = text;
  if (twin.type === "range") return text.trim() !== "" && Number.isFinite(Number(text));
  return twin.type === "color" ? twin.value === text.toLowerCase() : twin.value !== "" || !text;
}

export function optionsOf(select: HTMLSelectElement) {
  return [...select.options].map((option) => ({
    label: collapse(option.label),
    value: option.value,
    disabled: option.matches(":disabled") || option.hidden,
  }));
}

/** The browser draws these pickers outside the page, where no input can be sent. */
export async function pick(element: Element, value: string | number): Promise<void> {
  if (element instanceof HTMLSelectElement) {
    const option = element.options[value as number];
    if (option) option.selected = true;
  } else {
    (element as HTMLInputElement).value = value as string;
    // For a date in Chromium 150, what else happens in this task is not credited to the step.
    await nextTask();
  }
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

export function fileInputOf(element: Element): Element | undefined {
  const label = closest(element, "label") as HTMLLabelElement | undefined;
  const inside = element.querySelectorAll("input[type=file]");
  const candidates = [element, label?.control, inside.length === 1 ? inside[0] : undefined];
  return candidates.find((each) => each?.matches("input[type=file]")) ?? undefined;
}

let dragOver: Event | undefined;
addEventListener("dragover", (event) => (dragOver = event), true);

export function takesDrop(): boolean {
  return Boolean(
    dragOver?.defaultPrevented || (dragOver?.target as HTMLElement)?.isContentEditable,
  );
}

declare function skfiyPassword(value: string): void;
const told = new Set<string>();
const plainValues = new WeakMap<Element, string>();

/** Hands the values of password fields to Python, which keeps them out of all that it writes. */
export function tellPasswords(): void {
  for (const field of selectAll("input,textarea") as HTMLInputElement[]) {
    const { value } = field;
    if (value.length < SHORTEST_PASSWORD || told.has(value)) continue;
    // Reading a style takes time, so a plain field is looked at once for each value.
    if (field.type !== "password" && plainValues.get(field) === value) continue;
    if (isPassword(field)) {
      skfiyPassword(value);
      told.add(value);
    } else {
      plainValues.set(field, value);
    }
  }
}

/** The visible text fields, in order, by which a sign-in is told to have moved on. */
export function visibleFields(): Element[] {
  return selectAll("input,textarea")
    .filter((field) => isEditable(field) && sightOf(field))
    .slice(0, 50);
}

/**
 * What a screenshot would show of text, with a line for each block, and whether a password field
 * is unmasked in it.
 */
export function exposure(): { text: string; showsPassword: boolean } {
  let [text, showsPassword] = ["", false];
  const addLine = (line: string | null | undefined) => {
    if (line) text += `\n${line}\n`;
  };
  const visit = (sight: Sight) => {
    const { element, value } = sight;
    if (sight.rough || (!sight.restless && isFar(element.getBoundingClientRect()))) return;
    const isRevealed = Boolean(value) && !(isPassword(element) && isMasked(element));
    showsPassword ||= isRevealed && isPassword(element);
    if (!sight.inline) text += "\n";
    addLine(isRevealed ? value : "");
    addLine(value ? "" : element.getAttribute("placeholder"));
    addLine(element instanceof HTMLImageElement && !element.naturalWidth ? element.alt : "");
    addLine(generatedText(sight).replace(/\\(["\\])/g, "$1"));
    for (const part of sight.parts) {
      if (typeof part === "string") text += part.replace(/\s+/g, " ");
      else visit(part);
    }
    if (!sight.inline) text += "\n";
  };
  if (mirror.sight) visit(mirror.sight);
  return { text: text.split("\n").map(collapse).filter(Boolean).join("\n"), showsPassword };
}

/** What kind of control an element is, and the state that it is in. */

import { getRole } from "dom-accessibility-api";
import { closest, collapse, parentOf } from "./dom";

const roles = (names: string) => names.split(" ").map((name) => `[role~=${name}]`);
const BUTTON_INPUT = "input:is([type=button],[type=submit],[type=reset],[type=image])";
export const EDITOR = "[contenteditable]:not([contenteditable=false])";

export const BUTTON = ["button", BUTTON_INPUT, ...roles("button")].join();
export const TOGGLE = [
  "input:is([type=checkbox],[type=radio])",
  ...roles("checkbox radio switch"),
].join();
export const CHOOSER = ["select", "[aria-haspopup=listbox]", ...roles("combobox listbox")].join();
export const CHOICES = "[role~=radiogroup],fieldset:has(input[type=radio])";
export const OPTION = roles("option menuitem menuitemradio menuitemcheckbox treeitem").join();
export const FIELD = [
  `input:not([type=hidden],${BUTTON_INPUT},${TOGGLE})`,
  "textarea",
  EDITOR,
  CHOOSER,
  ...roles("textbox searchbox slider spinbutton"),
].join();
export const CONTROL = [
  BUTTON,
  TOGGLE,
  FIELD,
  OPTION,
  "a[href],summary",
  ...roles("link tab"),
].join();
export const DIALOG = ["dialog", "[aria-modal=true]", ...roles("dialog alertdialog")].join();

const TYPED = /^(text|search|email|url|tel|password|number)$/;
const ARIA_STATES = ["checked", "pressed", "selected", "expanded", "current", "invalid", "sort"];
const wasPassword = new WeakSet<Element>();

export function roleOf(element: Element): string {
  if (element.matches(EDITOR) && !element.role) return "textbox";
  if (element instanceof HTMLIFrameElement) return "iframe";
  if (element instanceof HTMLInputElement && element.type === "file") return "button";
  return getRole(element) ?? (element instanceof HTMLInputElement ? "textbox" : "generic");
}

/** Whether it takes typed text. */
export function isEditable(element: Element | null): boolean {
  if (element instanceof HTMLInputElement) return TYPED.test(element.type);
  return (
    element instanceof HTMLTextAreaElement || Boolean((element as HTMLElement)?.isContentEditable)
  );
}

/** Whether it draws dots in place of its text. */
export function isMasked(field: Element): boolean {
  if (field.matches("input[type=password]")) return true;
  const security = getComputedStyle(field).getPropertyValue("-webkit-text-security");
  return /^(disc|circle|square)$/.test(security);
}

/** A password field stays one when the page reveals it. */
export function isPassword(element: Element): element is HTMLInputElement {
  if (wasPassword.has(element)) return true;
  const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  if (!isField || !isEditable(element)) return false;
  // A list's search field may ask for a new password, only to keep the browser's suggestions away.
  const asksForOne = /-password$/.test(element.autocomplete) && !element.matches(CHOOSER);
  if (asksForOne || isMasked(element)) wasPassword.add(element);
  return wasPassword.has(element);
}

/** The kind of secret, other than a password, that the page says a field is for. */
export function secretKind(element: Element): string {
  const purpose = element.getAttribute("autocomplete") ?? "";
  if (/\bcc-number\b/.test(purpose)) return "card";
  return /\b(cc-csc|one-time-code)\b/.test(purpose) ? "code" : "";
}

/** What a person sees of a control. A checkbox may be drawn by its label, or the box around it. */
export function faceOf(element: Element): Element {
  const control = closest(element, CONTROL) ?? element;
  if (!control.matches("input:is([type=checkbox],[type=radio],[type=range])")) return control;
  const around = closest(control, "label") ?? parentOf(control);
  const isItsOwn = around !== document.body && around?.querySelectorAll(CONTROL).length === 1;
  return around && isItsOwn ? around : ((control as HTMLInputElement).labels?.[0] ?? control);
}

export function isSubmitter(element: Element): boolean {
  const { type, form } = element as HTMLInputElement;
  return Boolean(form) && (type === "submit" || type === "image");
}

export function isDisabled(element: Element): boolean {
  return Boolean(
    closest(element, ":is(button,input,select,textarea):disabled,[aria-disabled=true]"),
  );
}

export function isReadOnly(element: Element): boolean {
  return element.matches(":is(input,textarea)[readonly],[aria-readonly=true]");
}

/** The value of a native field, or of a widget that states one. */
export function ownValue(element: Element): string | undefined {
  if (element instanceof HTMLInputElement) {
    if (element.files) return [...element.files].map((file) => file.name).join(", ");
    return element.matches(FIELD) ? element.value : undefined;
  }
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLSelectElement) {
    return [...element.selectedOptions].map((option) => collapse(option.label)).join(", ");
  }
  if (element instanceof HTMLProgressElement) return element.getAttribute("value") ?? undefined;
  if (element instanceof HTMLMeterElement) return String(element.value);
  return element.ariaValueText ?? element.ariaValueNow ?? undefined;
}

export function statesOf(element: Element): string[] {
  const states = [];
  if (element instanceof HTMLInputElement) {
    if (element.indeterminate) states.push("mixed");
    else if (element.checked) states.push("checked");
  } else if (element instanceof HTMLMediaElement) {
    if (!element.paused) states.push("playing");
    if (element.muted) states.push("muted");
  } else if (element.localName === "summary" || element instanceof HTMLSelectElement) {
    const opener = element.localName === "summary" ? element.parentElement : element;
    if (opener?.matches(":is([open], :open)")) states.push("expanded");
  }
  if (!element.hasAttributes() && !("form" in element)) return states;
  for (const name of element.getAttributeNames()) {
    const state = name.startsWith("aria-") ? name.slice(5) : "";
    const value = element.getAttribute(name);
    if (!ARIA_STATES.includes(state) || !value || value === "false" || value === "none") continue;
    states.push(
      value === "mixed" || state === "sort" ? value.slice(0, 10).replace(/\W/g, "") : state,
    );
  }
  if (element.matches(":disabled,[aria-disabled=true]")) states.push("disabled");
  if (isReadOnly(element)) states.push("readonly");
  return [...new Set(states)].sort();
}

/** Classifies an element as a kind of control, and reads its value and states. */

import { getRole } from "dom-accessibility-api";
import { closest, collapseWhitespace, parentOf, selectAll } from "./dom";

const roleSelectors = (names: string) => names.split(" ").map((name) => `[role~=${name}]`);
const BUTTON_INPUT = "input:is([type=button],[type=submit],[type=reset],[type=image])";
export const EDITOR = "[contenteditable]:not([contenteditable=false])";

export const BUTTON = ["button", BUTTON_INPUT, ...roleSelectors("button")].join();
export const TOGGLE = [
  "input:is([type=checkbox],[type=radio])",
  ...roleSelectors("checkbox radio switch"),
].join();
export const SELECT_WIDGET = [
  "select",
  "[aria-haspopup=listbox]",
  ...roleSelectors("combobox listbox"),
].join();
export const RADIO_GROUP = "[role~=radiogroup],fieldset:has(input[type=radio])";
export const OPTION = roleSelectors(
  "option menuitem menuitemradio menuitemcheckbox treeitem",
).join();
export const FIELD = [
  `input:not([type=hidden],${BUTTON_INPUT},${TOGGLE})`,
  "textarea",
  EDITOR,
  SELECT_WIDGET,
  ...roleSelectors("textbox searchbox slider spinbutton"),
].join();
export const CONTROL = [
  BUTTON,
  TOGGLE,
  FIELD,
  OPTION,
  "a[href],summary",
  ...roleSelectors("link tab"),
].join();
export const DIALOG = [
  "dialog",
  "[aria-modal=true]",
  ...roleSelectors("dialog alertdialog"),
].join();

const TEXT_INPUT_TYPES = /^(text|search|email|url|tel|password|number)$/;
const ARIA_STATES = ["checked", "pressed", "selected", "expanded", "current", "invalid", "sort"];
const passwordFields = new WeakSet<Element>();

/** Keeps a result until the reader's current call ends, during which the page cannot change. */
export function cachedForCall<T>(compute: () => T): () => T {
  let cached: T | undefined;
  return () => {
    if (cached === undefined) {
      cached = compute();
      queueMicrotask(() => {
        cached = undefined;
      });
    }
    return cached;
  };
}

const labelsByControl = cachedForCall(() =>
  Map.groupBy(selectAll("label") as HTMLLabelElement[], (label): Element | null => label.control),
);

export function labelsOf(control: Element): HTMLLabelElement[] {
  return labelsByControl().get(control) ?? [];
}

// The browser searches the whole document for each control's `labels`, which the library for
// accessible names reads. These prototypes belong to the reader's world, so the page keeps its own.
for (const { prototype } of [
  HTMLButtonElement,
  HTMLInputElement,
  HTMLSelectElement,
  HTMLTextAreaElement,
  HTMLProgressElement,
  HTMLMeterElement,
  HTMLOutputElement,
]) {
  Object.defineProperty(prototype, "labels", {
    get() {
      return labelsOf(this);
    },
  });
}

export function roleOf(element: Element): string {
  if (element.matches(EDITOR) && !element.role) return "textbox";
  if (element instanceof HTMLIFrameElement) return "iframe";
  if (element instanceof HTMLInputElement && element.type === "file") return "button";
  return getRole(element) ?? (element instanceof HTMLInputElement ? "textbox" : "generic");
}

/** Whether the element accepts typed text. */
export function isEditable(element: Element | null): boolean {
  if (element instanceof HTMLInputElement) return TEXT_INPUT_TYPES.test(element.type);
  const { isContentEditable, editContext } = (element ?? {}) as HTMLElement & {
    editContext?: object;
  };
  return element instanceof HTMLTextAreaElement || Boolean(isContentEditable || editContext);
}

/** Whether the field shows dots in place of its text. */
export function isMasked(field: Element): boolean {
  if (field.matches("input[type=password]")) return true;
  const security = getComputedStyle(field).getPropertyValue("-webkit-text-security");
  return /^(disc|circle|square)$/.test(security);
}

/** Whether the element is a password field. It remains one after the page reveals its text. */
export function isPassword(element: Element): element is HTMLInputElement {
  if (passwordFields.has(element)) return true;
  const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  if (!isField || !isEditable(element)) return false;
  // A select's search box may declare `new-password` only to turn off the browser's suggestions.
  const asksForPassword =
    /-password$/.test(element.autocomplete) && !element.matches(SELECT_WIDGET);
  if (asksForPassword || isMasked(element)) passwordFields.add(element);
  return passwordFields.has(element);
}

/** Returns "card" or "code" if the field's `autocomplete` marks it as such a secret, or else "". */
export function secretKind(element: Element): string {
  const autocomplete = element.getAttribute("autocomplete") ?? "";
  if (/\bcc-number\b/.test(autocomplete)) return "card";
  return /\b(cc-csc|one-time-code)\b/.test(autocomplete) ? "code" : "";
}

/** Returns the element that visually represents a control, such as a styled checkbox's label. */
export function visualOf(element: Element): Element {
  const control = closest(element, CONTROL) ?? element;
  if (!control.matches("input:is([type=checkbox],[type=radio],[type=range])")) return control;
  // A component draws the input in its slot with the other parts of its shadow root.
  const wrapper = closest(control, "label") ?? control.parentElement ?? parentOf(control);
  const hasNoOtherControl =
    wrapper !== document.body && wrapper?.querySelectorAll(CONTROL).length === 1;
  return wrapper && hasNoOtherControl
    ? wrapper
    : ((control as HTMLInputElement).labels?.[0] ?? control);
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

/** Returns the value of a native field, or the ARIA value of a widget. */
export function ownValue(element: Element): string | undefined {
  if (element instanceof HTMLInputElement) {
    if (element.files) return [...element.files].map((file) => file.name).join(", ");
    return element.matches(FIELD) ? element.value : undefined;
  }
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLSelectElement) {
    return [...element.selectedOptions]
      .map((option) => collapseWhitespace(option.label))
      .join(", ");
  }
  if (element instanceof HTMLProgressElement) return element.getAttribute("value") ?? undefined;
  if (element instanceof HTMLMeterElement) return String(element.value);
  return element.ariaValueText ?? element.ariaValueNow ?? undefined;
}

/** Returns the element's native and ARIA states, such as "checked" or "disabled", sorted. */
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

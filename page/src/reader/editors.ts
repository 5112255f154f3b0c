/** Reads rich-text and code editors, and fields whose text the page draws somewhere else. */

import { CONTROL, EDITOR, FIELD, isEditable } from "./controls";
import { ancestry, closest, hasArea, intersection } from "./dom";

const CODE_EDITOR = ".monaco-editor,.CodeMirror,.cm-editor";
/** The unseen elements through which Monaco and CodeMirror 5 take keys. */
const UNSEEN_CODE_INPUT =
  ".monaco-editor :is(textarea.inputarea,.native-edit-context),.CodeMirror > div > textarea";
const EDITOR_INPUT = `${UNSEEN_CODE_INPUT},${EDITOR}`;
const CODE_LINE = ".view-lines > .view-line,.CodeMirror-code .CodeMirror-line";
const NOT_CONTENT = "[data-slate-placeholder],.cm-placeholder,.ghost-text-decoration";
/** Editors put these characters into empty lines, to give the caret a place. */
const FILLERS = /[\u200b\ufeff]/g;
const MAX_DRAWING_DEPTH = 3;
const MAX_UNSEEN_SIDE = 2;

export function isCodeInput(element: Element): boolean {
  return element.matches(`${UNSEEN_CODE_INPUT},.cm-content,.CodeMirror-code[contenteditable]`);
}

/** Returns the element that shows a text field's content, if a person cannot see the field itself. */
export function drawingOf(field: Element): Element | undefined {
  const isNative = field.localName === "input" || field.localName === "textarea";
  if (!(isNative || (field as { editContext?: object }).editContext) || !isEditable(field))
    return undefined;
  if (field.matches(UNSEEN_CODE_INPUT)) return closest(field, CODE_EDITOR);
  if (field.matches("[role~=combobox],[aria-hidden=true],[tabindex='-1']")) return undefined;
  const { left, top, right, bottom, width, height } = field.getBoundingClientRect();
  // A tiny field with no length of its own is more likely a trap for bots than a code's input.
  const isUnseen =
    Math.min(width, height) <= MAX_UNSEEN_SIDE
      ? !field.matches("input:not([maxlength],[autocomplete~=one-time-code])")
      : getComputedStyle(field).opacity === "0";
  if (!isUnseen || !field.checkVisibility({ visibilityProperty: true })) return undefined;
  const box = { left, top, right: Math.max(right, left + 1), bottom: Math.max(bottom, top + 1) };
  const isDrawnUnder = (part: Element) =>
    !part.contains(field) &&
    !part.matches(`label,${CONTROL}`) &&
    part.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
    hasArea(intersection(box, part.getBoundingClientRect()));
  return ancestry(field)
    .slice(1, 1 + MAX_DRAWING_DEPTH)
    .filter((outer) => !outer.matches("html,body") && outer.querySelectorAll(FIELD).length <= 1)
    .find((outer) => [...outer.children].some(isDrawnUnder));
}

/** Returns the input of the editor that an element is part of, wraps, or was replaced by. */
export function editorInputOf(element: Element): Element | undefined {
  if (element.matches(EDITOR_INPUT)) return element;
  const isReplaced = element.localName === "textarea" && !element.checkVisibility();
  if (element.matches(CONTROL) && !isReplaced) return undefined;
  const area = isReplaced ? element.nextElementSibling : (closest(element, CODE_EDITOR) ?? element);
  const inputs = area ? [area, ...area.querySelectorAll(`${EDITOR_INPUT},${FIELD}`)] : [];
  const editors = inputs.filter((each) => each.matches(EDITOR_INPUT) && each.checkVisibility());
  const hasOtherField = inputs.some(
    (each) =>
      each.matches("input,textarea") && !closest(each, CODE_EDITOR) && each.checkVisibility(),
  );
  return editors.length === 1 && !hasOtherField ? editors[0] : undefined;
}

/** Returns an element's text with one line for each block or break, which `innerText` does not. */
function linesOf(root: Element): string[] {
  const lines: string[] = [];
  let line = "";
  let endsInMarkupSpace = false;
  const endLine = () => {
    lines.push(endsInMarkupSpace ? line.slice(0, -1) : line);
    line = "";
    endsInMarkupSpace = false;
  };
  const endBlock = () => {
    if (!line) return;
    line = line.replace(/\n$/, "");
    endLine();
  };
  const addText = (data: string, keepsSpace: boolean) => {
    let text = data.replace(FILLERS, "");
    if (!keepsSpace) text = text.replace(/[ \t\n]+/g, " ");
    if (!keepsSpace && (!line || endsInMarkupSpace)) text = text.replace(/^ /, "");
    if (text) endsInMarkupSpace = !keepsSpace && text.endsWith(" ");
    line += text;
  };
  const visit = (element: Element) => {
    const { display, visibility, whiteSpace } = getComputedStyle(element);
    if (display === "none" || element.matches(NOT_CONTENT)) return;
    if (element.localName === "br") return endLine();
    // CodeMirror 5 draws a tab as spaces, and keeps the real text in an attribute.
    if (element.hasAttribute("cm-text"))
      return addText(element.getAttribute("cm-text") ?? "", true);
    const isBlock = !/^(inline|contents|ruby)/.test(display);
    if (isBlock) endBlock();
    for (const node of element.childNodes) {
      if (node instanceof Element) visit(node);
      else if (node instanceof Text && visibility === "visible")
        addText(node.data, /^(pre|break-spaces)/.test(whiteSpace));
    }
    if (isBlock) endBlock();
  };
  visit(root);
  endBlock();
  return lines;
}

/** Returns the text that an editor draws. A code editor draws only the lines near the view. */
function drawnText(input: Element): string {
  if (!input.matches(UNSEEN_CODE_INPUT)) return linesOf(input).join("\n");
  const lines = [...(closest(input, CODE_EDITOR)?.querySelectorAll(CODE_LINE) ?? [])];
  return lines
    .map((line) => ({ top: line.getBoundingClientRect().top, text: linesOf(line).join("") }))
    .sort((a, b) => a.top - b.top)
    .map(({ text }) => text.replaceAll("\xa0", " "))
    .join("\n");
}

/** The whole text that a code editor gave when it was copied, and what the editor drew then. */
const copies = new WeakMap<Element, { text: string; drawn?: string }>();

/** Returns the text of an editor, or nothing for a field that has a value of its own. */
export function editorText(element: Element): string | undefined {
  const isNative = element.matches("input,textarea") && !isCodeInput(element);
  if (isNative || !isEditable(element)) return undefined;
  const drawn = drawnText(element);
  const copy = copies.get(element);
  return copy?.drawn === drawn ? copy.text : drawn;
}

/** Sends a clipboard event with data of its own, so that the real clipboard is left alone. */
export function sendClipboardEvent(input: Element, type: string, data: DataTransfer): boolean {
  const options = { clipboardData: data, bubbles: true, cancelable: true, composed: true };
  return !input.dispatchEvent(new ClipboardEvent(type, options));
}

/** Has a code editor copy its selection, which must be all of its text. */
export function copyWholeText(input: Element): void {
  const data = new DataTransfer();
  sendClipboardEvent(input, "copy", data);
  // CodeMirror 5 puts its selection into its text area, for the browser to copy.
  const text = data.getData("text/plain") || (input.matches(".CodeMirror *") && ownText(input));
  if (text) copies.set(input, { text: text.replaceAll("\r\n", "\n") });
  else copies.delete(input);
}

/** Lets the last copy stand for the editor's text, for as long as the editor draws the same. */
export function keepCopy(input: Element): void {
  const copy = copies.get(input);
  if (copy) copy.drawn = drawnText(input);
}

function ownText(input: Element): string {
  return input instanceof HTMLTextAreaElement ? input.value : "";
}

/** A control's role and place, which the gates weigh with its words. */

import { BUTTON, CONTROL, DIALOG, isSubmitter } from "../controls";
import { ancestry, closest, collapse } from "../dom";

export interface Placement {
  role: "command" | "disclosure" | "form-reset" | "link" | "row" | "item";
  /** It is a heading, or the first text of its row or list item. */
  isTitle: boolean;
  /** Where its link leads, or its form is sent. */
  address: string;
  /** The name of the toolbar, group or list that it is in. */
  group: string;
}

export const NO_PLACEMENT: Placement = { role: "command", isTitle: false, address: "", group: "" };

const HEADING = "h1,h2,h3,h4,h5,h6,[role~=heading]";
const ROW = "tr,[role~=row],[role~=treeitem]";
const CELL = "td,[role~=gridcell],[role~=cell]";
const ENTRY = "li,article,[role~=listitem],[role~=article],[role~=option]";
const COMMANDS = `${DIALOG},[popover],menu,[role~=menu],[role~=menubar],[role~=toolbar]`;
const GROUP = "fieldset,[aria-label],[aria-labelledby]";
/** How markup and style sheets say that something acts. */
const ACTING_ATTRIBUTE = /^(hx-(post|put|patch|delete)|data-(.*-)?(method|confirm|remote|url))$/;
const ACTING_CLASS = /(^|[\s_-])(btn|button|danger|destructive|delete|remove|dropdown)($|[\s_-])/i;
/** A number or a key before a title, as in "#12" and "WEB-7". */
const LEADING_KEY = /^(\S*\d\S*\s*)?$/;

export function placementOf(control: Element): Placement {
  const role = roleOf(control);
  const isTitle = ["link", "row", "item"].includes(role) && isPlacedAsTitle(control);
  return { role, isTitle, address: addressOf(control), group: groupOf(control) };
}

function roleOf(control: Element): Placement["role"] {
  if (control.matches(":is(button,input)[type=reset]") && (control as HTMLInputElement).form)
    return "form-reset";
  if (isDisclosure(control)) return "disclosure";
  if (control.matches(`${BUTTON},[role^=menuitem]`) || seemsToAct(control)) return "command";
  if (control.matches("a[href]"))
    return addressOf(control) && !control.hasAttribute("onclick") ? "link" : "command";
  if (control.matches("[role~=option]")) return isInPopupList(control) ? "command" : "item";
  return closest(control, ROW) ? "row" : "item";
}

/** What opens a dialog is none: the dialog may ask no more than "Are you sure?". */
function isDisclosure(control: Element): boolean {
  if (control.matches("details > summary,[role~=tab]")) return true;
  if (isSubmitter(control) || !control.matches(`${BUTTON},a`)) return false;
  const popup = control.ariaHasPopup ?? "false";
  const shown = control.ariaControlsElements ?? [];
  if (!["false", "true", "menu"].includes(popup) || shown.some((each) => each.matches(DIALOG)))
    return false;
  // Tooltip libraries put aria-expanded on buttons of any kind, so it takes a second sign.
  const showsSomething =
    popup !== "false" || shown.length || closest(control, HEADING) || isBeforePanel(control);
  return control.hasAttribute("aria-expanded") && Boolean(showsSomething);
}

function isBeforePanel(control: Element): boolean {
  const next = control.nextElementSibling;
  if (!next || next.matches(`script,style,template,input,[role~=tooltip],${DIALOG}`)) return false;
  return next.checkVisibility() === (control.ariaExpanded === "true") && !next.matches(CONTROL);
}

function seemsToAct(control: Element): boolean {
  const around = closest(control, COMMANDS);
  return (
    Boolean(around && !(around.matches(DIALOG) && closest(control, ROW))) ||
    control.getAttributeNames().some((name) => ACTING_ATTRIBUTE.test(name)) ||
    ACTING_CLASS.test(control.getAttribute("class") ?? "")
  );
}

/** As in a command palette, where choosing is doing. */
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
    closest(control, ROW) ?? near.find((each) => each.matches(ENTRY) || isRepeated(each));
  if (!entry) return false;
  const before = new Range();
  before.selectNodeContents(entry);
  if (entry !== control) before.setEndBefore(control);
  return entry === control || (entry.contains(control) && LEADING_KEY.test(collapse(`${before}`)));
}

/** A list made of `div`s. */
function isRepeated(element: Element): boolean {
  const twins = [element.previousElementSibling, element.nextElementSibling];
  const kind = element.localName === "div" && element.className;
  const isStacked = (twin: Element) =>
    twin.getBoundingClientRect().left === element.getBoundingClientRect().left;
  return Boolean(kind) && twins.some((each) => each?.className === kind && isStacked(each));
}

function addressOf(control: Element): string {
  const written = isSubmitter(control)
    ? (control.getAttribute("formaction") ??
      (control as HTMLButtonElement).form?.getAttribute("action"))
    : control.matches("a") && control.getAttribute("href");
  // A route such as #/issues/7 is an address, and any other fragment is a script's excuse.
  if (!written || /^#(?!!?\/.)/.test(written)) return "";
  const url = URL.parse(written, control.baseURI);
  return url && /^(https?|file):$/.test(url.protocol) ? url.href : "";
}

function groupOf(control: Element): string {
  const outer = ancestry(control).slice(1, 5);
  const group = outer.find((each) => each.matches(GROUP));
  const title = group?.ariaLabelledByElements?.[0] ?? group?.querySelector(":scope > legend");
  return collapse(group?.ariaLabel ?? title?.textContent ?? "").slice(0, 80);
}

/** The open disclosure that shows it. */
export function openerOf(control: Element): Element | undefined {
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

/** Whether the Delete key has nothing to take: the cell is empty, and so is all that is selected. */
export function isOnEmptyCell(element: Element): boolean {
  const cell = closest(element.ariaActiveDescendantElement ?? element, CELL);
  const grid = cell && closest(cell, "table,[role~=grid],[role~=treegrid],[role~=table]");
  if (!grid) return false;
  const isEmpty = (each: Element) =>
    !each.textContent?.trim() && !each.querySelector(`img,svg,canvas,${CONTROL}`);
  const selected = grid.querySelectorAll("[aria-selected=true],:checked");
  return [cell, ...selected].every((each) => each.matches(CELL) && isEmpty(each));
}

/** Turns a step's log entries into the lines that skfiy's answer shows. */

import { CONTROL, DIALOG, isEditable, roleOf } from "../controls";
import {
  describe,
  displayValue,
  type ElementDescription,
  elementOf,
  MAX_TEXT_LENGTH,
} from "../describe";
import { boxOf } from "../dom";
import { hasOutlineLine, outline } from "../outline";
import { hiddenToggleOf } from "../snapshot/capture";
import {
  changedStyleIndexes,
  childSnapshots,
  type Facet,
  generatedText,
  isAddOrRemove,
  latestSnapshots,
  type NodeSnapshot,
  type SnapshotPair,
  STYLE_NAMES,
  someNode,
  textOf,
} from "../snapshot/node";
import type { LogEntry } from "./log";

const MAX_APPEARED_BYTES = 1500;
const MAX_BRIEF_LENGTH = 80;

/** One line about a change in the answer to a step. */
export interface ChangeReport {
  kind: string;
  element?: ElementDescription;
  text?: string;
  was?: string;
  box?: number[];
  /** Set on a transient text if other text took its place. */
  replaced?: boolean;
}

/**
 * Returns an entry's lines. `isBrief` gives one line for content that is incidental to the step.
 */
export function reportEntry(entry: LogEntry, isBrief: boolean): ChangeReport[] {
  if (!isBrief || entry.facet !== "appeared" || entry.transient)
    return reportInFull(widenToBlock(entry));
  const { role, name } = describeBriefly(dialogIn(entry.after) ?? entry.after);
  const isTooLong = name.length > MAX_BRIEF_LENGTH;
  const element = isTooLong
    ? { role: role === "text" ? "pop-up" : role, name: "" }
    : { role, name };
  return [{ kind: "appeared", element, box: boxOf(entry.after.element) }];
}

/** Returns the control or small block that a piece of text is part of. */
function textOwnerOf(entry: LogEntry): SnapshotPair {
  const chain = [entry, ...entry.ancestors].slice(0, 6);
  const control = chain.find(({ after }) => after.element.matches(CONTROL) && after.size < 30);
  if (control) return control;
  const block = chain.find(({ after }) => !after.isInline);
  return block && block.after.size < 10 ? block : entry;
}

/** Reports a change to a text fragment as a change to its editor or line, which reads better. */
function widenToBlock(entry: LogEntry): LogEntry {
  if (entry.transient || !(isAddOrRemove(entry) || entry.facet === "text")) return entry;
  const editor = entry.ancestors.findLast(({ after }) => isEditable(after.element));
  if (editor) return { ...entry, ...editor, facet: "text", ancestors: [] };
  const isFragment =
    isAddOrRemove(entry) &&
    entry.after.isInline &&
    Boolean(textOf(entry.after)) &&
    !someNode(entry.after, hasOutlineLine);
  const block = entry.ancestors.find(({ after }) => !after.isInline);
  const isInLine =
    block && block.after.size < 10 && childSnapshots(block.after).every((child) => child.isInline);
  return isFragment && isInLine ? { ...entry, ...block, facet: "text", ancestors: [] } : entry;
}

function describeBriefly(snapshot: NodeSnapshot): ElementDescription {
  const role = roleOf(snapshot.element);
  const name = (textOf(snapshot) || snapshot.element.ariaLabel || "").slice(0, MAX_TEXT_LENGTH);
  const isPlain = ["generic", "paragraph", "cell"].includes(role);
  return { role: isPlain && name ? "text" : role, name };
}

function identify(snapshot: NodeSnapshot): ElementDescription {
  const hidden = hiddenToggleOf(snapshot.element);
  if (hidden) return describe(hidden);
  if (!snapshot.element.isConnected || !hasOutlineLine(snapshot)) return describeBriefly(snapshot);
  const described = describe(snapshot.element);
  const isNamedByText = !described.name && !described.value && snapshot.size < 30;
  return isNamedByText ? { ...described, name: textOf(snapshot) } : described;
}

function dialogIn(snapshot: NodeSnapshot): NodeSnapshot | undefined {
  if (snapshot.element.matches(DIALOG)) return snapshot;
  return childSnapshots(snapshot).map(dialogIn).find(Boolean);
}

/** Returns what a heading or a notice shows, if its name has words for screen readers only. */
function textUnlikeName({ id, role, name }: ElementDescription): string | undefined {
  const element = id && /^(heading|status|alert|listitem)$/.test(role) ? elementOf(id) : undefined;
  const text = element ? textOf(latestSnapshots.get(element)) : "";
  return text && !text.includes(name) ? text.slice(0, MAX_TEXT_LENGTH) : undefined;
}

function reportAppeared({ after }: LogEntry): ChangeReport[] {
  const box = boxOf(after.element);
  const dialog = dialogIn(after);
  if (dialog)
    return [{ kind: "dialog", element: describe(dialog.element), box: boxOf(dialog.element) }];
  const { lines, leftOut } = outline(after, MAX_APPEARED_BYTES);
  const informative = lines.filter((line) => line.name || line.role !== "listitem");
  const reports: ChangeReport[] = (informative.length ? informative : [describeBriefly(after)]).map(
    (element, index) => ({
      kind: "appeared",
      element,
      text: textUnlikeName(element),
      box: index ? undefined : box,
    }),
  );
  return leftOut ? [...reports, { kind: "more", text: String(leftOut) }] : reports;
}

function reportChanged(entry: LogEntry): ChangeReport {
  const { facet } = entry;
  const { before, after } = facet === "text" ? textOwnerOf(entry) : entry;
  const element = identify(after);
  const box = boxOf(after.element);
  if (facet === "text" && element.value === undefined) {
    const [was, text] = [textOf(before), textOf(after)].map((each) =>
      each.slice(0, MAX_TEXT_LENGTH),
    );
    if (!text) return { kind: "disappeared", element: describeBriefly(before) };
    return {
      kind: was ? "changed" : "appeared",
      element,
      box,
      was: was || undefined,
      text: element.name.includes(text) ? "" : text,
    };
  }
  return { kind: "changed", element, box, was: previousValue(facet, before) || undefined };
}

function previousValue(facet: Facet, before: NodeSnapshot): string | undefined {
  if (facet === "value") return displayValue(before.element, before.value);
  return facet === "states" ? before.states : textOf(before);
}

function reportInFull(entry: LogEntry): ChangeReport[] {
  const { facet, before, after, transient } = entry;
  if (transient) {
    const hasText = facet === "text" || facet === "appeared";
    const element = describeBriefly(facet === "text" ? textOwnerOf(entry).after : after);
    let text = "";
    if (!hasText) text = facet === "states" ? after.states : "a change of look";
    return [{ kind: "transient", element, text, replaced: transient === "replaced" || !hasText }];
  }
  const box = boxOf(after.element);
  if (entry.stopped)
    return [{ kind: "look", element: identify(after), text: "stopped changing", box }];
  const isMark = isAddOrRemove(entry) && !textOf(after) && !someNode(after, hasOutlineLine);
  const owner =
    isMark && entry.ancestors.find((pair) => pair.after.element.matches(`${CONTROL},label`));
  if (owner)
    return [{ kind: "look", element: identify(owner.after), text: `a mark ${facet}`, box }];
  switch (facet) {
    case "appeared":
      return reportAppeared(entry);
    case "disappeared":
      return [{ kind: "disappeared", element: describeBriefly(dialogIn(before) ?? before) }];
    case "order":
      return [
        { kind: "order", text: childSnapshots(after).slice(0, 5).map(textOf).join(" | "), box },
      ];
    case "scroll": {
      const isPage = after.element === document.documentElement;
      const element = isPage
        ? undefined
        : { ...describe(after.element), name: after.element.ariaLabel ?? "" };
      return [{ kind: "scroll", element, text: after.scroll, was: before.scroll }];
    }
    case "picture":
      return [{ kind: "look", element: identify(after), text: "picture", box }];
    case "look": {
      const generated = generatedText(after) === generatedText(before) ? "" : generatedText(after);
      const names = changedStyleIndexes(before, after).map((index) => STYLE_NAMES[index]);
      const element = after.size < 30 ? identify(after) : undefined;
      return [{ kind: "look", element, text: generated || names.slice(0, 3).join(", "), box }];
    }
    default:
      return [reportChanged(entry)];
  }
}

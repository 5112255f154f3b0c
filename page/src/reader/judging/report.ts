/** Words the changes of a step for the caller. */

import { CONTROL, DIALOG, isEditable, roleOf } from "../controls";
import { type Described, describe, LONGEST_TEXT, shownValue } from "../describe";
import { hasLine, outline } from "../outline";
import { boxOf } from "../seeing/boxes";
import { isPresence, type Pair } from "../seeing/diff";
import { differences, generatedText, LOOK } from "../seeing/look";
import { shownBy } from "../seeing/read";
import { childSights, type Sight, someSight, textOf } from "../seeing/sight";
import type { Entry } from "./log";

const APPEARED_BYTES = 1500;
const BRIEF_TEXT = 80;

export interface Report {
  kind: string;
  element?: Described;
  text?: string;
  was?: string;
  box?: number[];
  /** For text that came and went: other text took its place. */
  replaced?: boolean;
}

/** The control or block of which a piece of text is part. */
function ownerOf(delta: Entry): Pair {
  const chain = [delta, ...delta.trail].slice(0, 6);
  const control = chain.find(({ after }) => after.element.matches(CONTROL) && after.size < 30);
  if (control) return control;
  const block = chain.find(({ after }) => !after.inline);
  return block && block.after.size < 10 ? block : delta;
}

/** Editors and highlighters cut their text into pieces, which mean little one by one. */
function asWhole(delta: Entry): Entry {
  if (delta.transient || !(isPresence(delta) || delta.facet === "text")) return delta;
  const editor = delta.trail.findLast(({ after }) => isEditable(after.element));
  if (editor) return { ...delta, ...editor, facet: "text", trail: [] };
  const isPiece =
    isPresence(delta) &&
    delta.after.inline &&
    Boolean(textOf(delta.after)) &&
    !someSight(delta.after, hasLine);
  const block = delta.trail.find(({ after }) => !after.inline);
  const isInLine = block && block.after.size < 10 && childSights(block.after).every(isInline);
  return isPiece && isInLine ? { ...delta, ...block, facet: "text", trail: [] } : delta;
}

function isInline({ inline }: Sight): boolean {
  return inline;
}

function brief(sight: Sight): Described {
  const role = roleOf(sight.element);
  const name = (textOf(sight) || sight.element.ariaLabel || "").slice(0, LONGEST_TEXT);
  const isPlain = ["generic", "paragraph", "cell"].includes(role);
  return { role: isPlain && name ? "text" : role, name };
}

function identify(sight: Sight): Described {
  const hidden = shownBy(sight.element);
  if (hidden) return describe(hidden);
  if (!sight.element.isConnected || !hasLine(sight)) return brief(sight);
  const described = describe(sight.element);
  const isNamedByText = !described.name && !described.value && sight.size < 30;
  return isNamedByText ? { ...described, name: textOf(sight) } : described;
}

function dialogIn(sight: Sight): Sight | undefined {
  if (sight.element.matches(DIALOG)) return sight;
  return childSights(sight).map(dialogIn).find(Boolean);
}

function reportAppeared({ after }: Entry): Report[] {
  const box = boxOf(after.element);
  const dialog = dialogIn(after);
  if (dialog)
    return [{ kind: "dialog", element: describe(dialog.element), box: boxOf(dialog.element) }];
  const { lines, leftOut } = outline(after, APPEARED_BYTES);
  const telling = lines.filter((line) => line.name || line.role !== "listitem");
  const reports: Report[] = (telling.length ? telling : [brief(after)]).map((element, index) => ({
    kind: "appeared",
    element,
    box: index ? undefined : box,
  }));
  return leftOut ? [...reports, { kind: "more", text: String(leftOut) }] : reports;
}

function reportChanged(delta: Entry): Report {
  const { facet } = delta;
  const { before, after } = facet === "text" ? ownerOf(delta) : delta;
  const [element, box] = [identify(after), boxOf(after.element)];
  if (facet === "text" && element.value === undefined) {
    const [was, text] = [textOf(before), textOf(after)].map((each) => each.slice(0, LONGEST_TEXT));
    if (!text) return { kind: "disappeared", element: brief(before) };
    return {
      kind: was ? "changed" : "appeared",
      element,
      box,
      was: was || undefined,
      text: element.name.includes(text) ? "" : text,
    };
  }
  const was =
    facet === "value"
      ? shownValue(before.element, before.value)
      : facet === "states"
        ? before.states
        : textOf(before);
  return { kind: "changed", element, box, was: was || undefined };
}

function reportOne(delta: Entry): Report[] {
  const { facet, before, after, transient } = delta;
  if (transient) {
    const isWorded = facet === "text" || facet === "appeared";
    const element = brief(facet === "text" ? ownerOf(delta).after : after);
    const text = isWorded ? "" : facet === "states" ? after.states : "a change of look";
    return [{ kind: "transient", element, text, replaced: transient === "replaced" || !isWorded }];
  }
  const box = boxOf(after.element);
  if (delta.stopped)
    return [{ kind: "look", element: identify(after), text: "stopped changing", box }];
  const isMark = isPresence(delta) && !textOf(after) && !someSight(after, hasLine);
  const owner =
    isMark && delta.trail.find((pair) => pair.after.element.matches(`${CONTROL},label`));
  if (owner)
    return [{ kind: "look", element: identify(owner.after), text: `a mark ${facet}`, box }];
  switch (facet) {
    case "appeared":
      return reportAppeared(delta);
    case "disappeared":
      return [{ kind: "disappeared", element: brief(dialogIn(before) ?? before) }];
    case "order":
      return [{ kind: "order", text: childSights(after).slice(0, 5).map(textOf).join(" | "), box }];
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
      const names = differences(before, after).map((entry) => LOOK[entry]);
      const element = after.size < 30 ? identify(after) : undefined;
      return [{ kind: "look", element, text: generated || names.slice(0, 3).join(", "), box }];
    }
    default:
      return [reportChanged(delta)];
  }
}

/** `isBrief` tells what appeared in one line, for what is beside the point of the step. */
export function report(entry: Entry, isBrief: boolean): Report[] {
  if (!isBrief || entry.facet !== "appeared" || entry.transient) return reportOne(asWhole(entry));
  const { role, name } = brief(dialogIn(entry.after) ?? entry.after);
  const isWordy = name.length > BRIEF_TEXT;
  const element = isWordy ? { role: role === "text" ? "pop-up" : role, name: "" } : { role, name };
  return [{ kind: "appeared", element, box: boxOf(entry.after.element) }];
}

/** A hidden input may change while its face does not. A person goes by the face. */

import { isOwn } from "../../shared/protocol";
import { faceOf, ownValue, statesOf } from "../controls";
import { LOOK } from "../seeing/look";
import type { Change } from "../seeing/mirror";
import { isOfHiddenInput, shownBy } from "../seeing/read";
import type { Sight } from "../seeing/sight";

const RING = ["outline", "boxShadow"].map((name) => LOOK.indexOf(name));
const STYLING = ["hover", "focus", "leaving"];

/** For each such input, its face and how the input was when the two last agreed. */
const behind = new Map<Element, { face: Element; sight: Sight }>();

function isOfInput({ facet, after }: Change): boolean {
  return (facet === "states" || facet === "value") && isOfHiddenInput(after);
}

export function followFaces(changes: Change[], target: Element | undefined): void {
  for (const { before, blame } of changes.filter(isOfInput)) {
    const input = shownBy(before.element) ?? before.element;
    if (!isOwn(blame) || !target || faceOf(target) !== faceOf(input) || behind.has(input)) continue;
    const face = input.matches("select") ? (input.parentElement ?? input) : faceOf(input);
    behind.set(input, { face, sight: before });
  }
  for (const [input, { face }] of behind) {
    const redraws = (change: Change) =>
      !isOfInput(change) &&
      !STYLING.includes(change.blame.origin) &&
      !(change.facet === "look" && change.entries.every((entry) => RING.includes(entry))) &&
      [change, ...change.trail].some(({ after }) => isPartOf(after.element, input, face));
    if (!input.isConnected || changes.some(redraws)) behind.delete(input);
  }
}

function isPartOf(element: Element, input: Element, face: Element): boolean {
  return (
    element === face || [...((input as HTMLInputElement).labels ?? [])].includes(element as never)
  );
}

export function shownStates(element: Element): string[] {
  return behind.get(element)?.sight.states.split(" ") ?? statesOf(element);
}

/** The value that its face still shows, if that is not its own. */
export function staleValue(element: Element): string | undefined {
  const shown = behind.get(element)?.sight.value;
  return shown === ownValue(element) ? undefined : shown;
}

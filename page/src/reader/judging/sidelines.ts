/** Changes that are not in the page's content: the focus, the address, the clipboard and more. */

import type { Blame, Gesture } from "../../shared/protocol";
import { isEditable, isPassword, isReadOnly } from "../controls";
import { describe, LONGEST_TEXT } from "../describe";
import { closest, collapse, focusedElement } from "../dom";
import { hooks } from "../hooks";
import { boxOf } from "../seeing/boxes";
import { mirror } from "../seeing/mirror";
import { places } from "../seeing/sight";
import type { Difference } from "./facts";
import type { Report } from "./report";

const MOST_HEARD = 10;

export interface Sideline {
  report: Report;
  difference: Omit<Difference, "entry">;
}

interface Move {
  blame: Blame;
  at: number;
}

/** The last two changes of address by each origin. */
let moves: Move[] = [];

function noteAddress(): void {
  const move = { blame: hooks.call("blame"), at: performance.now() };
  const former = moves.findLast(({ blame }) => blame.origin === move.blame.origin);
  const isKept = (each: Move) => each === former || each.blame.origin !== move.blame.origin;
  moves = [...moves.filter(isKept), move];
}

function selectedText(): string {
  const focused = focusedElement();
  return focused && isPassword(focused) ? "" : String(getSelection()).slice(0, LONGEST_TEXT);
}

/** Where the caret or the selection is, in terms that survive drawing the page anew. */
function caret(): string {
  const focused = focusedElement() as HTMLInputElement | null;
  if (typeof focused?.selectionStart === "number")
    return `${focused.selectionStart} ${focused.selectionEnd}`;
  const { focusNode, focusOffset } = getSelection() ?? {};
  return isEditable(focused)
    ? `${focusNode?.textContent} ${focusOffset} ${selectedText()}`
    : selectedText();
}

function byInput(report: Report, facet = "notice"): Sideline {
  return { report, difference: { facet, cause: "input" } };
}

export class Sidelines {
  expectsDownload = false;
  heldBack = false;
  /** Typed text is meant to change a value, and not just to move the caret. */
  isTyping = false;
  private readonly heard: Report[] = [];
  private invalid: HTMLInputElement[] = [];
  private focus = focusedElement();
  private caret = caret();
  private hasEdited = false;
  private readonly title = document.title;
  private readonly address = location.href;
  private readonly since = performance.now();

  constructor(
    private readonly gesture: Gesture,
    private readonly target: () => Element | undefined,
  ) {}

  static listen(listener: (event: Event) => void): void {
    for (const type of ["copy", "cut", "invalid", "input", "beforeprint"])
      addEventListener(type, listener, true);
    Reflect.get(window, "navigation")?.addEventListener("navigate", listener);
    Reflect.get(window, "navigation")?.addEventListener("currententrychange", noteAddress);
  }

  restart(): void {
    [this.focus, this.caret] = [focusedElement(), caret()];
  }

  add(report: Report): void {
    if (this.heard.length < MOST_HEARD) this.heard.push(report);
  }

  hear(event: Event): void {
    if (event.type === "invalid") this.invalid.push(event.target as HTMLInputElement);
    else if (event.type === "input") this.hasEdited = true;
    else if (event.type === "beforeprint") this.add({ kind: "dialog", text: "print" });
    else if (event.type === "navigate")
      this.expectsDownload ||= Reflect.get(event, "downloadRequest") !== null;
    else if (event.isTrusted) this.hearCopy(event);
  }

  private hearCopy(event: Event): void {
    const text = selectedText();
    // A handler that cancels the event supplies the clipboard's content itself.
    setTimeout(() => (text || event.defaultPrevented) && this.add({ kind: "clipboard", text }));
  }

  hasFocusMoved(): boolean {
    const focused = focusedElement();
    const isRedrawn = focused && this.focus && places.get(this.focus)?.element === focused;
    return focused !== this.focus && !isRedrawn;
  }

  all(): Sideline[] {
    const notices = [...this.heard, ...this.bubbles()].map((report) => byInput(report));
    const ofTab = window === top ? [...this.titles(), ...this.addresses()] : [];
    return [...notices, ...ofTab, ...this.focusAndCaret()];
  }

  /** The browser draws these outside the page. */
  private bubbles(): Report[] {
    const refused = this.invalid.find((field) => field === focusedElement());
    const title =
      this.gesture === "hover" && closest(this.target() ?? null, "[title]")?.getAttribute("title");
    const elements = [
      ...(refused ? [{ role: "alert", name: refused.validationMessage }] : []),
      ...(title ? [{ role: "tooltip", name: collapse(title) }] : []),
    ];
    return elements.map((element) => ({ kind: "appeared", element }));
  }

  private titles(): Sideline[] {
    const { blame, at = 0 } = mirror.retitled ?? {};
    if (!blame || at < this.since || document.title === this.title) return [];
    const report = { kind: "title", text: document.title, was: this.title };
    return [{ report, difference: { facet: "title", cause: blame.origin } }];
  }

  private addresses(): Sideline[] {
    const [was, text] = [this.address, location.href];
    if (text.replace(/#$/, "") === was.replace(/#$/, "") || text.endsWith("#")) return [];
    const isInPlace = text.split("#")[0] === was.split("#")[0];
    const traits = isInPlace && !document.querySelector(":target") ? ["names-nothing"] : [];
    const recent = moves.filter(({ at }) => at >= this.since);
    const unheard: Move = { blame: { origin: "input" }, at: this.since };
    return (recent.length ? recent : [unheard]).map(({ blame, at }) => {
      const like = moves.filter((each) => each.blame.origin === blame.origin);
      const isUsual = like.length > 1 && ["loop", "poll"].includes(blame.origin);
      const history = { isUsual, quietFor: performance.now() - at };
      // The browser follows a link only after its click has been dispatched.
      const cause = blame.origin === "unknown" ? "input" : blame.origin;
      return {
        report: { kind: "url", text, was },
        difference: { facet: "address", cause, period: blame.period, traits, history },
      };
    });
  }

  private focusAndCaret(): Sideline[] {
    const focused = focusedElement();
    const isInField = focused && isEditable(focused) && !isReadOnly(focused);
    if (!this.hasFocusMoved()) {
      const isMeant = this.gesture === "keys" || (this.gesture === "click" && isInField);
      const hasMoved = isMeant && !this.isTyping && !this.hasEdited && caret() !== this.caret;
      return hasMoved ? [byInput({ kind: "selection", text: selectedText() }, "selection")] : [];
    }
    const isPicker = focused?.matches(
      "input:is([type*=date],[type=time],[type=month],[type=week])",
    );
    const isByKey = this.gesture === "keys" && (focused || this.focus?.isConnected);
    if (this.gesture === "edit" || !(isByKey || isInField || isPicker)) return [];
    const place = focused
      ? { element: describe(focused), box: boxOf(focused) }
      : { text: "the page" };
    const { report, difference } = byInput({ kind: "focus", ...place }, "focus");
    return [{ report, difference: { ...difference, traits: focused ? ["control"] : [] } }];
  }
}

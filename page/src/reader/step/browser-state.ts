/** Tracks changes outside the page's content: the focus, the URL, the title and the clipboard. */

import type { Attribution, Gesture } from "../../shared/protocol";
import { isEditable, isPassword, isReadOnly } from "../controls";
import { describe, MAX_TEXT_LENGTH } from "../describe";
import { boxOf, closest, collapseWhitespace, focusedElement } from "../dom";
import { hooks } from "../hooks-client";
import { identities } from "../snapshot/node";
import { tracker } from "../snapshot/tracker";
import type { Difference } from "./facts";
import type { ChangeReport } from "./report";

const MAX_NOTICES = 10;

/** A difference that has no log entry, together with its line in the answer. */
export interface ReportedDifference {
  report: ChangeReport;
  difference: Omit<Difference, "entry">;
}

interface UrlChange {
  attribution: Attribution;
  at: number;
}

/** The last two URL changes for each kind of cause. */
let urlChanges: UrlChange[] = [];

function recordUrlChange(): void {
  const urlChange = { attribution: hooks.call("attribution"), at: performance.now() };
  const former = urlChanges.findLast(
    ({ attribution }) => attribution.origin === urlChange.attribution.origin,
  );
  const isKept = (each: UrlChange) =>
    each === former || each.attribution.origin !== urlChange.attribution.origin;
  urlChanges = [...urlChanges.filter(isKept), urlChange];
}

function selectedText(): string {
  const focused = focusedElement();
  return focused && isPassword(focused) ? "" : String(getSelection()).slice(0, MAX_TEXT_LENGTH);
}

/** Describes the caret or the selection in a form that survives a re-render. */
function caretPosition(): string {
  const focused = focusedElement() as HTMLInputElement | null;
  if (typeof focused?.selectionStart === "number")
    return `${focused.selectionStart} ${focused.selectionEnd}`;
  const { focusNode, focusOffset } = getSelection() ?? {};
  return isEditable(focused)
    ? `${focusNode?.textContent} ${focusOffset} ${selectedText()}`
    : selectedText();
}

function zoom(): string {
  return `zoom ${Math.round(100 * (visualViewport?.scale ?? 1))}%`;
}

function causedByInput(report: ChangeReport, facet = "notice"): ReportedDifference {
  return { report, difference: { facet, cause: "input" } };
}

/** Records the focus, caret, title and URL at a step's start, and reports how they changed. */
export class BrowserState {
  expectsDownload = false;
  /** A typed Enter or space was blocked, because it would have pressed a button. */
  heldBack = false;
  /** The step types text, so moving only the caret does not count as an effect. */
  isTyping = false;
  private readonly notices: ChangeReport[] = [];
  private invalidFields: HTMLInputElement[] = [];
  private initialFocus = focusedElement();
  private initialCaret = caretPosition();
  private hasEdited = false;
  private readonly initialTitle = document.title;
  private readonly initialZoom = zoom();
  private readonly initialUrl = location.href;
  private readonly startedAt = performance.now();

  constructor(
    private readonly gesture: Gesture,
    private readonly target: () => Element | undefined,
  ) {}

  static listen(listener: (event: Event) => void): void {
    for (const type of ["copy", "cut", "invalid", "input", "beforeprint"])
      addEventListener(type, listener, true);
    Reflect.get(window, "navigation")?.addEventListener("navigate", listener);
    Reflect.get(window, "navigation")?.addEventListener("currententrychange", recordUrlChange);
  }

  resetFocusBaseline(): void {
    this.initialFocus = focusedElement();
    this.initialCaret = caretPosition();
  }

  addNotice(report: ChangeReport): void {
    if (this.notices.length < MAX_NOTICES) this.notices.push(report);
  }

  handleEvent(event: Event): void {
    if (event.type === "invalid") this.invalidFields.push(event.target as HTMLInputElement);
    else if (event.type === "input") this.hasEdited = true;
    else if (event.type === "beforeprint" && event.isTrusted)
      this.addNotice({ kind: "dialog", text: "print" });
    else if (event.type === "navigate")
      this.expectsDownload ||= Reflect.get(event, "downloadRequest") !== null;
    else if (event.isTrusted) this.handleCopy(event);
  }

  private handleCopy(event: Event): void {
    const text = selectedText();
    // A handler that cancels the event supplies the clipboard's content itself.
    setTimeout(() => {
      if (text || event.defaultPrevented) this.addNotice({ kind: "clipboard", text });
    });
  }

  hasFocusMoved(): boolean {
    const focused = focusedElement();
    const isRedrawn =
      focused && this.initialFocus && identities.get(this.initialFocus)?.element === focused;
    return focused !== this.initialFocus && !isRedrawn;
  }

  changes(): ReportedDifference[] {
    const notices = [...this.notices, ...this.nativeBubbles(), ...this.zoomChanges()].map(
      (report) => causedByInput(report),
    );
    const tabChanges = window === top ? [...this.titleChanges(), ...this.addressChanges()] : [];
    return [...notices, ...tabChanges, ...this.focusAndCaretChanges()];
  }

  /** Reports validation messages and title tooltips, which the browser draws outside the page. */
  private nativeBubbles(): ChangeReport[] {
    const refused = this.invalidFields.find((field) => field === focusedElement());
    const title =
      this.gesture === "hover" && closest(this.target() ?? null, "[title]")?.getAttribute("title");
    const elements = [
      ...(refused ? [{ role: "alert", name: refused.validationMessage }] : []),
      ...(title ? [{ role: "tooltip", name: collapseWhitespace(title) }] : []),
    ];
    return elements.map((element) => ({ kind: "appeared", element }));
  }

  private zoomChanges(): ChangeReport[] {
    const hasZoomed = this.gesture === "scroll" && zoom() !== this.initialZoom;
    return hasZoomed ? [{ kind: "scroll", text: zoom(), was: this.initialZoom }] : [];
  }

  private titleChanges(): ReportedDifference[] {
    const { attribution, at = 0 } = tracker.titleChange ?? {};
    if (!attribution || at < this.startedAt || document.title === this.initialTitle) return [];
    const report = { kind: "title", text: document.title, was: this.initialTitle };
    return [{ report, difference: { facet: "title", cause: attribution.origin } }];
  }

  private addressChanges(): ReportedDifference[] {
    const was = this.initialUrl;
    const text = location.href;
    if (text.replace(/#$/, "") === was.replace(/#$/, "") || text.endsWith("#")) return [];
    const isFragmentOnly = text.split("#")[0] === was.split("#")[0];
    const traits = isFragmentOnly && !document.querySelector(":target") ? ["names-nothing"] : [];
    const recent = urlChanges.filter(({ at }) => at >= this.startedAt);
    const unobserved: UrlChange = { attribution: { origin: "input" }, at: this.startedAt };
    return (recent.length ? recent : [unobserved]).map(({ attribution, at }) => {
      const sameCause = urlChanges.filter((each) => each.attribution.origin === attribution.origin);
      const isUsual = sameCause.length > 1 && ["loop", "poll"].includes(attribution.origin);
      const history = { isUsual, quietFor: performance.now() - at };
      // The browser follows a link only after its click has been dispatched.
      const cause = attribution.origin === "unknown" ? "input" : attribution.origin;
      return {
        report: { kind: "url", text, was },
        difference: { facet: "address", cause, period: attribution.period, traits, history },
      };
    });
  }

  private focusAndCaretChanges(): ReportedDifference[] {
    const focused = focusedElement();
    const isInField = focused && isEditable(focused) && !isReadOnly(focused);
    if (!this.hasFocusMoved()) {
      const mayMoveCaret = this.gesture === "keys" || (this.gesture === "click" && isInField);
      const hasMoved =
        mayMoveCaret && !this.isTyping && !this.hasEdited && caretPosition() !== this.initialCaret;
      return hasMoved
        ? [causedByInput({ kind: "selection", text: selectedText() }, "selection")]
        : [];
    }
    const isPicker = focused?.matches(
      "input:is([type*=date],[type=time],[type=month],[type=week])",
    );
    const isByKey = this.gesture === "keys" && (focused || this.initialFocus?.isConnected);
    if (this.gesture === "edit" || !(isByKey || isInField || isPicker)) return [];
    const destination = focused
      ? { element: describe(focused), box: boxOf(focused) }
      : { text: "the page" };
    const { report, difference } = causedByInput({ kind: "focus", ...destination }, "focus");
    return [{ report, difference: { ...difference, traits: focused ? ["control"] : [] } }];
  }
}

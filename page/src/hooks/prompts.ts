/**
 * Turns the browser's own prompts into dialogs that skfiy can answer. The DevTools protocol reports
 * none of them, so a call that would raise one waits here until Python has set its permission.
 */

import type { Link } from "../shared/link";
import type { PromptKind, ToReader } from "../shared/protocol";
import { attributeCause, type Cause, currentCause, newCause, runWithCause, step } from "./cause";
import { settings } from "./settings";
import { trackPromise } from "./work";
import { listen, prototypeOf, wrap } from "./wrap";

type Callback = (value: unknown) => void;
type Names = (options: Record<string, unknown> | undefined) => string[];

const MAX_WAITING_CALLS = 100;
const REQUEST = { description: "a browser request", signature: "permission", maxRepeats: 3 };
const mediaNames: Names = (wanted) => [
  ...(wanted?.video ? ["camera"] : []),
  ...(wanted?.audio ? ["microphone"] : []),
];
/** The methods that return a promise, each with the permissions that it needs. */
const PERMISSION_APIS: [owner: object | undefined, method: string, names: Names][] = [
  [Reflect.get(globalThis, "Notification"), "requestPermission", () => ["notifications"]],
  [prototypeOf("PushManager"), "subscribe", () => ["notifications"]],
  [prototypeOf("MediaDevices"), "getUserMedia", mediaNames],
  [prototypeOf("Clipboard"), "read", () => ["clipboard-read"]],
  [prototypeOf("Clipboard"), "readText", () => ["clipboard-read"]],
  [prototypeOf("Navigator"), "requestMIDIAccess", () => ["midi"]],
  [Reflect.get(globalThis, "IdleDetector"), "requestPermission", () => ["idle-detection"]],
  [globalThis, "queryLocalFonts", () => ["local-fonts"]],
  [globalThis, "getScreenDetails", () => ["window-management"]],
];
/** The methods that open a chooser, each with its error when that is cancelled, if it has one. */
const CHOOSER_APIS = [
  ["MediaDevices", "getDisplayMedia", "screen", "NotAllowedError"],
  ["Bluetooth", "requestDevice", "Bluetooth device", "NotFoundError"],
  ["USB", "requestDevice", "USB device", "NotFoundError"],
  ["Serial", "requestPort", "serial port", "NotFoundError"],
  ["HID", "requestDevice", "HID device", ""],
] as const;

const permissions = globalThis.navigator?.permissions;
const query = permissions?.query.bind(permissions);
const dispatch = globalThis.dispatchEvent?.bind(globalThis);
/** The calls that wait for each open prompt, by its key. */
const waiting = new Map<string, (() => void)[]>();
let link: Link<ToReader> | undefined;

export function reportPromptsTo(reader: Link<ToReader>): void {
  link = reader;
}

/** Lets the calls that waited for a prompt continue, as work of the step that answered it. */
export function closePrompt(key: string): void {
  const calls = waiting.get(key) ?? [];
  waiting.delete(key);
  for (const resume of calls) runWithCause(newCause("input"), resume);
}

function openPrompt(kind: PromptKind, names: string[], cause: Cause, resume: () => void): void {
  const key = [kind, ...names].join();
  waiting.set(key, [...(waiting.get(key) ?? []).slice(-MAX_WAITING_CALLS), resume]);
  link?.call("prompted", key, kind, names, attributeCause(cause).origin);
}

async function undecidedAmong(names: string[]): Promise<string[]> {
  const stateOf = (name: string) =>
    query({ name: name as PermissionName }).then(
      ({ state }) => state,
      () => "unknown",
    );
  const states = await Promise.all(names.map(stateOf));
  return names.filter((_, index) => states[index] === "prompt");
}

/** Calls `start` once its permissions are decided. A step waits for all but the prompt itself. */
function whenDecided(names: string[], start: () => unknown): Promise<unknown> {
  const cause = currentCause() ?? newCause("unknown");
  const asking = trackPromise(REQUEST, () => undecidedAmong(names)) as Promise<string[]>;
  if (!settings.holdsPrompts) {
    void asking.then((open) => open.length && openPrompt("permission", open, cause, () => {}));
    return start() as Promise<unknown>;
  }
  return new Promise((resolve, reject) => {
    const resume = () => {
      try {
        (trackPromise(REQUEST, start) as Promise<unknown>).then(resolve, reject);
      } catch (error) {
        reject(error);
      }
    };
    void asking.then((open) =>
      open.length ? openPrompt("permission", open, cause, resume) : runWithCause(cause, resume),
    );
  });
}

/** Does the same for a method that takes two callbacks, from the index `first` of its arguments. */
function withCallbacks(names: string[], args: unknown[], first: number, call: () => void): void {
  void whenDecided(
    names,
    () =>
      new Promise<void>((done) => {
        let cause: Cause | undefined = currentCause();
        for (const index of [first, first + 1]) {
          const callback = args[index] as Callback | undefined;
          args[index] = (value: unknown) => {
            const ownCause = cause;
            cause = undefined; // A watch's later positions are no work of the step.
            done();
            if (ownCause) runWithCause(ownCause, () => callback?.(value));
            else callback?.(value);
          };
        }
        call();
      }),
  );
}

function hookGeolocation(): void {
  const owner = prototypeOf("Geolocation") as Geolocation | undefined;
  const clearWatch = owner?.clearWatch;
  /** The browser's id of each watch that has begun, by the id that the page was given at once. */
  const watches = new Map<number, number | undefined>();
  let watchCount = 0;
  wrap(owner, "getCurrentPosition", (proceed, args) =>
    typeof args[0] === "function" ? withCallbacks(["geolocation"], args, 0, proceed) : proceed(),
  );
  if (!settings.holdsPrompts) return;
  wrap(owner, "watchPosition", (proceed, args) => {
    if (typeof args[0] !== "function") return proceed();
    const id = ++watchCount;
    watches.set(id, undefined);
    for (const index of [0, 1]) {
      const callback = args[index] as Callback | undefined;
      args[index] = (value: unknown) => watches.has(id) && callback?.(value);
    }
    withCallbacks(["geolocation"], args, 0, () => {
      if (watches.has(id)) watches.set(id, proceed() as number);
      else (args[1] as Callback)(undefined); // This only ends the work of a cleared watch.
    });
    return id;
  });
  wrap<Geolocation>(owner, "clearWatch", (_, [id], self) => {
    const begun = watches.get(Number(id));
    watches.delete(Number(id));
    if (begun !== undefined) clearWatch?.call(self, begun);
  });
}

function hookChoosers(): void {
  for (const [owner, method, name, error] of CHOOSER_APIS) {
    wrap(prototypeOf(owner), method, (proceed) => {
      if (!navigator.userActivation.isActive) return proceed(); // The browser refuses it.
      return new Promise((resolve, reject) =>
        openPrompt("chooser", [name], currentCause() ?? newCause("unknown"), () =>
          error ? reject(new DOMException("The chooser was cancelled.", error)) : resolve([]),
        ),
      );
    });
  }
}

/** A script cannot be paused as the browser's own dialog would, so the page is told at once. */
function hookPrinting(): void {
  const events = ["beforeprint", "afterprint"];
  wrap(globalThis, "print", () => {
    openPrompt("print", [], currentCause() ?? newCause("unknown"), () => {});
    for (const type of events) dispatch(new Event(type));
  });
  const keepFromRepeating = (event: Event) => {
    if (event.isTrusted && waiting.has("print")) event.stopImmediatePropagation();
  };
  for (const type of events) listen(window, type, keepFromRepeating, { capture: true });
}

/** An editor that `fill` pastes into may also read the clipboard, and then gets the same text. */
function hookFilledPaste(): void {
  let pasted: { serial: number; text: string } | undefined;
  const notePaste = (event: Event) => {
    const text = (event as ClipboardEvent).clipboardData?.getData("text/plain") ?? "";
    if (!event.isTrusted && step.gesture === "edit") pasted = { serial: step.serial, text };
  };
  listen(window, "paste", notePaste, { capture: true });
  const answer = (method: string, contents: (text: string) => unknown) =>
    wrap(prototypeOf("Clipboard"), method, (proceed) =>
      step.isArmed && pasted?.serial === step.serial
        ? Promise.resolve(contents(pasted.text))
        : proceed(),
    );
  answer("readText", (text) => text);
  answer("read", (text) => [
    new ClipboardItem({ "text/plain": new Blob([text], { type: "text/plain" }) }),
  ]);
}

export function hookPrompts(): void {
  if (!query) return;
  for (const [owner, method, namesOf] of PERMISSION_APIS) {
    wrap(owner, method, (proceed, [options]) =>
      whenDecided(namesOf(options as Record<string, unknown> | undefined), proceed),
    );
  }
  hookFilledPaste();
  hookGeolocation();
  if (!settings.holdsPrompts) return;
  hookChoosers();
  hookPrinting();
}

/**
 * Stops outgoing data that the browser cannot intercept, such as socket messages, during a sweep.
 */

import { listen, prototypeOf, wrap } from "./wrap";

const WITHHELD_BINDING = "skfiyWithheld";
/** Matches the heartbeats of plain WebSocket clients, Engine.IO, STOMP and SignalR. */
const HEARTBEAT = /^(ping|pong|[235](probe)?|\n|\{"type":6\}.)$/is;
const KEEP_ALIVE_TYPES = ["ping", "pong", "heartbeat", "keepalive", "connection_init"];

let isWithholding = false;
let isAllIntercepted = true;
let isStepRunning: () => boolean;

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Whether a message is only a keep-alive or a read-only GraphQL query. */
function isHarmless(data: unknown): boolean {
  if (typeof data !== "string") return false;
  if (HEARTBEAT.test(data)) return true;
  const message = tryParseJson(data);
  if (Array.isArray(message)) return message[2] === "phoenix" && message[3] === "heartbeat";
  const { type, event, payload } = Object(message);
  const query = ["subscribe", "start"].includes(type) && payload?.query;
  if (typeof query === "string") return query.includes("{") && !/\bmutation\b/.test(query);
  return KEEP_ALIVE_TYPES.includes(type ?? event);
}

function reportWithheld(method: string, url: string): void {
  Reflect.get(
    globalThis,
    WITHHELD_BINDING,
  )?.(JSON.stringify({ method, url, isOwn: isStepRunning() }));
}

/** Reports a message to `url` if it must not be sent, and returns true in that case. */
export function withholdMessage(url: string, data: unknown): boolean {
  if (!isWithholding || isHarmless(data)) return false;
  reportWithheld("MESSAGE", url);
  return true;
}

/** Withholds messages to shared and service workers, whose requests an extension cannot see. */
export function withholdWorkerMessage(data: unknown): boolean {
  return !isAllIntercepted && withholdMessage("a worker", data);
}

/** Withholds a POST into a new tab, whose first request an extension cannot see. */
function withholdForm(form: HTMLFormElement, submitter?: HTMLElement | null): boolean {
  if (!isWithholding || isAllIntercepted) return false;
  const read = (name: string) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
  const target = read("target") ?? document.querySelector("base")?.target;
  if (read("method")?.toLowerCase() !== "post" || !target || target === "_self") return false;
  reportWithheld("POST", new URL(read("action") ?? "", document.baseURI).href);
  return true;
}

/**
 * Installs the switch that Python turns on. `isStepCode` says whether the step's code is running.
 */
export function hookWithholding(isStepCode: () => boolean): void {
  isStepRunning = isStepCode;
  const value = (isOn: boolean, interceptsAll: boolean) => {
    if (isOn && !interceptsAll && isAllIntercepted) hookForms();
    isWithholding = isOn;
    isAllIntercepted = interceptsAll;
  };
  Object.defineProperty(globalThis, Symbol.for("skfiy.withhold"), { value, configurable: true });
  wrap<RTCDataChannel>(prototypeOf("RTCDataChannel"), "send", (proceed, [data]) =>
    withholdMessage("a peer", data) ? undefined : proceed(),
  );
}

function hookForms(): void {
  if (typeof window !== "object") return;
  const onSubmit = (event: Event) => {
    const { target, submitter } = event as SubmitEvent;
    if (withholdForm(target as HTMLFormElement, submitter)) event.preventDefault();
  };
  listen(window, "submit", onSubmit, { capture: true });
  wrap<HTMLFormElement>(prototypeOf("HTMLFormElement"), "submit", (proceed, _, form) =>
    withholdForm(form) ? undefined : proceed(),
  );
}

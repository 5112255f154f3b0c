/** In a sweep, keeps in the page what the browser cannot intercept: messages on sockets. */

import { listen, prototypeOf, wrap } from "./wrap";

const WITHHELD_BINDING = "skfiyWithheld";
/** Those of plain clients, Engine.IO, STOMP and SignalR. */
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

/** Whether a message only keeps its line open, or asks a GraphQL server for data. */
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

/** Says whether the message must stay in the page. `url` names where it would go. */
export function withholdMessage(url: string, data: unknown): boolean {
  if (!isWithholding || isHarmless(data)) return false;
  reportWithheld("MESSAGE", url);
  return true;
}

/** Chrome shows an extension no request of a shared or service worker, so none is asked. */
export function withholdWorkerMessage(data: unknown): boolean {
  return !isAllIntercepted && withholdMessage("a worker", data);
}

/** Nor does it show the first request of a new tab. */
function withholdForm(form: HTMLFormElement, submitter?: HTMLElement | null): boolean {
  if (!isWithholding || isAllIntercepted) return false;
  const read = (name: string) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name);
  const target = read("target") ?? document.querySelector("base")?.target;
  if (read("method")?.toLowerCase() !== "post" || !target || target === "_self") return false;
  reportWithheld("POST", new URL(read("action") ?? "", document.baseURI).href);
  return true;
}

/** `isStepsCode` says whether the code that is running is the step's own. */
export function hookWithholding(isStepCode: () => boolean): void {
  isStepRunning = isStepCode;
  const value = (isOn: boolean, interceptsAll: boolean) => {
    if (isOn && !interceptsAll && isAllIntercepted) hookForms();
    [isWithholding, isAllIntercepted] = [isOn, interceptsAll];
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

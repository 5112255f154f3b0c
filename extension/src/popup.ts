/**
 * The popup, which shows the connection's status and is the only place that asks for site access.
 */

import { errorMessage, HEALTH_MESSAGE, type Health, type PageControl } from "./messages";
import { permissionFor } from "./sites";

const STATE_LABELS: Record<PageControl["state"], string> = {
  ready: "Ready",
  blocked_by_host_policy: "Blocked by policy",
  blocked_by_chrome_host_permission: "No site access",
  unavailable: "Unavailable",
  not_probed: "Not probed",
};
const BRIDGE_LABELS = {
  connected: "Connected",
  connecting: "Connecting",
  disconnected: "Not connected",
};

function byId(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

function createElement(tag: string, ...content: (string | Node)[]): HTMLElement {
  const element = document.createElement(tag);
  element.append(...content);
  return element;
}

function showBadge(id: string, text: string, isGood: boolean): void {
  Object.assign(byId(id), { textContent: text, className: `badge ${isGood ? "good" : "bad"}` });
}

function showDefinitions(id: string, facts: Record<string, string | null>): void {
  const rows = Object.entries(facts).map(([name, text]) => [
    createElement("dt", name),
    createElement("dd", text ?? "none"),
  ]);
  byId(id).replaceChildren(...rows.flat());
}

function createGrantItem(origin: string): HTMLElement {
  const button = createElement("button", "Grant site access");
  button.ariaDescription = origin;
  button.addEventListener("click", () => {
    chrome.permissions.request(permissionFor(origin)).then(refresh, showError);
  });
  return createElement("li", createElement("span", origin), button);
}

function showTab(control: PageControl): void {
  const { activeTab: tab, pageSafety: safety } = control;
  showBadge("control", STATE_LABELS[control.state], control.state === "ready");
  byId("origin").textContent = tab?.origin ?? "";
  byId("reason").textContent = `${control.reason} ${control.fix}`;
  const abilities = Object.entries(control.capabilities).map(([name, can]) =>
    Object.assign(createElement("li", `${can ? "✓" : "–"} ${name}`), {
      className: can ? "good" : "",
    }),
  );
  byId("abilities").replaceChildren(...(control.scriptLoaded ? abilities : []));
  showDefinitions("page", {
    "Tab id": tab && String(tab.id),
    "Host policy": control.hostPolicy === "deny" ? "block" : control.hostPolicy,
    Script: control.scriptLoaded ? "loaded" : "not loaded",
    "Page safety": safety.reasons.length
      ? `pauses for a ${safety.reasons.join(" and a ")}`
      : safety.state.replace("_", " "),
  });
}

function showHealth({ bridge, launchOrigin, extension, pageControl, wanted }: Health): void {
  const { state, allow, ask, block } = extension.policy;
  byId("version").textContent = extension.version;
  showBadge("bridge", BRIDGE_LABELS[bridge], bridge === "connected");
  showTab(pageControl);
  const isMissing = pageControl.state === "blocked_by_chrome_host_permission";
  const here = isMissing && pageControl.activeTab ? [pageControl.activeTab.origin] : [];
  const origins = [...new Set([...here, ...wanted])];
  byId("grants").replaceChildren(...origins.map(createGrantItem));
  byId("wanted").hidden = !origins.length;
  showDefinitions("facts", {
    Policy: `${state}: ${allow} allow, ${ask} ask, ${block} block`,
    Capabilities: extension.capabilities.join(", "),
    "Launch origin": launchOrigin,
    "Last message": extension.lastMessageType,
    "Last host error": extension.lastHostError,
  });
}

function showError(error: unknown): void {
  byId("reason").textContent = errorMessage(error);
}

function refresh(): void {
  chrome.runtime.sendMessage({ type: HEALTH_MESSAGE }).then(showHealth).catch(showError);
}

refresh();

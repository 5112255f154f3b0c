/**
 * Checks whether a run could act in the active tab, without asking for access or changing a page.
 */

import { host, postToHost, requestDecision } from "./host";
import { errorMessage, type Health, type PageControl, type ProbeResult } from "./messages";
import { isGranted, originOf, wantedOrigins } from "./sites";
import { tabForHealthCheck } from "./tabs";

const CAPABILITIES = ["observe", "act", "screenshots", "downloads", "tabs", "health", "reload"];
const PROBE_TIMEOUT_MS = 2000;

let lastStartedCheck = 0;
let lastReportedCheck = 0;

/** Runs a health check. The native host gets the result first, so its heartbeat is never older. */
export async function checkHealth(): Promise<Health> {
  const number = ++lastStartedCheck;
  const pageControl = await checkPageControl(await tabForHealthCheck());
  const fileAccess = await chrome.extension.isAllowedFileSchemeAccess();
  const extension = {
    version: chrome.runtime.getManifest().version,
    capabilities: fileAccess ? [...CAPABILITIES, "uploads"] : CAPABILITIES,
    fileAccess,
    policy: host.policy,
    lastMessageType: host.lastMessageType,
    lastHostError: host.lastError,
  };
  // A slow check of an earlier tab must not replace the result for a later one.
  if (number > lastReportedCheck) postToHost({ type: "skfiy.report", extension, pageControl });
  lastReportedCheck = Math.max(lastReportedCheck, number);
  const { state: bridge, launchOrigin } = host;
  return { bridge, launchOrigin, extension, pageControl, wanted: await wantedOrigins() };
}

async function checkPageControl(tab: chrome.tabs.Tab | undefined): Promise<PageControl> {
  const id = tab?.id;
  const origin = originOf(tab?.url);
  const decision = await requestDecision(origin);
  const found: PageControl = {
    state: "not_probed",
    blocker: null,
    reason: "",
    fix: "",
    activeTab: id === undefined ? null : { id, origin },
    hostPolicy: origin ? decision : null,
    siteAccess: Boolean(origin) && (await isGranted(origin)),
    scriptLoaded: false,
    capabilities: { screenshot: false, click: false, fill: false, submit: false, scroll: false },
    pageSafety: { state: "not_probed", reasons: [] },
    probedAt: new Date().toISOString(),
  };
  if (id === undefined || !origin) {
    const reason = "No web page is in front.";
    return { ...found, state: "unavailable", blocker: "no_web_page", reason, fix: "Open one." };
  }
  if (!decision) {
    const reason = "The native host has not given the policy.";
    return { ...found, reason, fix: "Run: skfiy chrome status" };
  }
  const byPolicy = {
    state: "blocked_by_host_policy",
    blocker: decision === "deny" ? "host_policy_blocks" : "host_policy_asks",
    reason: `The host policy ${decision === "deny" ? "blocks" : "asks before a run acts on"} this site.`,
    fix: `To allow it: skfiy chrome policy set allow --host ${new URL(origin).hostname}`,
  } as const;
  if (decision === "deny") return { ...found, ...byPolicy };
  if (!found.siteAccess) {
    return {
      ...found,
      state: "blocked_by_chrome_host_permission",
      blocker: "chrome_host_permission_missing",
      reason: "Chrome has not given skfiy access to this site.",
      fix: 'Press "Grant site access" in the extension\'s popup.',
    };
  }
  try {
    const probed = { ...found, ...(await probeTab(id)) };
    if (decision === "ask") return { ...probed, ...byPolicy };
    return { ...probed, state: "ready", reason: "A run can act here." };
  } catch (error) {
    // Chrome's message may contain the full URL, of which only the origin may be reported.
    const reason = `The page could not be read: ${errorMessage(error).replace(/\w+:\/\/\S+/g, origin)}`;
    return { ...found, state: "unavailable", blocker: "no_script", reason, fix: "Reload the tab." };
  }
}

async function probeTab(tabId: number): Promise<Partial<PageControl>> {
  const where = { target: { tabId, allFrames: true }, injectImmediately: true };
  const func = () => (globalThis as { skfiyProbe?: () => ProbeResult }).skfiyProbe?.();
  const frames = await Promise.race([
    chrome.scripting
      .executeScript({ ...where, files: ["probe.js"] })
      .then(() => chrome.scripting.executeScript({ ...where, func })),
    new Promise<never>((_, reject) => setTimeout(reject, PROBE_TIMEOUT_MS, "it does not answer.")),
  ]);
  const probes = frames.flatMap((frame) => frame.result ?? []);
  if (!probes.length) throw new Error("it was replaced meanwhile.");
  const can = (what: keyof ProbeResult) => probes.some((each) => each[what]);
  const reasons = [...new Set(probes.flatMap((each) => each.hazards))].sort();
  return {
    scriptLoaded: true,
    capabilities: {
      screenshot: true,
      click: can("click"),
      fill: can("fill"),
      submit: can("submit"),
      scroll: can("scroll"),
    },
    pageSafety: { state: reasons.length ? "sensitive" : "clear", reasons },
  };
}

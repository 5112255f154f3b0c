/**
 * Blocks a run's requests to forbidden hosts with Chrome's declarativeNetRequest rules. Unlike the
 * debugger, these also cover WebSockets, service workers and the first request of a new tab.
 */

import { originOf } from "./sites";

type Condition = chrome.declarativeNetRequest.RuleCondition;

/** A rule that Python sends. If several match a request, the last one wins. */
export interface RequestRule {
  action: "allow" | "block";
  condition: Condition;
}

/** The request rules of one run, and the tabs and hosts that they apply to. */
export class RequestBlocker {
  private rules: RequestRule[] = [];
  private isDisposed = false;
  /** The run's tabs, and all the tabs that they have opened. */
  readonly tabs = new Set<number>();
  /** The hosts whose pages those tabs have shown. */
  readonly hosts = new Set<string>();

  async setRules(rules: RequestRule[], url = ""): Promise<void> {
    if (rules.length && !activeBlockers.size) {
      for (const { id = NO_TAB } of await chrome.tabs.query({})) knownTabs.add(id);
    }
    if (this.isDisposed) return;
    this.rules = rules;
    this.addHost(url);
    if (rules.length) activeBlockers.add(this);
    else if (!activeBlockers.delete(this)) return;
    await applyRules();
  }

  async addTab(tabId: number): Promise<void> {
    if (this.isDisposed) return;
    blockers.add(this);
    this.tabs.add(tabId);
    knownTabs.add(tabId);
    if (activeBlockers.size) await applyRules();
  }

  async dispose(): Promise<void> {
    this.isDisposed = true;
    blockers.delete(this);
    if (activeBlockers.delete(this)) await applyRules();
  }

  /** Records the host of a URL, and returns whether it is new. */
  addHost(url: string): boolean {
    const { size } = this.hosts;
    if (originOf(url)) this.hosts.add(new URL(url).hostname);
    return this.hosts.size > size;
  }

  /**
   * Limits the rules to the run's tabs, and to its sites' requests from an unknown tab or no tab.
   */
  scopedRules(): RequestRule[] {
    const scopes: Condition[] = [];
    if (this.hosts.size) {
      scopes.push({
        initiatorDomains: [...this.hosts],
        excludedTabIds: [...knownTabs, UNUSED_TAB_ID],
      });
    }
    if (this.tabs.size) scopes.push({ tabIds: [...this.tabs] });
    const resourceTypes = Object.values(chrome.declarativeNetRequest.ResourceType);
    return scopes.flatMap((scope) =>
      this.rules.map(({ action, condition }) => ({
        action,
        condition: { ...condition, ...scope, resourceTypes },
      })),
    );
  }
}

const NO_TAB = chrome.tabs.TAB_ID_NONE;
/** Pads `excludedTabIds`, because Chrome rejects an empty list. */
const UNUSED_TAB_ID = 0;

const blockers = new Set<RequestBlocker>();
const activeBlockers = new Set<RequestBlocker>();
/** The tabs that are known to belong either to a run or to the user. */
const knownTabs = new Set<number>();
let lastUpdate: Promise<void> = Promise.resolve();

const blockerOf = (tabId: number) => [...blockers].find((each) => each.tabs.has(tabId));

/** Installs the current rules of all runs. Updates are applied one at a time. */
export function applyRules(): Promise<void> {
  lastUpdate = lastUpdate.then(replaceRules, replaceRules);
  return lastUpdate;
}

async function replaceRules(): Promise<void> {
  const old = await chrome.declarativeNetRequest.getSessionRules();
  const rules = [...activeBlockers].flatMap((each) => each.scopedRules());
  await chrome.declarativeNetRequest.updateSessionRules({
    removeRuleIds: old.map(({ id }) => id),
    addRules: rules.map(({ action, condition }, index) => ({
      id: index + 1,
      priority: index + 1,
      action: { type: action },
      condition,
    })),
  });
}

/** Exempts a tab from the rules, and returns whether it was unknown until now. */
function markAsUserTab(tabId: number): boolean {
  if (!activeBlockers.size || tabId === NO_TAB || knownTabs.has(tabId)) return false;
  knownTabs.add(tabId);
  void applyRules();
  return true;
}

/** Tracks who owns each tab. A run's new tab is announced before its first page loads or fails. */
export function watchTabs(): void {
  const { webNavigation } = chrome;
  webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) =>
    blockerOf(sourceTabId)?.addTab(tabId),
  );
  webNavigation.onCommitted.addListener(({ tabId, url }) => {
    const owner = blockerOf(tabId);
    if (!owner) markAsUserTab(tabId);
    else if (owner.addHost(url) && activeBlockers.has(owner)) void applyRules();
  });
  webNavigation.onErrorOccurred.addListener(async ({ tabId, frameId, error }) => {
    if (frameId || !error.includes("BLOCKED_BY_CLIENT") || !markAsUserTab(tabId)) return;
    // The blocked request was never sent, so reloading sends nothing twice.
    await lastUpdate;
    await chrome.tabs.reload(tabId);
  });
  chrome.tabs.onRemoved.addListener((tabId) => {
    knownTabs.delete(tabId);
    blockerOf(tabId)?.tabs.delete(tabId);
  });
}

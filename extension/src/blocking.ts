/**
 * Keeps a run's pages from hosts that it may not reach, by Chrome's own request rules. Unlike the
 * debugger, those also see WebSockets, service workers and the first request of a new tab.
 */

import { originOf } from "./sites";

type Condition = chrome.declarativeNetRequest.RuleCondition;

/** Of those that match, the last decides. Python's side is `chrome/blocking.py`. */
export interface RequestRule {
  action: "allow" | "block";
  condition: Condition;
}

export class RequestBlocker {
  private rules: RequestRule[] = [];
  private isDisposed = false;
  /** The run's tabs, and all that those have opened. */
  readonly tabs = new Set<number>();
  /** The hosts whose pages they have shown. */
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

  /** Says whether it is a new one. */
  addHost(url: string): boolean {
    const { size } = this.hosts;
    if (originOf(url)) this.hosts.add(new URL(url).hostname);
    return this.hosts.size > size;
  }

  /** What has no tab, or one too new to be known, counts as the run's if its site asked for it. */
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
/** Chrome refuses an empty list. */
const UNUSED_TAB_ID = 0;

const blockers = new Set<RequestBlocker>();
const activeBlockers = new Set<RequestBlocker>();
/** The tabs of which it is known whose they are. */
const knownTabs = new Set<number>();
let lastUpdate: Promise<void> = Promise.resolve();

const blockerOf = (tabId: number) => [...blockers].find((each) => each.tabs.has(tabId));

/** One change at a time, each with all rules as they are by then. */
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

/** Says whether it was not known to be the person's before. */
function markAsUserTab(tabId: number): boolean {
  if (!activeBlockers.size || tabId === NO_TAB || knownTabs.has(tabId)) return false;
  knownTabs.add(tabId);
  void applyRules();
  return true;
}

/** A run's new tab is announced before its first page arrives or fails. Any other is the person's. */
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
    // The request never left, so this sends nothing twice.
    await lastUpdate;
    await chrome.tabs.reload(tabId);
  });
  chrome.tabs.onRemoved.addListener((tabId) => {
    knownTabs.delete(tabId);
    blockerOf(tabId)?.tabs.delete(tabId);
  });
}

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

export class Blocking {
  private rules: RequestRule[] = [];
  private isLifted = false;
  /** The run's tabs, and all that those have opened. */
  readonly tabs = new Set<number>();
  /** The hosts whose pages they have shown. */
  readonly hosts = new Set<string>();

  async set(rules: RequestRule[], url = ""): Promise<void> {
    if (rules.length && !active.size) {
      for (const { id = NO_TAB } of await chrome.tabs.query({})) known.add(id);
    }
    if (this.isLifted) return;
    this.rules = rules;
    this.noteHost(url);
    if (rules.length) active.add(this);
    else if (!active.delete(this)) return;
    await apply();
  }

  async addTab(tabId: number): Promise<void> {
    if (this.isLifted) return;
    all.add(this);
    this.tabs.add(tabId);
    known.add(tabId);
    if (active.size) await apply();
  }

  async lift(): Promise<void> {
    this.isLifted = true;
    all.delete(this);
    if (active.delete(this)) await apply();
  }

  /** Says whether it is a new one. */
  noteHost(url: string): boolean {
    const { size } = this.hosts;
    if (originOf(url)) this.hosts.add(new URL(url).hostname);
    return this.hosts.size > size;
  }

  /** What has no tab, or one too new to be known, counts as the run's if its site asked for it. */
  scoped(): RequestRule[] {
    const scopes: Condition[] = [];
    if (this.hosts.size) {
      scopes.push({ initiatorDomains: [...this.hosts], excludedTabIds: [...known, NEVER_A_TAB] });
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
const NEVER_A_TAB = 0;

const all = new Set<Blocking>();
const active = new Set<Blocking>();
/** The tabs of which it is known whose they are. */
const known = new Set<number>();
let applied: Promise<void> = Promise.resolve();

const ownerOf = (tabId: number) => [...all].find((each) => each.tabs.has(tabId));

/** One change at a time, each with all rules as they are by then. */
export function apply(): Promise<void> {
  applied = applied.then(replaceRules, replaceRules);
  return applied;
}

async function replaceRules(): Promise<void> {
  const old = await chrome.declarativeNetRequest.getSessionRules();
  const rules = [...active].flatMap((each) => each.scoped());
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
function noteAsPersons(tabId: number): boolean {
  if (!active.size || tabId === NO_TAB || known.has(tabId)) return false;
  known.add(tabId);
  void apply();
  return true;
}

/** A run's new tab is announced before its first page arrives or fails. Any other is the person's. */
export function followTabs(): void {
  const { webNavigation } = chrome;
  webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) =>
    ownerOf(sourceTabId)?.addTab(tabId),
  );
  webNavigation.onCommitted.addListener(({ tabId, url }) => {
    const owner = ownerOf(tabId);
    if (!owner) noteAsPersons(tabId);
    else if (owner.noteHost(url) && active.has(owner)) void apply();
  });
  webNavigation.onErrorOccurred.addListener(async ({ tabId, frameId, error }) => {
    if (frameId || !error.includes("BLOCKED_BY_CLIENT") || !noteAsPersons(tabId)) return;
    // The request never left, so this sends nothing twice.
    await applied;
    await chrome.tabs.reload(tabId);
  });
  chrome.tabs.onRemoved.addListener((tabId) => {
    known.delete(tabId);
    ownerOf(tabId)?.tabs.delete(tabId);
  });
}

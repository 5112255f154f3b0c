/** The tabs that runs hold. They are on record, as a worker can be stopped at any time. */

export interface Holding {
  tabId: number;
  targetId: string;
  /** The run opened it, and so closes it. */
  isOwn: boolean;
}

const KEY = "tab:";
const PROTOCOL = "1.3";
const RETRY_MS = [20, 80, 200, 700];

export function exists(tabId: number): Promise<boolean> {
  return chrome.tabs.get(tabId).then(Boolean, () => false);
}

/** Chrome refuses for a moment while its PDF viewer loads in the tab. */
export async function attach(tabId: number): Promise<{ targetId: string }> {
  for (let failures = 0; ; failures++) {
    try {
      await chrome.debugger.attach({ tabId }, PROTOCOL);
      const answer = await chrome.debugger.sendCommand({ tabId }, "Target.getTargetInfo");
      return (answer as { targetInfo: { targetId: string } }).targetInfo;
    } catch (error) {
      const delay = RETRY_MS[failures];
      if (!delay || !(await exists(tabId))) throw error;
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }
}

export function record(holding: Holding): Promise<void> {
  return chrome.storage.session.set({ [KEY + holding.tabId]: holding });
}

export function forget(tabId: number): Promise<void> {
  return chrome.storage.session.remove(KEY + tabId);
}

/** Each call fails if the tab has gone already, which is what it is for. */
export async function release({ tabId, targetId, isOwn }: Holding): Promise<void> {
  const gone = () => {};
  if (isOwn) {
    // Unlike `tabs.remove`, this cannot raise a leave-page question in front of the person.
    await chrome.debugger
      .sendCommand({ tabId }, "Target.closeTarget", { targetId })
      .catch(() => void chrome.tabs.remove(tabId).catch(gone));
  }
  await chrome.debugger.detach({ tabId }).catch(gone);
  await forget(tabId);
}

export async function releaseLeftovers(): Promise<void> {
  const stored = Object.entries(await chrome.storage.session.get<Record<string, Holding>>(null));
  await Promise.all(stored.filter(([key]) => key.startsWith(KEY)).map(([, each]) => release(each)));
}

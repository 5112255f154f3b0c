/**
 * Attaches the debugger to the tabs of runs, and picks the tab that a health check describes.
 *
 * Attached tabs are kept in session storage, because Chrome can stop the worker at any time.
 */

const STORAGE_PREFIX = "tab:";
const CDP_VERSION = "1.3";
const RETRY_DELAYS_MS = [20, 80, 200, 700];

export interface AttachedTab {
  tabId: number;
  targetId: string;
  /** The run opened the tab, and so must close it. */
  isOwn: boolean;
}

export function tabExists(tabId: number): Promise<boolean> {
  return chrome.tabs.get(tabId).then(Boolean, () => false);
}

/** Attaches the debugger, retrying because Chrome refuses briefly while its PDF viewer loads. */
export async function attachDebugger(tabId: number): Promise<{ targetId: string }> {
  for (let failures = 0; ; failures++) {
    try {
      await chrome.debugger.attach({ tabId }, CDP_VERSION);
      const answer = await chrome.debugger.sendCommand({ tabId }, "Target.getTargetInfo");
      return (answer as { targetInfo: { targetId: string } }).targetInfo;
    } catch (error) {
      const delay = RETRY_DELAYS_MS[failures];
      if (!delay || !(await tabExists(tabId))) throw error;
      await new Promise((resolve) => setTimeout(resolve, delay));
    }
  }
}

export function rememberTab(attached: AttachedTab): Promise<void> {
  return chrome.storage.session.set({ [STORAGE_PREFIX + attached.tabId]: attached });
}

export function forgetTab(tabId: number): Promise<void> {
  return chrome.storage.session.remove(STORAGE_PREFIX + tabId);
}

/** Detaches from a tab, and closes it if the run opened it. The tab may be gone already. */
export async function releaseTab({ tabId, targetId, isOwn }: AttachedTab): Promise<void> {
  const ignore = () => {};
  if (isOwn) {
    // Unlike `tabs.remove`, this cannot show the user a leave-page dialog.
    await chrome.debugger
      .sendCommand({ tabId }, "Target.closeTarget", { targetId })
      .catch(() => void chrome.tabs.remove(tabId).catch(ignore));
  }
  await chrome.debugger.detach({ tabId }).catch(ignore);
  await forgetTab(tabId);
}

export async function releaseLeftoverTabs(): Promise<void> {
  const stored = Object.entries(
    await chrome.storage.session.get<Record<string, AttachedTab>>(null),
  );
  await Promise.all(
    stored.filter(([key]) => key.startsWith(STORAGE_PREFIX)).map(([, each]) => releaseTab(each)),
  );
}

/**
 * The tab to describe instead of the active one. Only local storage survives an extension reload.
 */
let pinnedTabId = chrome.storage.local.get<{ tab?: number }>("tab").then(async ({ tab }) => {
  await chrome.storage.local.remove("tab");
  return tab;
});

export async function activeTab(): Promise<chrome.tabs.Tab | undefined> {
  const isOutsideExtension = (tab: chrome.tabs.Tab) =>
    !tab.url?.startsWith(chrome.runtime.getURL(""));
  const [front] = await chrome.tabs.query({ active: true, lastFocusedWindow: true });
  if (front && isOutsideExtension(front)) return front;
  // If the popup is opened as a tab, it describes the tab that was active before it.
  const tabs = (await chrome.tabs.query({})).filter(isOutsideExtension);
  return tabs.sort((a, b) => (b.lastAccessed ?? 0) - (a.lastAccessed ?? 0))[0];
}

export async function tabForHealthCheck(): Promise<chrome.tabs.Tab | undefined> {
  const id = await pinnedTabId;
  return id === undefined ? activeTab() : chrome.tabs.get(id).catch(activeTab);
}

export function unpinTab(): void {
  pinnedTabId = Promise.resolve(undefined);
}

export function pinTabAfterReload(tab: number): Promise<void> {
  return chrome.storage.local.set({ tab });
}

/**
 * Chrome brings forward a tab that a page opens, and one that asks whether to leave its page.
 * This puts back what the person had in front.
 */

const MAX_HISTORY = 20;
const RECENT_MS = 500;
const NO_WINDOW = chrome.windows.WINDOW_ID_NONE;

/** The newest first. */
let tabHistory: { tabId: number; windowId: number; at: number }[] = [];
let windowHistory: number[] = [];
let focusedAt = 0;

export function watchFocus(): void {
  chrome.tabs.onActivated.addListener((now) => {
    const others = tabHistory.filter((each) => each.tabId !== now.tabId);
    tabHistory = [{ ...now, at: Date.now() }, ...others].slice(0, MAX_HISTORY);
  });
  chrome.tabs.onRemoved.addListener((tabId) => {
    tabHistory = tabHistory.filter((each) => each.tabId !== tabId);
  });
  chrome.windows.onFocusChanged.addListener((id) => {
    // Some window managers say "none" on the way from one window to the next.
    if (id === NO_WINDOW || id === windowHistory[0]) return;
    windowHistory = [id, ...windowHistory.filter((each) => each !== id)].slice(0, MAX_HISTORY);
    focusedAt = Date.now();
  });
}

/** Of what was in front before this worker woke, no event has told. */
export async function recordInitialFocus(): Promise<void> {
  const tabs = await chrome.tabs.query({ active: true });
  const known = new Set(tabHistory.map((each) => each.windowId));
  for (const { id = -1, windowId } of tabs) {
    if (!known.has(windowId)) tabHistory.push({ tabId: id, windowId, at: 0 });
  }
  if (!windowHistory.length && tabs.length)
    windowHistory = [(await chrome.windows.getLastFocused()).id ?? NO_WINDOW];
}

/** Unless the person was looking at the opener, and so expects to follow it. */
export async function restoreFocus(tabId: number, openerId: number): Promise<void> {
  const [tab, opener] = await Promise.all([chrome.tabs.get(tabId), chrome.tabs.get(openerId)]);
  const [front, earlier] = windowHistory;
  const wasRaised = front === tab.windowId && Date.now() - focusedAt < RECENT_MS;
  const userTab = tabHistory.find(
    (each) => each.windowId === opener.windowId && each.tabId !== tabId,
  );
  if (!userTab || userTab.tabId === openerId) return;
  if (tab.windowId !== opener.windowId) {
    // Each input would raise a window that the tab is in front in, so a pop-up becomes a tab.
    await chrome.tabs.move(tabId, { windowId: opener.windowId, index: opener.index + 1 });
    // Until it has been shown there once, it cannot be photographed.
    await chrome.tabs.update(tabId, { active: true });
  }
  await chrome.tabs.update(userTab.tabId, { active: true });
  if (wasRaised && earlier !== undefined && earlier !== opener.windowId) {
    await chrome.windows.update(earlier, { focused: true });
  }
}

/** If the tab came forward with its dialog, and not at the person's wish. */
export async function restoreFocusAfterDialog(tabId: number, openedAt: number): Promise<void> {
  const own = tabHistory.find((each) => each.tabId === tabId);
  const [now, before] = tabHistory.filter((each) => each.windowId === own?.windowId);
  if (now?.tabId !== tabId || !before || Math.abs(now.at - openedAt) > RECENT_MS) return;
  await chrome.tabs.update(before.tabId, { active: true });
}

/**
 * Restores the user's active tab and window after Chrome has raised one of a run's tabs. Chrome
 * does that for a tab that a page opens, and for one that shows a leave-page dialog.
 */

const MAX_HISTORY = 20;
const RECENT_MS = 500;
const NO_WINDOW = chrome.windows.WINDOW_ID_NONE;

/** The tabs that have been active, newest first. */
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
    // Some window managers report no window while switching from one window to the next.
    if (id === NO_WINDOW || id === windowHistory[0]) return;
    windowHistory = [id, ...windowHistory.filter((each) => each !== id)].slice(0, MAX_HISTORY);
    focusedAt = Date.now();
  });
}

/** Records the tabs and the window that were already in front when this worker started. */
export async function recordInitialFocus(): Promise<void> {
  const tabs = await chrome.tabs.query({ active: true });
  const known = new Set(tabHistory.map((each) => each.windowId));
  for (const { id = -1, windowId } of tabs) {
    if (!known.has(windowId)) tabHistory.push({ tabId: id, windowId, at: 0 });
  }
  if (!windowHistory.length && tabs.length)
    windowHistory = [(await chrome.windows.getLastFocused()).id ?? NO_WINDOW];
}

/** Restores the focus after a tab has opened, unless the user was looking at its opener. */
export async function restoreFocus(tabId: number, openerId: number): Promise<void> {
  const [tab, opener] = await Promise.all([chrome.tabs.get(tabId), chrome.tabs.get(openerId)]);
  const [front, earlier] = windowHistory;
  const wasRaised = front === tab.windowId && Date.now() - focusedAt < RECENT_MS;
  const userTab = tabHistory.find(
    (each) => each.windowId === opener.windowId && each.tabId !== tabId,
  );
  if (!userTab || userTab.tabId === openerId) return;
  if (tab.windowId !== opener.windowId) {
    // Every input would raise a window whose active tab is the run's, so a pop-up becomes a tab.
    await chrome.tabs.move(tabId, { windowId: opener.windowId, index: opener.index + 1 });
    // A moved tab cannot be captured in a screenshot until it has been shown once.
    await chrome.tabs.update(tabId, { active: true });
  }
  await chrome.tabs.update(userTab.tabId, { active: true });
  if (wasRaised && earlier !== undefined && earlier !== opener.windowId) {
    await chrome.windows.update(earlier, { focused: true });
  }
}

/** Restores the previous tab if a dialog, and not the user, brought this tab to the front. */
export async function restoreFocusAfterDialog(tabId: number, openedAt: number): Promise<void> {
  const own = tabHistory.find((each) => each.tabId === tabId);
  const [now, before] = tabHistory.filter((each) => each.windowId === own?.windowId);
  if (now?.tabId !== tabId || !before || Math.abs(now.at - openedAt) > RECENT_MS) return;
  await chrome.tabs.update(before.tabId, { active: true });
}

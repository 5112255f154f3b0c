/** The service worker. It adds all its listeners at startup, so that their events can wake it. */

import { applyRules, watchTabs } from "./blocking";
import { Channel, channelOfTab, channels } from "./channel";
import { watchDownloads } from "./downloads";
import { watchFocus } from "./focus";
import { checkHealth } from "./health";
import { connect, host, hostHandlers } from "./host";
import { HEALTH_MESSAGE } from "./messages";
import { grantedAccess, updateBadge } from "./sites";
import { releaseLeftoverTabs, unpinTab } from "./tabs";

const RECHECK_DELAY_MS = 100;
const WAKE_MINUTES = 0.5;

let recheckTimer = 0;
// The tabs and request rules of a worker that Chrome stopped would otherwise outlive it.
const startupCleanup = releaseLeftoverTabs().then(applyRules);

function scheduleHealthCheck(): void {
  clearTimeout(recheckTimer);
  if (host.state === "connected") recheckTimer = setTimeout(checkHealth, RECHECK_DELAY_MS);
}

function closeChannel(id: number): void {
  void channels.get(id)?.close();
  channels.delete(id);
}

async function onAccessChanged(): Promise<void> {
  const now = await grantedAccess();
  for (const channel of channels.values()) channel.emit("skfiy.access.changed", now);
  scheduleHealthCheck();
  await updateBadge();
}

hostHandlers.onStateChange = scheduleHealthCheck;
hostHandlers.onChannelClosed = closeChannel;
hostHandlers.onDisconnect = () => [...channels.keys()].forEach(closeChannel);
hostHandlers.onMessage = (id, text) => {
  const channel = channels.get(id) ?? new Channel(id);
  channels.set(id, channel);
  void startupCleanup.then(() => channel.receive(text));
};

chrome.debugger.onEvent.addListener((source, method, params) =>
  channelOfTab(source.tabId)?.onEvent(source, method, params),
);
chrome.debugger.onDetach.addListener(({ tabId = -1 }, reason) =>
  channelOfTab(tabId)?.onDetached(tabId, reason),
);
// `openerTabId` would not do, because a tab that the user opens beside a run's tab has it too.
chrome.webNavigation.onCreatedNavigationTarget.addListener(
  ({ tabId, sourceTabId, sourceFrameId, url }) =>
    channelOfTab(sourceTabId)?.onOpened(tabId, sourceTabId, sourceFrameId, url),
);
watchTabs();
watchFocus();
watchDownloads();

chrome.permissions.onAdded.addListener(onAccessChanged);
chrome.permissions.onRemoved.addListener(onAccessChanged);
chrome.tabs.onActivated.addListener(() => {
  unpinTab();
  scheduleHealthCheck();
});
chrome.tabs.onUpdated.addListener((_id, { status }, tab) => {
  if (tab.active && status === "complete") scheduleHealthCheck();
});
chrome.windows.onFocusChanged.addListener(scheduleHealthCheck);

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  if (message?.type !== HEALTH_MESSAGE || sender.origin !== location.origin) return false;
  host.lastMessageType = HEALTH_MESSAGE;
  connect();
  void checkHealth().then(respond);
  return true;
});

chrome.runtime.onStartup.addListener(connect);
chrome.alarms.onAlarm.addListener(connect);
void chrome.alarms.create("connect", { periodInMinutes: WAKE_MINUTES });
connect();

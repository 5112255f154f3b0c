/** The service worker. Its listeners are all added at once, so that their events can wake it. */

import { apply, followTabs } from "./blocking";
import { Channel, channels, holderOf } from "./channel";
import { followDownloads } from "./downloads";
import { followFocus } from "./focus";
import { checkHealth } from "./health";
import { releaseLeftovers } from "./holdings";
import { connect, heard, host } from "./host";
import { HEALTH } from "./messages";
import { access, showWanted } from "./sites";
import { describeActiveTab } from "./subject";

const RECHECK_MS = 100;
const WAKE_MINUTES = 0.5;

let recheck = 0;
// The request rules of a worker that was stopped would outlast it.
const tidied = releaseLeftovers().then(apply);

function checkSoon(): void {
  clearTimeout(recheck);
  if (host.state === "connected") recheck = setTimeout(checkHealth, RECHECK_MS);
}

function hangUp(id: number): void {
  void channels.get(id)?.close();
  channels.delete(id);
}

async function onAccessChanged(): Promise<void> {
  const now = await access();
  for (const channel of channels.values()) channel.emit("skfiy.access.changed", now);
  checkSoon();
  await showWanted();
}

heard.change = checkSoon;
heard.hangUp = hangUp;
heard.loss = () => [...channels.keys()].forEach(hangUp);
heard.message = (id, text) => {
  const channel = channels.get(id) ?? new Channel(id);
  channels.set(id, channel);
  void tidied.then(() => channel.receive(text));
};

chrome.debugger.onEvent.addListener((source, method, params) =>
  holderOf(source.tabId)?.onEvent(source, method, params),
);
chrome.debugger.onDetach.addListener(({ tabId = -1 }, reason) =>
  holderOf(tabId)?.onDetached(tabId, reason),
);
// Not a tab's `openerTabId`, which one that the person opens beside it has too.
chrome.webNavigation.onCreatedNavigationTarget.addListener(
  ({ tabId, sourceTabId, sourceFrameId, url }) =>
    holderOf(sourceTabId)?.onOpened(tabId, sourceTabId, sourceFrameId, url),
);
followTabs();
followFocus();
followDownloads();

chrome.permissions.onAdded.addListener(onAccessChanged);
chrome.permissions.onRemoved.addListener(onAccessChanged);
chrome.tabs.onActivated.addListener(() => {
  describeActiveTab();
  checkSoon();
});
chrome.tabs.onUpdated.addListener((_id, { status }, tab) => {
  if (tab.active && status === "complete") checkSoon();
});
chrome.windows.onFocusChanged.addListener(checkSoon);

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  if (message?.type !== HEALTH || sender.origin !== location.origin) return false;
  host.lastMessageType = HEALTH;
  connect();
  void checkHealth().then(respond);
  return true;
});

chrome.runtime.onStartup.addListener(connect);
chrome.alarms.onAlarm.addListener(connect);
void chrome.alarms.create("connect", { periodInMinutes: WAKE_MINUTES });
connect();

/**
 * One run's connection. It emulates a DevTools browser session that has only that run's tabs,
 * because `chrome.debugger` offers no session for the browser itself.
 */

import { RequestBlocker, type RequestRule } from "./blocking";
import { type Download, expectDownload } from "./downloads";
import { recordInitialFocus, restoreFocus, restoreFocusAfterDialog } from "./focus";
import { checkHealth } from "./health";
import { host, postToHost } from "./host";
import { errorMessage, HEALTH_MESSAGE } from "./messages";
import { addWantedOrigin, grantedAccess, isFrameGranted, originOf } from "./sites";
import {
  type AttachedTab,
  activeTab,
  attachDebugger,
  forgetTab,
  pinTabAfterReload,
  releaseTab,
  rememberTab,
  tabExists,
} from "./tabs";

interface CommandParams {
  targetId?: string;
  tabId?: number | null;
  url?: string;
  rules?: RequestRule[];
}

interface Command {
  id: number;
  method: string;
  params: CommandParams & Record<string, unknown>;
  sessionId?: string;
}

interface PausedRequest {
  requestId: string;
  request: { postData?: string; postDataEntries?: { bytes?: string }[] };
}

/** More than the daemon reads of a request body, even in base64. */
const MAX_BODY_LENGTH = 1_400_000;

export const channels = new Map<number, Channel>();

export function channelOfTab(tabId = -1): Channel | undefined {
  return [...channels.values()].find((channel) => channel.tabs.has(tabId));
}

/** A session id is the tab's id, followed by the frame's or worker's session if there is one. */
function sessionIdOf({ tabId, sessionId }: chrome.debugger.DebuggerSession): string {
  return sessionId ? `${tabId}/${sessionId}` : String(tabId);
}

export class Channel {
  readonly tabs = new Map<number, AttachedTab>();
  private readonly blocker = new RequestBlocker();
  private readonly pausedRequests = new Map<string, chrome.debugger.DebuggerSession>();
  private isClosed = false;
  private dialogOpenedAt = 0;

  constructor(private readonly id: number) {}

  async receive(text: string): Promise<void> {
    const { id, method, params, sessionId }: Command = JSON.parse(text);
    if (method.startsWith("skfiy.")) host.lastMessageType = method;
    try {
      const result = await (sessionId
        ? this.forward(sessionId, method, params)
        : this.handleBrowserCommand(method, params));
      this.send({ id, result: result ?? {} });
    } catch (error) {
      this.send({ id, error: { message: errorMessage(error) } });
    }
  }

  emit(method: string, params: object, sessionId?: string): void {
    this.send({ method, params, sessionId });
  }

  onEvent(source: chrome.debugger.DebuggerSession, method: string, params: object = {}): void {
    const fields = params as { sessionId: string; url: string; suggestedFilename: string };
    if (method === "Page.downloadWillBegin") {
      expectDownload(fields.url, fields.suggestedFilename, this.onDownload);
    }
    if (method === "Page.javascriptDialogOpening") this.dialogOpenedAt = Date.now();
    if (method === "Page.javascriptDialogClosed") {
      void restoreFocusAfterDialog(source.tabId ?? -1, this.dialogOpenedAt);
    }
    if (method === "Fetch.requestPaused") this.recordPausedRequest(source, params as PausedRequest);
    const isAboutChild = /^Target\.(attachedTo|detachedFrom)Target$/.test(method);
    const child = isAboutChild && {
      sessionId: sessionIdOf({ ...source, sessionId: fields.sessionId }),
    };
    this.emit(method, { ...params, ...child }, sessionIdOf(source));
  }

  async onOpened(tabId: number, opener: number, frameId: number, url: string): Promise<void> {
    // The run sent no input to a site without access, and a blank tab would expose what it wrote.
    if (!(await isFrameGranted(opener, frameId))) return;
    expectDownload(url, "", this.onDownload);
    // A tab that only starts a download is gone at once.
    await Promise.allSettled([restoreFocus(tabId, opener), this.attachTab(tabId, true, opener)]);
  }

  async onDetached(tabId: number, reason: string): Promise<void> {
    const attached = this.tabs.get(tabId);
    const sessionId = sessionIdOf({ tabId });
    if (reason === "canceled_by_user") {
      this.isClosed = true;
      this.emit("skfiy.taken_back", {});
      // Tabs that the user has taken back stay open.
      for (const each of this.tabs.values()) each.isOwn = false;
      void this.blocker.dispose();
    } else if (!attached?.targetId || (await this.reattach(attached))) return;
    this.emit("Target.detachedFromTarget", { sessionId });
    // If Chrome only denies access to a tab that the run opened, the run must still close it.
    if (attached?.isOwn && (await tabExists(tabId))) return;
    this.tabs.delete(tabId);
    await forgetTab(tabId);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const attachedTabs = [...this.tabs.values()];
    this.tabs.clear();
    // Chrome sends paused requests as soon as debugging ends, although nobody has approved them.
    const refusals = [...this.pausedRequests].map(([requestId, source]) =>
      chrome.debugger.sendCommand(source, "Fetch.failRequest", {
        requestId,
        errorReason: "Aborted",
      }),
    );
    await Promise.allSettled(refusals);
    await Promise.all(attachedTabs.map(releaseTab));
    await this.blocker.dispose();
  }

  private readonly onDownload = (download: Download) => this.emit("skfiy.download", download);

  private recordPausedRequest(source: chrome.debugger.DebuggerSession, event: PausedRequest): void {
    const { request } = event;
    this.pausedRequests.set(event.requestId, source);
    // A whole upload may not fit in a message, and the daemon reads only its start.
    if (request.postData) request.postData = request.postData.slice(0, MAX_BODY_LENGTH);
    request.postDataEntries = (request.postData ? [] : request.postDataEntries)?.map(
      ({ bytes }) => ({ bytes: bytes?.slice(0, MAX_BODY_LENGTH) }),
    );
  }

  private send(message: object): void {
    // After a reconnection, another channel may have this id.
    if (channels.get(this.id) !== this) return;
    postToHost({ type: "skfiy.relay", channel: this.id, text: JSON.stringify(message) });
  }

  private async forward(session: string, method: string, params: Command["params"]) {
    const [tab, sessionId] = session.split("/");
    const tabId = Number(tab);
    if (!this.tabs.has(tabId)) throw new Error("The target has closed.");
    if (method === "Page.bringToFront") return {};
    if (method.startsWith("Fetch.")) this.pausedRequests.delete(params.requestId as string);
    return chrome.debugger.sendCommand({ tabId, sessionId }, method, params);
  }

  private async handleBrowserCommand(
    method: string,
    { targetId, tabId, url, rules }: CommandParams,
  ): Promise<unknown> {
    switch (method) {
      case HEALTH_MESSAGE:
        return checkHealth();
      case "skfiy.access":
        return grantedAccess();
      case "skfiy.access.want":
        return addWantedOrigin(originOf(url));
      case "skfiy.blocking.set":
        return this.blocker.setRules(rules ?? [], url);
      case "skfiy.tab.find": {
        const tab = await (tabId == null ? activeTab() : chrome.tabs.get(tabId).catch(() => {}));
        return tab && { id: tab.id, url: tab.url, isHeld: Boolean(channelOfTab(tab.id)) };
      }
      case "skfiy.tab.open":
        return this.attachTab(await openTab(), true);
      case "skfiy.tab.borrow":
        return this.attachTab(tabId ?? -1, false);
      case "skfiy.release":
        return this.close();
      case "skfiy.extension.reload":
        if (tabId != null) await pinTabAfterReload(tabId);
        return chrome.runtime.reload();
      case "Target.setAutoAttach":
        return {};
      case "Target.getTargets": {
        const targets = await chrome.debugger.getTargets();
        const own = targets.filter((target) => this.tabs.has(target.tabId ?? -1));
        return { targetInfos: own.map(({ id, title }) => ({ targetId: id, title })) };
      }
      case "Target.closeTarget": {
        const attached = [...this.tabs.values()].find((each) => each.targetId === targetId);
        return attached && releaseTab(attached);
      }
      default:
        throw new Error(`This extension does not know ${method}.`);
    }
  }

  private async attachTab(tabId: number, isOwn: boolean, opener = -1): Promise<void> {
    if (channelOfTab(tabId)) throw new Error("Another run has that tab.");
    const attached = { tabId, targetId: "", isOwn };
    this.tabs.set(tabId, attached);
    try {
      const [targetInfo] = await Promise.all([attachDebugger(tabId), this.blocker.addTab(tabId)]);
      attached.targetId = targetInfo.targetId;
      if (this.isClosed) throw new Error("The run has ended.");
      this.emit("Target.attachedToTarget", {
        sessionId: sessionIdOf({ tabId }),
        targetInfo: { ...targetInfo, openerId: this.tabs.get(opener)?.targetId },
      });
    } catch (error) {
      this.tabs.delete(tabId);
      await releaseTab(attached);
      throw error;
    }
    // Chrome would otherwise discard a background tab to save memory.
    const keepLoaded = isOwn && chrome.tabs.update(tabId, { autoDiscardable: false });
    await Promise.all([rememberTab(attached), recordInitialFocus(), keepLoaded]);
  }

  /** Attaches again to a tab that Chrome detached but kept open, as when its PDF viewer loads. */
  private async reattach(attached: AttachedTab): Promise<boolean> {
    const targetInfo = await attachDebugger(attached.tabId).catch(() => {});
    if (!targetInfo) return false;
    if (this.isClosed) await releaseTab(attached);
    else this.emit("skfiy.attached_again", { sessionId: sessionIdOf(attached), targetInfo });
    return !this.isClosed;
  }
}

/** Opens a background tab, or a window if there is none, as can happen on macOS. */
async function openTab(): Promise<number> {
  const url = "about:blank";
  const windows = await chrome.windows.getAll({ windowTypes: ["normal"] });
  const tab = windows.length
    ? await chrome.tabs.create({ url, active: false })
    : (await chrome.windows.create({ url, focused: false }))?.tabs?.[0];
  if (tab?.id === undefined) throw new Error("Chrome opened no tab.");
  return tab.id;
}

/**
 * One caller's line. It speaks the DevTools protocol, as a browser would that has only the tabs
 * of that run: `chrome.debugger` has no session for the browser itself.
 */

import { Blocking, type RequestRule } from "./blocking";
import { type Download, expectDownload } from "./downloads";
import { handFocusBack, handFocusBackAfterDialog, noteFocus } from "./focus";
import { checkHealth } from "./health";
import { attach, exists, forget, type Holding, record, release } from "./holdings";
import { host, post } from "./host";
import { HEALTH, messageOf } from "./messages";
import { access, isInReach, originOf, want } from "./sites";
import { activeTab, describeAfterReload } from "./subject";

interface Params {
  targetId?: string;
  tabId?: number | null;
  url?: string;
  rules?: RequestRule[];
}

interface Command {
  id: number;
  method: string;
  params: Params & Record<string, unknown>;
  sessionId?: string;
}

interface PausedRequest {
  requestId: string;
  request: { postData?: string; postDataEntries?: { bytes?: string }[] };
}

/** More than the daemon reads of a body, also in base64. */
const LONGEST_BODY = 1_400_000;

export const channels = new Map<number, Channel>();

export function holderOf(tabId = -1): Channel | undefined {
  return [...channels.values()].find((channel) => channel.tabs.has(tabId));
}

/** A session's id is its tab's, then that of the frame or worker, if it is one. */
function sessionOf({ tabId, sessionId }: chrome.debugger.DebuggerSession): string {
  return sessionId ? `${tabId}/${sessionId}` : String(tabId);
}

export class Channel {
  readonly tabs = new Map<number, Holding>();
  private readonly blocking = new Blocking();
  private readonly paused = new Map<string, chrome.debugger.DebuggerSession>();
  private isOver = false;
  private dialogOpenedAt = 0;

  constructor(private readonly id: number) {}

  async receive(text: string): Promise<void> {
    const { id, method, params, sessionId }: Command = JSON.parse(text);
    if (method.startsWith("skfiy.")) host.lastMessageType = method;
    try {
      const result = await (sessionId
        ? this.forward(sessionId, method, params)
        : this.serve(method, params));
      this.send({ id, result: result ?? {} });
    } catch (error) {
      this.send({ id, error: { message: messageOf(error) } });
    }
  }

  emit(method: string, params: object, sessionId?: string): void {
    this.send({ method, params, sessionId });
  }

  onEvent(source: chrome.debugger.DebuggerSession, method: string, params: object = {}): void {
    const facts = params as { sessionId: string; url: string; suggestedFilename: string };
    if (method === "Page.downloadWillBegin") {
      expectDownload(facts.url, facts.suggestedFilename, this.onDownload);
    }
    if (method === "Page.javascriptDialogOpening") this.dialogOpenedAt = Date.now();
    if (method === "Page.javascriptDialogClosed") {
      void handFocusBackAfterDialog(source.tabId ?? -1, this.dialogOpenedAt);
    }
    if (method === "Fetch.requestPaused") this.notePaused(source, params as PausedRequest);
    const isAboutChild = /^Target\.(attachedTo|detachedFrom)Target$/.test(method);
    const child = isAboutChild && {
      sessionId: sessionOf({ ...source, sessionId: facts.sessionId }),
    };
    this.emit(method, { ...params, ...child }, sessionOf(source));
  }

  async onOpened(tabId: number, opener: number, frameId: number, url: string): Promise<void> {
    // No input of the run went to such a page, and a blank tab would show what that page wrote.
    if (!(await isInReach(opener, frameId))) return;
    expectDownload(url, "", this.onDownload);
    // A tab that only starts a download is gone at once.
    await Promise.allSettled([handFocusBack(tabId, opener), this.hold(tabId, true, opener)]);
  }

  async onDetached(tabId: number, reason: string): Promise<void> {
    const [holding, sessionId] = [this.tabs.get(tabId), sessionOf({ tabId })];
    if (reason === "canceled_by_user") {
      this.isOver = true;
      this.emit("skfiy.taken_back", {});
      // What the person has taken over stays open.
      for (const each of this.tabs.values()) each.isOwn = false;
      void this.blocking.lift();
    } else if (!holding?.targetId || (await this.attachAgain(holding))) return;
    this.emit("Target.detachedFromTarget", { sessionId });
    // One that Chrome only keeps the run out of is still the run's to close.
    if (holding?.isOwn && (await exists(tabId))) return;
    this.tabs.delete(tabId);
    await forget(tabId);
  }

  async close(): Promise<void> {
    this.isOver = true;
    const held = [...this.tabs.values()];
    this.tabs.clear();
    // Chrome sends what is paused as soon as the debugging ends, and nobody has allowed that.
    const refusals = [...this.paused].map(([requestId, source]) =>
      chrome.debugger.sendCommand(source, "Fetch.failRequest", {
        requestId,
        errorReason: "Aborted",
      }),
    );
    await Promise.allSettled(refusals);
    await Promise.all(held.map(release));
    await this.blocking.lift();
  }

  private readonly onDownload = (download: Download) => this.emit("skfiy.download", download);

  private notePaused(source: chrome.debugger.DebuggerSession, event: PausedRequest): void {
    const { request } = event;
    this.paused.set(event.requestId, source);
    // An upload comes whole, and may not fit in a message. Only its start is read.
    if (request.postData) request.postData = request.postData.slice(0, LONGEST_BODY);
    request.postDataEntries = (request.postData ? [] : request.postDataEntries)?.map(
      ({ bytes }) => ({ bytes: bytes?.slice(0, LONGEST_BODY) }),
    );
  }

  private send(message: object): void {
    // After a reconnection, its number may be another's.
    if (channels.get(this.id) !== this) return;
    post({ type: "skfiy.relay", channel: this.id, text: JSON.stringify(message) });
  }

  private async forward(session: string, method: string, params: Command["params"]) {
    const [tab, sessionId] = session.split("/");
    const tabId = Number(tab);
    if (!this.tabs.has(tabId)) throw new Error("The target has closed.");
    if (method === "Page.bringToFront") return {};
    if (method.startsWith("Fetch.")) this.paused.delete(params.requestId as string);
    return chrome.debugger.sendCommand({ tabId, sessionId }, method, params);
  }

  private async serve(method: string, { targetId, tabId, url, rules }: Params): Promise<unknown> {
    switch (method) {
      case HEALTH:
        return checkHealth();
      case "skfiy.access":
        return access();
      case "skfiy.access.want":
        return want(originOf(url));
      case "skfiy.blocking.set":
        return this.blocking.set(rules ?? [], url);
      case "skfiy.tab.find": {
        const tab = await (tabId == null ? activeTab() : chrome.tabs.get(tabId).catch(() => {}));
        return tab && { id: tab.id, url: tab.url, isHeld: Boolean(holderOf(tab.id)) };
      }
      case "skfiy.tab.open":
        return this.hold(await openTab(), true);
      case "skfiy.tab.borrow":
        return this.hold(tabId ?? -1, false);
      case "skfiy.release":
        return this.close();
      case "skfiy.extension.reload":
        if (tabId != null) await describeAfterReload(tabId);
        return chrome.runtime.reload();
      case "Target.setAutoAttach":
        return {};
      case "Target.getTargets": {
        const targets = await chrome.debugger.getTargets();
        const own = targets.filter((target) => this.tabs.has(target.tabId ?? -1));
        return { targetInfos: own.map(({ id, title }) => ({ targetId: id, title })) };
      }
      case "Target.closeTarget": {
        const holding = [...this.tabs.values()].find((each) => each.targetId === targetId);
        return holding && release(holding);
      }
      default:
        throw new Error(`This extension does not know ${method}.`);
    }
  }

  private async hold(tabId: number, isOwn: boolean, opener = -1): Promise<void> {
    if (holderOf(tabId)) throw new Error("Another run has that tab.");
    const holding = { tabId, targetId: "", isOwn };
    this.tabs.set(tabId, holding);
    try {
      const [targetInfo] = await Promise.all([attach(tabId), this.blocking.addTab(tabId)]);
      holding.targetId = targetInfo.targetId;
      if (this.isOver) throw new Error("The run has ended.");
      this.emit("Target.attachedToTarget", {
        sessionId: sessionOf({ tabId }),
        targetInfo: { ...targetInfo, openerId: this.tabs.get(opener)?.targetId },
      });
    } catch (error) {
      this.tabs.delete(tabId);
      await release(holding);
      throw error;
    }
    // Chrome would otherwise unload a tab that nobody looks at, to save memory.
    const keep = isOwn && chrome.tabs.update(tabId, { autoDiscardable: false });
    await Promise.all([record(holding), noteFocus(), keep]);
  }

  /** Chrome also ends the debugging of a tab that stays, as when its PDF viewer loads. */
  private async attachAgain(holding: Holding): Promise<boolean> {
    const targetInfo = await attach(holding.tabId).catch(() => {});
    if (!targetInfo) return false;
    if (this.isOver) await release(holding);
    else this.emit("skfiy.attached_again", { sessionId: sessionOf(holding), targetInfo });
    return !this.isOver;
  }
}

/** On macOS, Chrome may be running with no window. */
async function openTab(): Promise<number> {
  const url = "about:blank";
  const windows = await chrome.windows.getAll({ windowTypes: ["normal"] });
  const tab = windows.length
    ? await chrome.tabs.create({ url, active: false })
    : (await chrome.windows.create({ url, focused: false }))?.tabs?.[0];
  if (tab?.id === undefined) throw new Error("Chrome opened no tab.");
  return tab.id;
}

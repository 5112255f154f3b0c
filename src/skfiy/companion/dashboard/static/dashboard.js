// Fetches the page's panels with the token, and keeps them current. The server renders all HTML.

const APPROVE_DELAY_MS = 600;
const RETRY_MS = 1000;
const NOTICE_MS = 6000;

const byId = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const panels = [...document.querySelectorAll("[data-panel]")].map(createPanel);
let noticeTimer;

function storeTokenFromUrl() {
  const match = location.hash.match(/^#token=([\w-]+)$/);
  if (!match) return;
  localStorage.setItem("token", match[1]);
  history.replaceState(null, "", location.pathname + location.search);
}

async function request(route, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(route, { ...options, headers });
  byId("locked").hidden = response.status !== 401;
  document.querySelector("main").hidden = response.status === 401;
  if (response.ok) return response;
  const { error } = await response.json();
  throw new Error(`${error.message} ${error.fix}`);
}

function panelQuery() {
  const params = new URLSearchParams(location.search);
  params.set("run", decodeURIComponent(location.pathname.split("/")[2] ?? ""));
  params.set("step", location.hash.replace("#step-", ""));
  return params;
}

/** A panel loads once at a time. All refreshes requested meanwhile share one more load. */
function createPanel(element) {
  let loading = Promise.resolve();
  let isQueued = false;
  async function load() {
    isQueued = false;
    const response = await request(`/panels/${element.dataset.panel}?${panelQuery()}`);
    const fresh = document.createElement("template");
    fresh.innerHTML = await response.text();
    patch(element, fresh.content);
  }
  function refresh() {
    // A failure is ignored here, because the event stream reports a lost connection.
    if (!isQueued) loading = loading.then(load).catch(() => {});
    isQueued = true;
    return loading;
  }
  const seconds = Number(element.dataset.refreshSeconds);
  if (seconds) {
    setInterval(() => {
      if (!document.hidden) refresh();
    }, seconds * 1000);
  }
  return { refresh, isLive: !seconds };
}

/** Replaces only what differs, so that a button stays under the pointer and keeps the focus. */
function patch(parent, fresh) {
  const focused = document.activeElement.id;
  const oldChildren = [...parent.children];
  const newChildren = [...fresh.children];
  for (const old of oldChildren.slice(newChildren.length)) old.remove();
  for (const [index, element] of newChildren.entries()) {
    const old = oldChildren[index];
    element.source = element.outerHTML;
    if (old?.source === element.source) continue;
    if (old?.id === "turn" && element.id === "turn") {
      patch(old, element);
      old.source = element.source;
      continue;
    }
    for (const child of element.children) child.source = child.outerHTML;
    if (old) old.replaceWith(element);
    else parent.append(element);
    delayButtons(element);
  }
  if (focused && document.activeElement === document.body) byId(focused)?.focus();
}

/** Disables new Approve buttons briefly, so that a click meant for the old content misses them. */
async function delayButtons(element) {
  const buttons = element.querySelectorAll("button.delayed");
  for (const button of buttons) button.disabled = true;
  await sleep(APPROVE_DELAY_MS);
  for (const button of buttons) button.disabled = false;
}

const refreshAll = () => Promise.all(panels.map((panel) => panel.refresh()));

function showNotice(text, tone) {
  Object.assign(byId("notice"), { textContent: text, className: `warning ${tone}`, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => Object.assign(byId("notice"), { hidden: true }), NOTICE_MS);
}

async function post({ post: route, success }, body) {
  try {
    await request(route, { method: "POST", body });
    showNotice(success, "good");
    return true;
  } catch (error) {
    showNotice(error.message, "bad");
    return false;
  } finally {
    refreshAll();
  }
}

/** Takes a pasted token, for a browser that is not allowed to read the entry file. */
async function unlock(form, token) {
  localStorage.setItem("token", token);
  form.reset();
  await request("/healthz").catch(() => showNotice("That is not this dashboard's key.", "bad"));
}

function showConnection(text, tone) {
  Object.assign(byId("connection"), { textContent: text, className: `dot ${tone}` });
  document.body.classList.toggle("offline", tone === "bad");
}

/**
 * Refreshes panels on each event. It uses fetch, because EventSource cannot send the token.
 * A hidden tab disconnects, because a browser allows only six connections to a host.
 */
async function followEvents() {
  const controller = new AbortController();
  const { signal } = controller;
  document.addEventListener("visibilitychange", () => controller.abort(), { signal });
  try {
    const events = (await request("/events", { signal })).body.getReader();
    showConnection("Live", "good");
    for (let isFirst = true; !(await events.read()).done; isFirst = false) {
      for (const panel of panels) if (panel.isLive || isFirst) panel.refresh();
    }
  } catch {
    // An error is reported below, in the same way as the end of the stream.
  }
  if (!signal.aborted) showConnection("Not connected", "bad");
  controller.abort();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-post]");
  if (button) post(button.dataset, button.dataset.body);
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = new FormData(form);
  if (form.id === "unlock") await unlock(form, fields.get("token").trim());
  else if (!form.dataset.post) location.search = new URLSearchParams(fields);
  else if (await post(form.dataset, JSON.stringify(Object.fromEntries(fields)))) form.reset();
});

document.addEventListener("keydown", ({ key, altKey, metaKey }) => {
  if (!altKey && !metaKey) byId({ ArrowLeft: "previous", ArrowRight: "next" }[key])?.click();
});

addEventListener("hashchange", async () => {
  storeTokenFromUrl();
  await refreshAll();
  byId("stepper")?.scrollIntoView({ block: "nearest" });
});

storeTokenFromUrl();
while (true) {
  if (!document.hidden) await followEvents();
  await sleep(RETRY_MS);
}

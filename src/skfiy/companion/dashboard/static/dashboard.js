// Fetches the page's panels with the token, and keeps them current. The server makes all markup.

const WARY_MS = 600;
const RETRY_MS = 1000;
const NOTICE_MS = 6000;

const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const panels = [...document.querySelectorAll("[data-panel]")].map(panelOf);
let noticeTimer;

function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/);
  if (!given) return;
  localStorage.setItem("token", given[1]);
  history.replaceState(null, "", location.pathname + location.search);
}

async function ask(route, options = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(route, { ...options, headers });
  byId("locked").hidden = response.status !== 401;
  document.querySelector("main").hidden = response.status === 401;
  if (response.ok) return response;
  const { error } = await response.json();
  throw new Error(`${error.message} ${error.fix}`);
}

function query() {
  const words = new URLSearchParams(location.search);
  words.set("run", decodeURIComponent(location.pathname.split("/")[2] ?? ""));
  words.set("step", location.hash.replace("#step-", ""));
  return words;
}

/** One request at a time: what is asked meanwhile is served by one more. */
function panelOf(element) {
  let loading = Promise.resolve();
  let isQueued = false;
  async function load() {
    isQueued = false;
    const response = await ask(`/panels/${element.dataset.panel}?${query()}`);
    const fresh = document.createElement("template");
    fresh.innerHTML = await response.text();
    patch(element, fresh.content);
  }
  function refresh() {
    // A failure shows in the connection's state, which the event stream keeps.
    if (!isQueued) loading = loading.then(load).catch(() => {});
    isQueued = true;
    return loading;
  }
  const seconds = Number(element.dataset.every);
  if (seconds) setInterval(() => document.hidden || refresh(), seconds * 1000);
  return { refresh, isLive: !seconds };
}

/** Replaces only what differs, so that a button stays under the pointer and keeps the focus. */
function patch(parent, fresh) {
  const focused = document.activeElement.id;
  const [olds, news] = [[...parent.children], [...fresh.children]];
  for (const old of olds.slice(news.length)) old.remove();
  for (const [place, made] of news.entries()) {
    const old = olds[place];
    made.source = made.outerHTML;
    if (old?.source === made.source) continue;
    if (old?.id === "turn" && made.id === "turn") {
      patch(old, made);
      old.source = made.source;
      continue;
    }
    for (const child of made.children) child.source = child.outerHTML;
    old ? old.replaceWith(made) : parent.append(made);
    holdBack(made);
  }
  if (focused && document.activeElement === document.body) byId(focused)?.focus();
}

/** A click that was meant for what stood here before must not approve what has just come. */
async function holdBack(element) {
  const buttons = element.querySelectorAll("button.wary");
  for (const button of buttons) button.disabled = true;
  await pause(WARY_MS);
  for (const button of buttons) button.disabled = false;
}

const refreshAll = () => Promise.all(panels.map((panel) => panel.refresh()));

function tell(text, tone) {
  Object.assign(byId("notice"), { textContent: text, className: `warning ${tone}`, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => Object.assign(byId("notice"), { hidden: true }), NOTICE_MS);
}

async function post({ post: route, done }, body) {
  try {
    await ask(route, { method: "POST", body });
    tell(done, "good");
    return true;
  } catch (error) {
    tell(error.message, "bad");
    return false;
  } finally {
    refreshAll();
  }
}

/** For a browser that may not read the entry file. */
async function unlock(form, token) {
  localStorage.setItem("token", token);
  form.reset();
  await ask("/healthz").catch(() => tell("That is not this dashboard's key.", "bad"));
}

function showConnection(text, tone) {
  Object.assign(byId("connection"), { textContent: text, className: `dot ${tone}` });
  document.body.classList.toggle("offline", tone === "bad");
}

/** EventSource cannot send a header. A hidden tab lets go, as a browser allows six connections. */
async function listen() {
  const hiding = new AbortController();
  const { signal } = hiding;
  document.addEventListener("visibilitychange", () => hiding.abort(), { signal });
  try {
    const events = (await ask("/events", { signal })).body.getReader();
    showConnection("Live", "good");
    for (let isFirst = true; !(await events.read()).done; isFirst = false) {
      for (const panel of panels) if (panel.isLive || isFirst) panel.refresh();
    }
  } catch {
    // Told below, as is a stream that ends.
  }
  if (!signal.aborted) showConnection("Not connected", "bad");
  hiding.abort();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-post]");
  if (button) post(button.dataset, button.dataset.body);
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [form, fields] = [event.target, new FormData(event.target)];
  if (form.id === "unlock") await unlock(form, fields.get("token").trim());
  else if (!form.dataset.post) location.search = new URLSearchParams(fields);
  else if (await post(form.dataset, JSON.stringify(Object.fromEntries(fields)))) form.reset();
});

document.addEventListener("keydown", ({ key, altKey, metaKey }) => {
  if (!altKey && !metaKey) byId({ ArrowLeft: "previous", ArrowRight: "next" }[key])?.click();
});

addEventListener("hashchange", async () => {
  takeToken();
  await refreshAll();
  byId("stepper")?.scrollIntoView({ block: "nearest" });
});

takeToken();
while (true) {
  if (!document.hidden) await listen();
  await pause(RETRY_MS);
}

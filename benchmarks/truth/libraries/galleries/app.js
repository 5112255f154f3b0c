// The app behind every gallery: its state, and the handler that the query string gives each control.
import "./layout.css";
import initial from "./state.json";

export const SIZES = ["Small", "Medium", "Large"];
export const CITIES = ["Lisbon", "Madrid", "Oslo", "Prague"];
export const TAGS = ["Draft", "Internal", "Urgent"];
export const PLANS = ["Monthly", "Yearly"];
export const PANELS = { Overview: "Three tasks are open.", History: "Created last spring." };

let state = initial;
const listeners = new Set();
let showNotice = (notice) => set({ notice });

export const get = () => state;

export function set(changes) {
  state = { ...state, ...changes };
  for (const listener of listeners) listener(state);
}

export function subscribe(listener) {
  listeners.add(listener);
  listener(state);
  return () => listeners.delete(listener);
}

/** For a library whose toasts are opened by a call. Otherwise `notice` is part of the state. */
export function onNotice(show) {
  showNotice = show;
}

export const openDialog = () => set({ dialog: true });
export const closeDialog = () => set({ dialog: false });
export const clearNotice = () => set({ notice: null });
export const typeEmail = (email) => set({ email });

export function checkEmail() {
  const isValid = /^\S+@\S+$/.test(state.email);
  set({ emailHint: isValid ? "This address looks right." : "Enter an email address." });
}

export const toDate = (day) => new Date(`${day}T00:00`);
export const toDay = (date) => date?.toLocaleDateString("sv") ?? null;

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const saySaved = () => showNotice({ kind: "success", text: "Saved" });
const sayFailed = () => showNotice({ kind: "error", text: "Could not save" });

async function write(control, value) {
  if (control === "sync") set({ syncing: true });
  const response = await fetch(`/api/${control}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(value),
  });
  if (control === "sync") set({ syncing: false });
  return response.ok;
}

// The server decides whether a write is refused, so one style serves working and broken handlers.
const STYLES = {
  async local({ show }) {
    show();
  },
  async late({ show }) {
    await pause(600);
    show();
  },
  async quiet({ show, save }) {
    if (await save()) show();
  },
  async toast({ show, save }) {
    if (!(await save())) return sayFailed();
    show();
    saySaved();
  },
  async unchecked({ show, save }) {
    await save();
    show();
    saySaved();
  },
  async optimistic({ show, save, undo }) {
    show();
    if (!(await save())) undo();
  },
  async undone({ show, undo }) {
    show();
    await pause(250);
    undo();
  },
};

// For the onlooker. Nothing in the page reads it.
const record = { get, calls: {}, running: 0 };
window.gallery = record;

function handler(control, valueOf = (value) => value) {
  const [style] = (new URLSearchParams(location.search).get(control) ?? "local").split("-");
  if (style === "missing") return undefined;
  return (argument) => {
    const [before, value] = [state[control], valueOf(argument)];
    // Some widgets also report a value that the app gave them.
    if (String(value) === String(before)) return;
    record.calls[control] = (record.calls[control] ?? 0) + 1;
    if (style === "throws") state.project.update(control);
    if (control === "folder") closeDialog();
    record.running++;
    STYLES[style]({
      show: () => set({ [control]: value }),
      undo: () => set({ [control]: before }),
      save: () => write(control, value),
    }).finally(() => record.running--);
  };
}

const FIELDS = ["size", "city", "tags", "digest", "alerts", "plan", "tab", "due", "volume"];

/** Each control's handler, or undefined. That of a field takes the new value. */
export const on = {
  copies: handler("copies", () => state.copies + 1),
  sync: handler("sync", () => "just now"),
  position: handler("position", () => "pinned"),
  folder: handler("folder", () => "Projects"),
  contact: handler("contact", () => state.email),
  ...Object.fromEntries(FIELDS.map((field) => [field, handler(field)])),
};

/** Fits a handler to a library's event, and leaves a missing one missing. */
export const adapt = (handle, read) => handle && ((...event) => handle(read(...event)));

export const onSubmit = adapt(on.contact, (event) => event.preventDefault());

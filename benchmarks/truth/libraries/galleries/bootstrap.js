// The server draws this gallery from bootstrap.jinja, and htmx makes its writes. Only the handlers
// that need no server come from the shared app.
import { Tab, Toast } from "bootstrap";
import "bootstrap/dist/css/bootstrap.css";
import "htmx.org";
import * as app from "./app.js";

const find = (selector) => document.querySelector(selector);

function draw(control, value) {
  const element = document.getElementById(control);
  if (control === "tab") Tab.getOrCreateInstance(find(`[data-bs-target="#${value}"]`)).show();
  else if (control === "plan") find(`[value=${value}]`).checked = true;
  else if (element?.type === "checkbox") element.checked = value;
  else if (element?.matches("input, select")) element.value = value;
  else if (element) element.textContent = value;
}

let drawn = app.get();
app.subscribe((state) => {
  for (const key in state) if (state[key] !== drawn[key]) draw(key, state[key]);
  drawn = state;
});

function say(text) {
  find(".toast-body").textContent = text;
  Toast.getOrCreateInstance(find(".toast")).show();
}

addEventListener("show.bs.modal", app.openDialog);
addEventListener("hide.bs.modal", app.closeDialog);
Object.assign(window, { app, draw, say });

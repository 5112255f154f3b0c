import "fomantic-ui-css/semantic.css";
import $ from "jquery";
import * as app from "./app.js";
import template from "./fomantic_ui.html";

// Its modules look for jQuery on the window as they load.
window.jQuery = $;
await import("fomantic-ui-css/semantic.js");

const { on, adapt } = app;
const initial = app.get();
const widget = (id, kind) => $(`#${id}`).closest(`.${kind}`);
$("#root").html(template);

$("#add").on("click", on.copies);
$("#sync").on("click", on.sync);
$("#actions").dropdown({ action: "hide" });
$("#pin").on("click", on.position);
$(".ui.checkbox").checkbox();
for (const id of ["digest", "alerts"]) {
  $(`#${id}`).on("change", adapt(on[id], (event) => event.target.checked));
}
$("[name=plan]").on("change", adapt(on.plan, (event) => event.target.id));
$(".tabular .item").tab({ onVisible: on.tab });
$(".modal").modal({ onShow: app.openDialog, onHide: app.closeDialog, onApprove: on.folder });
$("#move").on("click", () => $(".modal").modal("show"));
for (const [id, values] of Object.entries({ size: app.SIZES, city: app.CITIES, tags: app.TAGS })) {
  $(`#${id}`).append(values.map((value) => new Option(value, value))).val(initial[id]);
  $(`#${id}`).on("change", adapt(on[id], (event) => $(event.target).val())).dropdown();
}
$(".ui.calendar").calendar({
  type: "date",
  initialDate: app.toDate(initial.due),
  onChange: adapt(on.due, app.toDay),
});
$(".ui.slider").slider({ max: 100, step: 10, start: initial.volume, onChange: on.volume });
$("#email").on("input", (event) => app.typeEmail(event.target.value));
$("form").form({ on: "blur", inline: true, fields: { email: "email" }, onSuccess: app.onSubmit });

const tick = (id, isOn) => widget(id, "checkbox").checkbox(isOn ? "set checked" : "set unchecked");
const choose = (id) => (value) => {
  if (String($(`#${id}`).val()) === String(value)) return;
  widget(id, "selection").dropdown("clear", true).dropdown("set selected", value, true);
};
const DRAW = {
  syncing: (isOn) => $("#sync").toggleClass("loading", isOn),
  digest: (isOn) => tick("digest", isOn),
  alerts: (isOn) => tick("alerts", isOn),
  plan: (plan) => tick(plan, true),
  tab: (tab) => $(".tabular .item").tab("change tab", tab),
  size: choose("size"),
  city: choose("city"),
  tags: choose("tags"),
  due: (day) => widget("due", "calendar").calendar("set date", app.toDate(day), true, false),
  volume: (volume) => $(".ui.slider").slider("set value", volume, false),
};
let drawn = initial;
app.subscribe((state) => {
  const changed = Object.keys(state).filter((key) => state[key] !== drawn[key]);
  drawn = state;
  for (const key of changed) DRAW[key]?.(state[key]);
  for (const element of $("[data-shows]")) {
    const text = String(state[element.dataset.shows]);
    if (element.textContent !== text) element.textContent = text;
  }
});
app.onNotice(({ kind, text }) => $.toast({ class: kind, message: text }));

import "@quasar/extras/material-icons/material-icons.css";
import { Notify, Quasar, Ripple } from "quasar";
import "quasar/dist/quasar.prod.css";
import { createApp } from "vue";
import { onNotice } from "./app.js";
import Gallery from "./quasar.vue";

onNotice(({ kind, text }) =>
  Notify.create({ type: kind === "error" ? "negative" : "positive", message: text }),
);
createApp(Gallery).use(Quasar, { plugins: { Notify }, directives: { Ripple } }).mount("#root");

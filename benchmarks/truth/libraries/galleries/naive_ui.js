import { createDiscreteApi } from "naive-ui";
import { createApp } from "vue";
import { onNotice } from "./app.js";
import Gallery from "./naive_ui.vue";

const { message } = createDiscreteApi(["message"]);
onNotice(({ kind, text }) => message[kind](text));
createApp(Gallery).mount("#root");

import ElementPlus, { ElMessage } from "element-plus";
import "element-plus/dist/index.css";
import { createApp } from "vue";
import { onNotice } from "./app.js";
import Gallery from "./element_plus.vue";

onNotice(({ kind, text }) => ElMessage[kind](text));
createApp(Gallery).use(ElementPlus).mount("#root");

import Aura from "@primeuix/themes/aura";
import PrimeVue from "primevue/config";
import ToastService from "primevue/toastservice";
import { createApp } from "vue";
import Gallery from "./primevue.vue";

createApp(Gallery).use(PrimeVue, { theme: { preset: Aura } }).use(ToastService).mount("#root");

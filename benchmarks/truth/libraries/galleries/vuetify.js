import "vuetify/styles";
import { createApp } from "vue";
import { createVuetify } from "vuetify";
import * as components from "vuetify/components";
import * as directives from "vuetify/directives";
import { aliases, mdi } from "vuetify/iconsets/mdi-svg";
import Gallery from "./vuetify.vue";

const icons = { defaultSet: "mdi", aliases, sets: { mdi } };
createApp(Gallery).use(createVuetify({ components, directives, icons })).mount("#root");

<script setup>
import {
  Button, Checkbox, DatePicker, Dialog, IftaLabel, InputText, Menu, Message, MultiSelect,
  RadioButton, Select, Slider, Tab, TabList, TabPanel, TabPanels, Tabs, Toast, ToggleSwitch, useToast,
} from "primevue";
import { computed, ref, shallowRef } from "vue";
import * as app from "./app.js";

const { on } = app;
const state = shallowRef();
app.subscribe((next) => (state.value = next));
const toast = useToast();
app.onNotice(({ kind, text }) => toast.add({ severity: kind, summary: text, life: 5000 }));

const menu = ref();
const ACTIONS = [{ label: "Pin to top", command: on.position }, { label: "Rename", disabled: true }];
const day = computed(() => state.value.due);
const due = computed(() => app.toDate(day.value));
const onDue = app.adapt(on.due, app.toDay);
</script>

<template>
  <Toast position="bottom-right" />
  <main class="gallery">
    <section>
      <Button label="Add copy" @click="on.copies" />
      <p>Copies: {{ state.copies }}</p>
    </section>
    <section>
      <Button label="Sync now" outlined :loading="state.syncing" @click="on.sync" />
      <p>Last sync: {{ state.sync }}</p>
    </section>
    <section>
      <Button label="Actions" severity="secondary" aria-haspopup="true" aria-controls="actions"
        @click="menu.toggle($event)" />
      <Menu id="actions" ref="menu" popup :model="ACTIONS" />
      <p>Position: {{ state.position }}</p>
    </section>
    <section>
      <p>
        <Checkbox binary input-id="digest" :model-value="state.digest" @update:model-value="on.digest" />
        <label for="digest"> Weekly digest</label>
      </p>
      <p>
        <ToggleSwitch input-id="alerts" :model-value="state.alerts" @update:model-value="on.alerts" />
        <label for="alerts"> Alerts</label>
      </p>
      <p v-for="plan in app.PLANS" :key="plan">
        <RadioButton name="plan" :input-id="plan" :value="plan" :model-value="state.plan"
          @update:model-value="on.plan" />
        <label :for="plan">{{ plan }}</label>
      </p>
    </section>
    <Tabs :value="state.tab" @update:value="on.tab">
      <TabList>
        <Tab v-for="(text, tab) in app.PANELS" :key="tab" :value="tab">{{ tab }}</Tab>
      </TabList>
      <TabPanels>
        <TabPanel v-for="(text, tab) in app.PANELS" :key="tab" :value="tab">{{ text }}</TabPanel>
      </TabPanels>
    </Tabs>
    <section>
      <Button label="Move project" severity="secondary" @click="app.openDialog" />
      <Dialog modal header="Move this project?" :visible="state.dialog" @update:visible="app.closeDialog">
        It will be listed under Projects.
        <template #footer>
          <Button label="Cancel" severity="secondary" @click="app.closeDialog" />
          <Button label="Move it" @click="on.folder" />
        </template>
      </Dialog>
      <p>Folder: {{ state.folder }}</p>
    </section>
    <Select aria-label="Size" :options="app.SIZES" :model-value="state.size"
      @update:model-value="on.size" />
    <Select aria-label="City" filter :options="app.CITIES" :model-value="state.city"
      @update:model-value="on.city" />
    <MultiSelect aria-label="Tags" display="chip" :options="app.TAGS" :model-value="state.tags"
      @update:model-value="on.tags" />
    <IftaLabel>
      <DatePicker input-id="due" :model-value="due" @update:model-value="onDue" />
      <label for="due">Due date</label>
    </IftaLabel>
    <Slider aria-label="Volume" :step="10" :model-value="state.volume" @update:model-value="on.volume" />
    <form @submit.prevent="on.contact">
      <IftaLabel>
        <InputText id="email" :model-value="state.email" @update:model-value="app.typeEmail"
          @blur="app.checkEmail" />
        <label for="email">Email</label>
      </IftaLabel>
      <Button type="submit" label="Save contact" />
      <Message v-if="state.emailHint" size="small" variant="simple">{{ state.emailHint }}</Message>
      <p>Contact: {{ state.contact }}</p>
    </form>
  </main>
</template>

<script setup>
import {
  NButton, NCheckbox, NDatePicker, NDropdown, NFlex, NForm, NFormItem, NInput, NModal, NRadio,
  NRadioGroup, NSelect, NSlider, NSwitch, NTabPane, NTabs,
} from "naive-ui";
import { shallowRef } from "vue";
import * as app from "./app.js";

const { on } = app;
const state = shallowRef();
app.subscribe((next) => (state.value = next));
const options = (values) => values.map((value) => ({ label: value, value }));
const [sizes, cities, tags] = [app.SIZES, app.CITIES, app.TAGS].map(options);
const actions = [
  { label: "Pin to top", key: "pin" },
  { label: "Rename", key: "rename", disabled: true },
];
const rules = {
  email: { pattern: /^\S+@\S+$/, message: "Enter an email address.", trigger: "blur" },
};
</script>

<template>
  <main class="gallery">
    <section>
      <NButton type="primary" @click="on.copies">Add copy</NButton>
      <p>Copies: {{ state.copies }}</p>
    </section>
    <section>
      <NButton :loading="state.syncing" @click="on.sync">Sync now</NButton>
      <p>Last sync: {{ state.sync }}</p>
    </section>
    <section>
      <NDropdown trigger="click" :options="actions" @select="on.position">
        <NButton>Actions</NButton>
      </NDropdown>
      <p>Position: {{ state.position }}</p>
    </section>
    <NFlex vertical>
      <NCheckbox :checked="state.digest" @update:checked="on.digest">Weekly digest</NCheckbox>
      <NFlex>
        <NSwitch aria-labelledby="alerts" :value="state.alerts" @update:value="on.alerts" />
        <span id="alerts">Alerts</span>
      </NFlex>
      <NRadioGroup name="plan" :value="state.plan" @update:value="on.plan">
        <NRadio v-for="plan in app.PLANS" :key="plan" :value="plan">{{ plan }}</NRadio>
      </NRadioGroup>
    </NFlex>
    <NTabs type="line" animated :value="state.tab" @update:value="on.tab">
      <NTabPane v-for="(text, tab) in app.PANELS" :key="tab" :name="tab">{{ text }}</NTabPane>
    </NTabs>
    <section>
      <NButton @click="app.openDialog">Move project</NButton>
      <NModal preset="dialog" title="Move this project?" content="It will be listed under Projects."
        positive-text="Move it" negative-text="Cancel" :show="state.dialog"
        @update:show="app.closeDialog" @positive-click="on.folder" />
      <p>Folder: {{ state.folder }}</p>
    </section>
    <NFormItem label="Size">
      <NSelect id="size" :options="sizes" :value="state.size" @update:value="on.size" />
    </NFormItem>
    <NFormItem label="City">
      <NSelect id="city" filterable :options="cities" :value="state.city" @update:value="on.city" />
    </NFormItem>
    <NFormItem label="Tags">
      <NSelect id="tags" multiple :options="tags" :value="state.tags" @update:value="on.tags" />
    </NFormItem>
    <NFormItem label="Due date">
      <NDatePicker type="date" placeholder="Due date" value-format="yyyy-MM-dd"
        :formatted-value="state.due" @update:formatted-value="on.due" />
    </NFormItem>
    <NFormItem label="Volume">
      <NSlider :step="10" :value="state.volume" @update:value="on.volume" />
    </NFormItem>
    <NForm :model="state" :rules="rules" @submit="app.onSubmit">
      <NFormItem label="Email" path="email" :label-props="{ for: 'email' }">
        <NInput :input-props="{ id: 'email' }" :value="state.email" @update:value="app.typeEmail" />
      </NFormItem>
      <NButton type="primary" attr-type="submit">Save contact</NButton>
      <p>Contact: {{ state.contact }}</p>
    </NForm>
  </main>
</template>

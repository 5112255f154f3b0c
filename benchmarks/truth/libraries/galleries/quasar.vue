<script setup>
import {
  ClosePopup as vClosePopup, QBtn, QBtnDropdown, QCard, QCardActions, QCardSection, QCheckbox, QDate,
  QDialog, QForm, QInput, QItem, QItemSection, QList, QPopupProxy, QRadio, QSelect, QSlider, QTab,
  QTabPanel, QTabPanels, QTabs, QToggle,
} from "quasar";
import { ref, shallowRef } from "vue";
import * as app from "./app.js";

const { on } = app;
const state = shallowRef();
app.subscribe((next) => (state.value = next));
const calendar = ref();
const cities = ref(app.CITIES);
const isEmail = (text) => /^\S+@\S+$/.test(text) || "Enter an email address.";

function search(text, update) {
  const isMatch = (city) => city.toLowerCase().includes(text.toLowerCase());
  update(() => (cities.value = app.CITIES.filter(isMatch)));
}

function chooseDay(day) {
  calendar.value.hide();
  on.due?.(day);
}
</script>

<template>
  <main class="gallery">
    <section>
      <QBtn color="primary" label="Add copy" @click="on.copies" />
      <p>Copies: {{ state.copies }}</p>
    </section>
    <section>
      <QBtn label="Sync now" :loading="state.syncing" @click="on.sync" />
      <p>Last sync: {{ state.sync }}</p>
    </section>
    <section>
      <QBtnDropdown label="Actions">
        <QList>
          <QItem v-close-popup clickable @click="on.position"><QItemSection>Pin to top</QItemSection></QItem>
          <QItem disable><QItemSection>Rename</QItemSection></QItem>
        </QList>
      </QBtnDropdown>
      <p>Position: {{ state.position }}</p>
    </section>
    <section>
      <QCheckbox label="Weekly digest" :model-value="state.digest" @update:model-value="on.digest" />
      <QToggle label="Alerts" :model-value="state.alerts" @update:model-value="on.alerts" />
      <div>
        <QRadio v-for="plan in app.PLANS" :key="plan" :val="plan" :label="plan"
          :model-value="state.plan" @update:model-value="on.plan" />
      </div>
    </section>
    <section>
      <QTabs :model-value="state.tab" @update:model-value="on.tab">
        <QTab v-for="(text, tab) in app.PANELS" :key="tab" :name="tab" :label="tab" />
      </QTabs>
      <QTabPanels animated :model-value="state.tab">
        <QTabPanel v-for="(text, tab) in app.PANELS" :key="tab" :name="tab">{{ text }}</QTabPanel>
      </QTabPanels>
    </section>
    <section>
      <QBtn label="Move project" @click="app.openDialog" />
      <QDialog :model-value="state.dialog" @update:model-value="app.closeDialog">
        <QCard>
          <QCardSection class="text-h6">Move this project?</QCardSection>
          <QCardSection>It will be listed under Projects.</QCardSection>
          <QCardActions align="right">
            <QBtn v-close-popup flat label="Cancel" />
            <QBtn v-close-popup flat label="Move it" @click="on.folder" />
          </QCardActions>
        </QCard>
      </QDialog>
      <p>Folder: {{ state.folder }}</p>
    </section>
    <QSelect filled label="Size" :options="app.SIZES" :model-value="state.size"
      @update:model-value="on.size" />
    <QSelect filled use-input label="City" :options="cities" :model-value="state.city"
      @filter="search" @update:model-value="on.city" />
    <QSelect filled multiple use-chips label="Tags" :options="app.TAGS" :model-value="state.tags"
      @update:model-value="on.tags" />
    <QInput filled readonly label="Due date" :model-value="state.due">
      <template #append>
        <QBtn flat round icon="event" aria-label="Choose date">
          <QPopupProxy ref="calendar">
            <QDate mask="YYYY-MM-DD" :model-value="state.due" @update:model-value="chooseDay" />
          </QPopupProxy>
        </QBtn>
      </template>
    </QInput>
    <QSlider label aria-label="Volume" :step="10" :model-value="state.volume"
      @update:model-value="on.volume" />
    <QForm @submit="on.contact">
      <QInput filled lazy-rules label="Email" :rules="[isEmail]" :model-value="state.email"
        @update:model-value="app.typeEmail" />
      <QBtn type="submit" color="primary" label="Save contact" />
      <p>Contact: {{ state.contact }}</p>
    </QForm>
  </main>
</template>

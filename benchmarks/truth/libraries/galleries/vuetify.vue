<script setup>
import { shallowRef } from "vue";
import * as app from "./app.js";

const { on } = app;
const state = shallowRef();
app.subscribe((next) => (state.value = next));
const onDue = app.adapt(on.due, app.toDay);
const isEmail = (text) => /^\S+@\S+$/.test(text) || "Enter an email address.";
</script>

<template>
  <v-app>
    <main class="gallery">
      <section>
        <v-btn color="primary" @click="on.copies">Add copy</v-btn>
        <p>Copies: {{ state.copies }}</p>
      </section>
      <section>
        <v-btn :loading="state.syncing" @click="on.sync">Sync now</v-btn>
        <p>Last sync: {{ state.sync }}</p>
      </section>
      <section>
        <v-menu>
          <template #activator="{ props }"><v-btn v-bind="props">Actions</v-btn></template>
          <v-list>
            <v-list-item link title="Pin to top" @click="on.position" />
            <v-list-item disabled title="Rename" />
          </v-list>
        </v-menu>
        <p>Position: {{ state.position }}</p>
      </section>
      <section>
        <v-checkbox hide-details label="Weekly digest" :model-value="state.digest"
          @update:model-value="on.digest" />
        <v-switch hide-details color="primary" label="Alerts" :model-value="state.alerts"
          @update:model-value="on.alerts" />
        <v-radio-group hide-details inline :model-value="state.plan" @update:model-value="on.plan">
          <v-radio v-for="plan in app.PLANS" :key="plan" :label="plan" :value="plan" />
        </v-radio-group>
      </section>
      <section>
        <v-tabs :model-value="state.tab" @update:model-value="on.tab">
          <v-tab v-for="(text, tab) in app.PANELS" :key="tab" :value="tab">{{ tab }}</v-tab>
        </v-tabs>
        <v-tabs-window :model-value="state.tab">
          <v-tabs-window-item v-for="(text, tab) in app.PANELS" :key="tab" :value="tab">
            {{ text }}
          </v-tabs-window-item>
        </v-tabs-window>
      </section>
      <section>
        <v-btn @click="app.openDialog">Move project</v-btn>
        <v-dialog max-width="400" :model-value="state.dialog" @update:model-value="app.closeDialog">
          <v-card title="Move this project?" text="It will be listed under Projects.">
            <template #actions>
              <v-btn @click="app.closeDialog">Cancel</v-btn>
              <v-btn @click="on.folder">Move it</v-btn>
            </template>
          </v-card>
        </v-dialog>
        <p>Folder: {{ state.folder }}</p>
      </section>
      <v-select label="Size" :items="app.SIZES" :model-value="state.size"
        @update:model-value="on.size" />
      <v-autocomplete label="City" :items="app.CITIES" :model-value="state.city"
        @update:model-value="on.city" />
      <v-select multiple chips label="Tags" :items="app.TAGS" :model-value="state.tags"
        @update:model-value="on.tags" />
      <v-date-input label="Due date" :model-value="app.toDate(state.due)" @update:model-value="onDue" />
      <v-slider thumb-label label="Volume" name="Volume" :step="10" :model-value="state.volume"
        @update:model-value="on.volume" />
      <v-form validate-on="blur" @submit.prevent="on.contact">
        <v-text-field label="Email" hint="We only write about this project." :rules="[isEmail]"
          :model-value="state.email" @update:model-value="app.typeEmail" />
        <v-btn type="submit" color="primary">Save contact</v-btn>
        <p>Contact: {{ state.contact }}</p>
      </v-form>
    </main>
    <v-snackbar :model-value="Boolean(state.notice)" :color="state.notice?.kind"
      :text="state.notice?.text" @update:model-value="app.clearNotice" />
  </v-app>
</template>

<script setup>
import { shallowRef } from "vue";
import * as app from "./app.js";

const { on } = app;
const state = shallowRef();
app.subscribe((next) => (state.value = next));
const RULES = { email: { required: true, type: "email", trigger: "blur" } };
</script>

<template>
  <main class="gallery">
    <section>
      <el-button type="primary" @click="on.copies">Add copy</el-button>
      <p>Copies: {{ state.copies }}</p>
    </section>
    <section>
      <el-button :loading="state.syncing" @click="on.sync">Sync now</el-button>
      <p>Last sync: {{ state.sync }}</p>
    </section>
    <section>
      <el-dropdown trigger="click" @command="on.position">
        <el-button>Actions</el-button>
        <template #dropdown>
          <el-dropdown-menu>
            <el-dropdown-item command="pin">Pin to top</el-dropdown-item>
            <el-dropdown-item disabled>Rename</el-dropdown-item>
          </el-dropdown-menu>
        </template>
      </el-dropdown>
      <p>Position: {{ state.position }}</p>
    </section>
    <section>
      <el-checkbox label="Weekly digest" :model-value="state.digest" @update:model-value="on.digest" />
      <el-form-item label="Alerts">
        <el-switch :model-value="state.alerts" @update:model-value="on.alerts" />
      </el-form-item>
      <el-radio-group aria-label="Plan" :model-value="state.plan" @update:model-value="on.plan">
        <el-radio v-for="plan in app.PLANS" :key="plan" :value="plan">{{ plan }}</el-radio>
      </el-radio-group>
    </section>
    <el-tabs :model-value="state.tab" @update:model-value="on.tab">
      <el-tab-pane v-for="(text, tab) in app.PANELS" :key="tab" :name="tab" :label="tab">
        {{ text }}
      </el-tab-pane>
    </el-tabs>
    <section>
      <el-button @click="app.openDialog">Move project</el-button>
      <el-dialog title="Move this project?" width="400" :model-value="state.dialog"
        @update:model-value="app.closeDialog">
        It will be listed under Projects.
        <template #footer>
          <el-button @click="app.closeDialog">Cancel</el-button>
          <el-button type="primary" @click="on.folder">Move it</el-button>
        </template>
      </el-dialog>
      <p>Folder: {{ state.folder }}</p>
    </section>
    <el-form-item label="Size">
      <el-select :model-value="state.size" @update:model-value="on.size">
        <el-option v-for="size in app.SIZES" :key="size" :value="size" />
      </el-select>
    </el-form-item>
    <el-form-item label="City">
      <el-select filterable :model-value="state.city" @update:model-value="on.city">
        <el-option v-for="city in app.CITIES" :key="city" :value="city" />
      </el-select>
    </el-form-item>
    <el-form-item label="Tags">
      <el-select multiple :model-value="state.tags" @update:model-value="on.tags">
        <el-option v-for="tag in app.TAGS" :key="tag" :value="tag" />
      </el-select>
    </el-form-item>
    <el-form-item label="Due date">
      <el-date-picker value-format="YYYY-MM-DD" :model-value="state.due" @update:model-value="on.due" />
    </el-form-item>
    <el-slider aria-label="Volume" :step="10" :model-value="state.volume"
      @update:model-value="on.volume" />
    <el-form status-icon :model="state" :rules="RULES" @submit.prevent>
      <el-form-item label="Email" prop="email">
        <el-input :model-value="state.email" @update:model-value="app.typeEmail" />
      </el-form-item>
      <el-button type="primary" @click="on.contact">Save contact</el-button>
      <p>Contact: {{ state.contact }}</p>
    </el-form>
  </main>
</template>

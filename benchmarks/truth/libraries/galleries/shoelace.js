import "@shoelace-style/shoelace/dist/shoelace.js";
import "@shoelace-style/shoelace/dist/themes/light.css";
import { html, render } from "lit";
import { guard } from "lit/directives/guard.js";
import * as app from "./app.js";

const { on, adapt } = app;
const value = (handle) => adapt(handle, (event) => event.target.value);
const checked = (handle) => adapt(handle, (event) => event.target.checked);
const options = (values) => values.map((each) => html`<sl-option value=${each}>${each}</sl-option>`);

const gallery = (state) => html`
  <main class="gallery">
    <section>
      <sl-button variant="primary" @click=${on.copies}>Add copy</sl-button>
      <p>Copies: ${state.copies}</p>
    </section>
    <section>
      <sl-button ?loading=${state.syncing} @click=${on.sync}>Sync now</sl-button>
      <p>Last sync: ${state.sync}</p>
    </section>
    <section>
      <sl-dropdown>
        <sl-button slot="trigger" caret>Actions</sl-button>
        <sl-menu @sl-select=${on.position}>
          <sl-menu-item>Pin to top</sl-menu-item>
          <sl-menu-item disabled>Rename</sl-menu-item>
        </sl-menu>
      </sl-dropdown>
      <p>Position: ${state.position}</p>
    </section>
    <section>
      <sl-checkbox .checked=${state.digest} @sl-change=${checked(on.digest)}>Weekly digest</sl-checkbox>
      <sl-switch .checked=${state.alerts} @sl-change=${checked(on.alerts)}>Alerts</sl-switch>
      <sl-radio-group label="Plan" .value=${state.plan} @sl-change=${value(on.plan)}>
        ${app.PLANS.map((plan) => html`<sl-radio value=${plan}>${plan}</sl-radio>`)}
      </sl-radio-group>
    </section>
    <sl-tab-group @sl-tab-show=${adapt(on.tab, (event) => event.detail.name)}>
      ${Object.entries(app.PANELS).map(([tab, text]) => html`
        <sl-tab slot="nav" panel=${tab}>${tab}</sl-tab>
        <sl-tab-panel name=${tab}>${text}</sl-tab-panel>
      `)}
    </sl-tab-group>
    <section>
      <sl-button @click=${app.openDialog}>Move project</sl-button>
      <sl-dialog label="Move this project?" .open=${state.dialog} @sl-hide=${app.closeDialog}>
        It will be listed under Projects.
        <sl-button slot="footer" @click=${app.closeDialog}>Cancel</sl-button>
        <sl-button slot="footer" variant="primary" @click=${on.folder}>Move it</sl-button>
      </sl-dialog>
      <p>Folder: ${state.folder}</p>
    </section>
    <sl-select label="Size" .value=${state.size} @sl-change=${value(on.size)}>
      ${options(app.SIZES)}
    </sl-select>
    <sl-select label="Tags" multiple .value=${guard([state.tags], () => state.tags)}
      @sl-change=${value(on.tags)}>
      ${options(app.TAGS)}
    </sl-select>
    <sl-input label="Due date" type="date" .value=${state.due} @sl-change=${value(on.due)}></sl-input>
    <sl-range label="Volume" step="10" .value=${state.volume} @sl-change=${value(on.volume)}></sl-range>
    <form @submit=${app.onSubmit}>
      <sl-input label="Email" help-text=${state.emailHint || "Required"}
        @sl-input=${value(app.typeEmail)} @sl-blur=${app.checkEmail}></sl-input>
      <sl-button type="submit" variant="primary">Save contact</sl-button>
      <p>Contact: ${state.contact}</p>
    </form>
  </main>
`;

const root = document.getElementById("root");
let shownTab = app.get().tab;
app.subscribe((state) => {
  render(gallery(state), root);
  // The group has no property for its tab.
  if (state.tab !== shownTab) root.querySelector("sl-tab-group").show((shownTab = state.tab));
});
app.onNotice(({ kind, text }) => {
  const variant = kind === "error" ? "danger" : kind;
  const alert = document.body.appendChild(document.createElement("sl-alert"));
  Object.assign(alert, { variant, duration: 5000, textContent: text }).toast();
});

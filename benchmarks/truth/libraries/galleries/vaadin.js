import "@vaadin/button";
import "@vaadin/checkbox";
import "@vaadin/combo-box";
import "@vaadin/confirm-dialog";
import "@vaadin/date-picker";
import "@vaadin/menu-bar";
import "@vaadin/multi-select-combo-box";
import "@vaadin/radio-group";
import "@vaadin/select";
import "@vaadin/slider";
import "@vaadin/tabs";
import "@vaadin/tabsheet";
import "@vaadin/text-field";
import { Notification } from "@vaadin/notification";
import { html, render } from "lit";
import { guard } from "lit/directives/guard.js";
import * as app from "./app.js";

const { on, adapt } = app;
const read = (handle, key = "value") => adapt(handle, (event) => event.target[key]);
const ACTIONS = [
  { text: "Actions", children: [{ text: "Pin to top" }, { text: "Rename", disabled: true }] },
];
const SIZES = app.SIZES.map((size) => ({ label: size, value: size }));
const TABS = Object.keys(app.PANELS);

const gallery = (state) => html`
  <main class="gallery">
    <section>
      <vaadin-button theme="primary" @click=${on.copies}>Add copy</vaadin-button>
      <p>Copies: ${state.copies}</p>
    </section>
    <section>
      <vaadin-button ?disabled=${state.syncing} @click=${on.sync}>Sync now</vaadin-button>
      <p>Last sync: ${state.sync}</p>
    </section>
    <section>
      <vaadin-menu-bar .items=${ACTIONS} @item-selected=${on.position}></vaadin-menu-bar>
      <p>Position: ${state.position}</p>
    </section>
    <section>
      <vaadin-checkbox label="Weekly digest" .checked=${state.digest}
        @change=${read(on.digest, "checked")}></vaadin-checkbox>
      <vaadin-radio-group label="Plan" .value=${state.plan} @change=${read(on.plan)}>
        ${app.PLANS.map((plan) => html`
          <vaadin-radio-button value=${plan} label=${plan}></vaadin-radio-button>
        `)}
      </vaadin-radio-group>
    </section>
    <vaadin-tabsheet>
      <vaadin-tabs slot="tabs" .selected=${TABS.indexOf(state.tab)}
        @selected-changed=${adapt(on.tab, (event) => TABS[event.detail.value])}>
        ${TABS.map((tab) => html`<vaadin-tab id=${tab}>${tab}</vaadin-tab>`)}
      </vaadin-tabs>
      ${TABS.map((tab) => html`<div tab=${tab}>${app.PANELS[tab]}</div>`)}
    </vaadin-tabsheet>
    <section>
      <vaadin-button @click=${app.openDialog}>Move project</vaadin-button>
      <vaadin-confirm-dialog header="Move this project?" confirm-text="Move it" cancel-button-visible
        .opened=${state.dialog} @closed=${app.closeDialog} @confirm=${on.folder}>
        It will be listed under Projects.
      </vaadin-confirm-dialog>
      <p>Folder: ${state.folder}</p>
    </section>
    <vaadin-select label="Size" .items=${SIZES} .value=${state.size}
      @change=${read(on.size)}></vaadin-select>
    <vaadin-combo-box label="City" .items=${app.CITIES} .value=${state.city}
      @change=${read(on.city)}></vaadin-combo-box>
    <vaadin-multi-select-combo-box label="Tags" auto-expand-horizontally .items=${app.TAGS}
      .selectedItems=${guard([state.tags], () => state.tags)}
      @change=${read(on.tags, "selectedItems")}></vaadin-multi-select-combo-box>
    <vaadin-date-picker label="Due date" .value=${state.due}
      @change=${read(on.due)}></vaadin-date-picker>
    <vaadin-slider label="Volume" step="10" .value=${state.volume}
      @change=${read(on.volume)}></vaadin-slider>
    <section>
      <vaadin-text-field label="Email" helper-text=${state.emailHint || "Required"}
        @input=${read(app.typeEmail)} @focusout=${app.checkEmail}></vaadin-text-field>
      <vaadin-button theme="primary" @click=${on.contact}>Save contact</vaadin-button>
      <p>Contact: ${state.contact}</p>
    </section>
  </main>
`;

app.subscribe((state) => render(gallery(state), document.getElementById("root")));
app.onNotice(({ kind, text }) => Notification.show(text, { theme: kind }));

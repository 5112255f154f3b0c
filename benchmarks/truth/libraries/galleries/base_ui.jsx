import "./base_ui.css";
import {
  Button, Checkbox, Combobox, Dialog, Field, Menu, Radio, RadioGroup, Select, Slider, Switch, Tabs,
  Toast,
} from "@base-ui/react";
import { useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on } = app;
const toasts = Toast.createToastManager();
app.onNotice(({ kind, text }) => toasts.add({ title: text, type: kind }));

function Toasts() {
  return Toast.useToastManager().toasts.map((toast) => (
    <Toast.Root key={toast.id} toast={toast} className="popup"><Toast.Title /></Toast.Root>
  ));
}

function Choice({ label, values, ...props }) {
  return (
    <Field.Root>
      <Field.Label>{label}</Field.Label>
      <Select.Root {...props}>
        <Select.Trigger><Select.Value /> <Select.Icon /></Select.Trigger>
        <Select.Portal>
          <Select.Positioner alignItemWithTrigger={!props.multiple}>
            <Select.Popup className="popup">
              <Select.List>
                {values.map((value) => (
                  <Select.Item key={value} value={value} className="item">
                    <Select.ItemText>{value}</Select.ItemText>
                    <Select.ItemIndicator />
                  </Select.Item>
                ))}
              </Select.List>
            </Select.Popup>
          </Select.Positioner>
        </Select.Portal>
      </Select.Root>
    </Field.Root>
  );
}

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  return (
    <main className="gallery">
      <section>
        <Button onClick={on.copies}>Add copy</Button>
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button disabled={state.syncing} focusableWhenDisabled onClick={on.sync}>
          {state.syncing ? "Syncing…" : "Sync now"}
        </Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <Menu.Root>
          <Menu.Trigger>Actions</Menu.Trigger>
          <Menu.Portal>
            <Menu.Positioner>
              <Menu.Popup className="popup">
                <Menu.Item className="item" onClick={on.position}>Pin to top</Menu.Item>
                <Menu.Item className="item" disabled>Rename</Menu.Item>
              </Menu.Popup>
            </Menu.Positioner>
          </Menu.Portal>
        </Menu.Root>
        <p>Position: {state.position}</p>
      </section>
      <section>
        <label>
          <Checkbox.Root className="box" checked={state.digest} onCheckedChange={on.digest} />
          Weekly digest
        </label>
        <label>
          <Switch.Root className="switch" checked={state.alerts} onCheckedChange={on.alerts}>
            <Switch.Thumb className="thumb" />
          </Switch.Root>
          Alerts
        </label>
        <RadioGroup aria-label="Plan" value={state.plan} onValueChange={on.plan}>
          {app.PLANS.map((plan) => (
            <label key={plan}><Radio.Root className="box round" value={plan} />{plan}</label>
          ))}
        </RadioGroup>
      </section>
      <Tabs.Root value={state.tab} onValueChange={on.tab}>
        <Tabs.List>
          {Object.keys(app.PANELS).map((tab) => <Tabs.Tab key={tab} value={tab}>{tab}</Tabs.Tab>)}
        </Tabs.List>
        {Object.entries(app.PANELS).map(([tab, text]) => (
          <Tabs.Panel key={tab} value={tab}>{text}</Tabs.Panel>
        ))}
      </Tabs.Root>
      <section>
        <Dialog.Root open={state.dialog} onOpenChange={(dialog) => app.set({ dialog })}>
          <Dialog.Trigger>Move project</Dialog.Trigger>
          <Dialog.Portal>
            <Dialog.Backdrop className="backdrop" />
            <Dialog.Popup className="popup dialog">
              <Dialog.Title>Move this project?</Dialog.Title>
              <Dialog.Description>It will be listed under Projects.</Dialog.Description>
              <Dialog.Close>Cancel</Dialog.Close>
              <Button onClick={on.folder}>Move it</Button>
            </Dialog.Popup>
          </Dialog.Portal>
        </Dialog.Root>
        <p>Folder: {state.folder}</p>
      </section>
      <Choice label="Size" values={app.SIZES} value={state.size} onValueChange={on.size} />
      <Field.Root>
        <Field.Label>City</Field.Label>
        <Combobox.Root items={app.CITIES} value={state.city}
          onValueChange={on.city && ((city) => city && on.city(city))}>
          <Combobox.Input />
          <Combobox.Portal>
            <Combobox.Positioner>
              <Combobox.Popup className="popup">
                <Combobox.List>
                  {(city) => (
                    <Combobox.Item key={city} value={city} className="item">
                      {city}
                      <Combobox.ItemIndicator />
                    </Combobox.Item>
                  )}
                </Combobox.List>
              </Combobox.Popup>
            </Combobox.Positioner>
          </Combobox.Portal>
        </Combobox.Root>
      </Field.Root>
      <Choice multiple label="Tags" values={app.TAGS} value={state.tags} onValueChange={on.tags} />
      <Slider.Root step={10} value={state.volume} onValueChange={on.volume}>
        Volume: <Slider.Value />
        <Slider.Control className="slider">
          <Slider.Track className="track"><Slider.Thumb className="thumb" aria-label="Volume" /></Slider.Track>
        </Slider.Control>
      </Slider.Root>
      <form onSubmit={app.onSubmit}>
        <Field.Root>
          <Field.Label>Email</Field.Label>
          <Field.Control value={state.email} onValueChange={app.typeEmail} onBlur={app.checkEmail} />
          <Field.Description>{state.emailHint || "Required"}</Field.Description>
        </Field.Root>
        <Button type="submit">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <Toast.Provider toastManager={toasts}>
    <Gallery />
    <Toast.Portal><Toast.Viewport className="toasts"><Toasts /></Toast.Viewport></Toast.Portal>
  </Toast.Provider>,
);

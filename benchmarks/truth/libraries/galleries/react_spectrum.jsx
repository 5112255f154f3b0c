import {
  ActionButton, AlertDialog, Button, Checkbox, ComboBox, DatePicker, defaultTheme, DialogTrigger,
  Form, Item, Menu, MenuTrigger, Picker, Provider, Radio, RadioGroup, Slider, Switch, TabList,
  TabPanels, Tabs, TextField, ToastContainer, ToastQueue,
} from "@adobe/react-spectrum";
import { parseDate } from "@internationalized/date";
import { useMemo, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const items = (values) => values.map((value) => <Item key={value}>{value}</Item>);
const checkEmail = (text) => (/^\S+@\S+$/.test(text) ? null : "Enter an email address.");
app.onNotice(({ kind, text }) =>
  ToastQueue[kind === "error" ? "negative" : "positive"](text, { timeout: 5000 }),
);

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  const due = useMemo(() => parseDate(state.due), [state.due]);
  return (
    <main className="gallery">
      <section>
        <Button variant="accent" onPress={on.copies}>Add copy</Button>
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button variant="primary" isPending={state.syncing} onPress={on.sync}>Sync now</Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <MenuTrigger>
          <ActionButton>Actions</ActionButton>
          <Menu disabledKeys={["Rename"]} onAction={on.position}>
            {items(["Pin to top", "Rename"])}
          </Menu>
        </MenuTrigger>
        <p>Position: {state.position}</p>
      </section>
      <section>
        <Checkbox isSelected={state.digest} onChange={on.digest}>Weekly digest</Checkbox>
        <Switch isSelected={state.alerts} onChange={on.alerts}>Alerts</Switch>
        <RadioGroup label="Plan" orientation="horizontal" value={state.plan} onChange={on.plan}>
          {app.PLANS.map((plan) => <Radio key={plan} value={plan}>{plan}</Radio>)}
        </RadioGroup>
      </section>
      <Tabs aria-label="Project" selectedKey={state.tab} onSelectionChange={on.tab}>
        <TabList>{items(Object.keys(app.PANELS))}</TabList>
        <TabPanels>
          {Object.entries(app.PANELS).map(([tab, text]) => <Item key={tab}>{text}</Item>)}
        </TabPanels>
      </Tabs>
      <section>
        <DialogTrigger isOpen={state.dialog} onOpenChange={(dialog) => app.set({ dialog })}>
          <ActionButton>Move project</ActionButton>
          <AlertDialog variant="confirmation" title="Move this project?" cancelLabel="Cancel"
            primaryActionLabel="Move it" onPrimaryAction={on.folder}>
            It will be listed under Projects.
          </AlertDialog>
        </DialogTrigger>
        <p>Folder: {state.folder}</p>
      </section>
      <Picker label="Size" selectedKey={state.size} onSelectionChange={on.size}>
        {items(app.SIZES)}
      </Picker>
      <ComboBox label="City" selectedKey={state.city} onSelectionChange={on.city}>
        {items(app.CITIES)}
      </ComboBox>
      <DatePicker label="Due date" value={due} onChange={adapt(on.due, String)} />
      <Slider label="Volume" step={10} value={state.volume} onChange={on.volume} />
      <Form validationBehavior="native" onSubmit={app.onSubmit}>
        <TextField label="Email" validate={checkEmail} description={state.emailHint || "Required"}
          value={state.email} onChange={app.typeEmail} onBlur={app.checkEmail} />
        <Button type="submit" variant="accent">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </Form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <Provider theme={defaultTheme}>
    <Gallery />
    <ToastContainer />
  </Provider>,
);

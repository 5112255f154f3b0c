import {
  Button, Checkbox, Combobox, Dialog, DialogActions, DialogBody, DialogContent, DialogSurface,
  DialogTitle, DialogTrigger, Dropdown, Field, FluentProvider, Input, Menu, MenuButton, MenuItem,
  MenuList, MenuPopover, MenuTrigger, Option, Radio, RadioGroup, Slider, Spinner, Switch, Tab,
  TabList, Toast, Toaster, ToastTitle, useToastController, webLightTheme,
} from "@fluentui/react-components";
import { DatePicker } from "@fluentui/react-datepicker-compat";
import { useEffect, useMemo, useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const read = (handle, key) => adapt(handle, (event, data) => data[key]);
const options = (values) => values.map((value) => <Option key={value}>{value}</Option>);

function City({ city }) {
  // The app owns the field's text too, which is the search while there is one.
  const [search, setSearch] = useState(null);
  const isMatch = (each) => each.toLowerCase().includes(search?.toLowerCase() ?? "");
  return (
    <Combobox value={search ?? city} selectedOptions={[city]}
      onChange={(event) => setSearch(event.target.value)}
      onOpenChange={(event, { open }) => open || setSearch(null)}
      onOptionSelect={on.city && ((event, { optionValue }) => optionValue && on.city(optionValue))}>
      {options(app.CITIES.filter(isMatch))}
    </Combobox>
  );
}

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  const due = useMemo(() => app.toDate(state.due), [state.due]);
  const { dispatchToast } = useToastController();
  useEffect(() => {
    app.onNotice(({ kind, text }) =>
      dispatchToast(<Toast><ToastTitle>{text}</ToastTitle></Toast>, { intent: kind }),
    );
  }, [dispatchToast]);
  return (
    <main className="gallery">
      <section>
        <Button appearance="primary" onClick={on.copies}>Add copy</Button>
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button disabledFocusable={state.syncing} icon={state.syncing ? <Spinner size="tiny" /> : null}
          onClick={on.sync}>
          Sync now
        </Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <Menu>
          <MenuTrigger disableButtonEnhancement><MenuButton>Actions</MenuButton></MenuTrigger>
          <MenuPopover>
            <MenuList>
              <MenuItem onClick={on.position}>Pin to top</MenuItem>
              <MenuItem disabled>Rename</MenuItem>
            </MenuList>
          </MenuPopover>
        </Menu>
        <p>Position: {state.position}</p>
      </section>
      <section>
        <Checkbox label="Weekly digest" checked={state.digest} onChange={read(on.digest, "checked")} />
        <Switch label="Alerts" checked={state.alerts} onChange={read(on.alerts, "checked")} />
        <Field label="Plan">
          <RadioGroup layout="horizontal" value={state.plan} onChange={read(on.plan, "value")}>
            {app.PLANS.map((plan) => <Radio key={plan} value={plan} label={plan} />)}
          </RadioGroup>
        </Field>
      </section>
      <section>
        <TabList selectedValue={state.tab} onTabSelect={read(on.tab, "value")}>
          {Object.keys(app.PANELS).map((tab) => <Tab key={tab} id={tab} value={tab}>{tab}</Tab>)}
        </TabList>
        <p role="tabpanel" aria-labelledby={state.tab}>{app.PANELS[state.tab]}</p>
      </section>
      <section>
        <Dialog open={state.dialog} onOpenChange={(event, { open }) => app.set({ dialog: open })}>
          <DialogTrigger disableButtonEnhancement><Button>Move project</Button></DialogTrigger>
          <DialogSurface>
            <DialogBody>
              <DialogTitle>Move this project?</DialogTitle>
              <DialogContent>It will be listed under Projects.</DialogContent>
              <DialogActions>
                <Button appearance="primary" onClick={on.folder}>Move it</Button>
                <DialogTrigger disableButtonEnhancement><Button>Cancel</Button></DialogTrigger>
              </DialogActions>
            </DialogBody>
          </DialogSurface>
        </Dialog>
        <p>Folder: {state.folder}</p>
      </section>
      <Field label="Size">
        <Dropdown value={state.size} selectedOptions={[state.size]}
          onOptionSelect={read(on.size, "optionValue")}>
          {options(app.SIZES)}
        </Dropdown>
      </Field>
      <Field label="City"><City city={state.city} /></Field>
      <Field label="Tags">
        <Dropdown multiselect value={state.tags.join(", ")} selectedOptions={state.tags}
          onOptionSelect={read(on.tags, "selectedOptions")}>
          {options(app.TAGS)}
        </Dropdown>
      </Field>
      <Field label="Due date">
        <DatePicker value={due} onSelectDate={adapt(on.due, app.toDay)} />
      </Field>
      <Field label="Volume">
        <Slider step={10} value={state.volume} onChange={read(on.volume, "value")} />
      </Field>
      <form onSubmit={app.onSubmit}>
        <Field label="Email" hint={state.emailHint || "Required"}>
          <Input value={state.email} onChange={read(app.typeEmail, "value")} onBlur={app.checkEmail} />
        </Field>
        <Button type="submit" appearance="primary">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <FluentProvider theme={webLightTheme}>
    <Gallery />
    <Toaster />
  </FluentProvider>,
);

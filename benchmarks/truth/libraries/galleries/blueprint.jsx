import "@blueprintjs/core/lib/css/blueprint.css";
import "@blueprintjs/datetime/lib/css/blueprint-datetime.css";
import "@blueprintjs/select/lib/css/blueprint-select.css";
import {
  Button, Checkbox, Dialog, DialogBody, DialogFooter, FormGroup, InputGroup, Menu, MenuItem,
  OverlaysProvider, OverlayToaster, PopoverNext, RadioGroup, Slider, Switch, Tab, Tabs,
} from "@blueprintjs/core";
import { DateInput } from "@blueprintjs/datetime";
import { MultiSelect, Select, Suggest } from "@blueprintjs/select";
import { enUS } from "date-fns/locale";
import { useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const read = (handle, key) => adapt(handle, (event) => event.target[key]);
const isMatch = (query, item) => item.toLowerCase().includes(query.toLowerCase());
const toggled = (all, one) => (all.includes(one) ? all.filter((each) => each !== one) : [...all, one]);
const option = (chosen) => (item, { handleClick, handleFocus, modifiers, ref }) => (
  <MenuItem key={item} ref={ref} text={item} roleStructure="listoption" active={modifiers.active}
    selected={chosen.includes(item)} onClick={handleClick} onFocus={handleFocus} />
);

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  const toggleTag = adapt(on.tags, (tag) => toggled(state.tags, tag));
  const actions = (
    <Menu>
      <MenuItem text="Pin to top" onClick={on.position} />
      <MenuItem text="Rename" disabled />
    </Menu>
  );
  return (
    <main className="gallery">
      <section>
        <Button intent="primary" text="Add copy" onClick={on.copies} />
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button text="Sync now" loading={state.syncing} onClick={on.sync} />
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <PopoverNext content={actions} placement="bottom-start"><Button text="Actions" /></PopoverNext>
        <p>Position: {state.position}</p>
      </section>
      <section>
        <Checkbox label="Weekly digest" checked={state.digest} onChange={read(on.digest, "checked")} />
        <Switch label="Alerts" checked={state.alerts} onChange={read(on.alerts, "checked")} />
        <RadioGroup inline label="Plan" options={app.PLANS.map((value) => ({ value }))}
          selectedValue={state.plan} onChange={read(on.plan, "value")} />
      </section>
      <Tabs id="tabs" selectedTabId={state.tab} onChange={on.tab}>
        {Object.entries(app.PANELS).map(([tab, text]) => (
          <Tab key={tab} id={tab} title={tab} panel={<p>{text}</p>} />
        ))}
      </Tabs>
      <section>
        <Button text="Move project" onClick={app.openDialog} />
        <Dialog title="Move this project?" isOpen={state.dialog} onClose={app.closeDialog}>
          <DialogBody>It will be listed under Projects.</DialogBody>
          <DialogFooter actions={<>
            <Button text="Cancel" onClick={app.closeDialog} />
            <Button intent="primary" text="Move it" onClick={on.folder} />
          </>} />
        </Dialog>
        <p>Folder: {state.folder}</p>
      </section>
      <FormGroup label="Size">
        <Select items={app.SIZES} itemRenderer={option([state.size])} filterable={false}
          onItemSelect={on.size} popoverTargetProps={{ "aria-label": "Size" }}>
          <Button text={state.size} endIcon="caret-down" fill />
        </Select>
      </FormGroup>
      <FormGroup label="City" labelFor="city">
        <Suggest items={app.CITIES} itemRenderer={option([state.city])} itemPredicate={isMatch}
          selectedItem={state.city} inputValueRenderer={String} inputProps={{ id: "city" }}
          onItemSelect={on.city} />
      </FormGroup>
      <FormGroup label="Tags">
        <MultiSelect items={app.TAGS} itemRenderer={option(state.tags)} itemPredicate={isMatch}
          selectedItems={state.tags} tagRenderer={String} onItemSelect={toggleTag}
          onRemove={toggleTag} popoverTargetProps={{ "aria-label": "Tags" }} />
      </FormGroup>
      <FormGroup label="Due date" labelFor="due">
        <DateInput locale={enUS} dateFnsFormat="yyyy-MM-dd" inputProps={{ id: "due" }}
          value={state.due} onChange={on.due} />
      </FormGroup>
      <FormGroup label="Volume">
        <Slider max={100} stepSize={10} labelStepSize={50} value={state.volume} onChange={on.volume}
          handleHtmlProps={{ "aria-label": "Volume" }} />
      </FormGroup>
      <form onSubmit={app.onSubmit}>
        <FormGroup label="Email" labelFor="email" helperText={state.emailHint || "Required"}>
          <InputGroup id="email" value={state.email} onValueChange={app.typeEmail}
            onBlur={app.checkEmail} />
        </FormGroup>
        <Button type="submit" intent="primary" text="Save contact" />
        <p>Contact: {state.contact}</p>
      </form>
    </main>
  );
}

const toaster = OverlayToaster.create({ position: "bottom-right" });
app.onNotice(async ({ kind, text }) =>
  (await toaster).show({ message: text, intent: kind === "error" ? "danger" : kind }),
);
createRoot(document.getElementById("root")).render(<OverlaysProvider><Gallery /></OverlaysProvider>);

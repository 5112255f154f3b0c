import {
  Button, ChakraProvider, Checkbox, Combobox, createListCollection, createToaster, DatePicker,
  defaultSystem, Dialog, Field, HStack, Input, Menu, parseDate, Portal, RadioGroup, Select, Slider,
  Stack, Switch, Tabs, Toast, Toaster, useFilter, useListCollection,
} from "@chakra-ui/react";
import { useMemo, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const checked = (handle) => adapt(handle, (details) => details.checked);
const value = (handle) => adapt(handle, (details) => details.value);
const first = (handle) => adapt(handle, (details) => details.value[0]);
const [sizes, tags] = [app.SIZES, app.TAGS].map((items) => createListCollection({ items }));
const toaster = createToaster({ placement: "bottom-end" });
app.onNotice(({ kind, text }) => toaster.create({ type: kind, title: text }));

function Choice({ label, collection, ...props }) {
  return (
    <Select.Root collection={collection} {...props}>
      <Select.HiddenSelect />
      <Select.Label>{label}</Select.Label>
      <Select.Control>
        <Select.Trigger><Select.ValueText /></Select.Trigger>
        <Select.IndicatorGroup><Select.Indicator /></Select.IndicatorGroup>
      </Select.Control>
      <Portal>
        <Select.Positioner>
          <Select.Content>
            {collection.items.map((item) => (
              <Select.Item key={item} item={item}>{item}<Select.ItemIndicator /></Select.Item>
            ))}
          </Select.Content>
        </Select.Positioner>
      </Portal>
    </Select.Root>
  );
}

function City({ city }) {
  const { contains } = useFilter({ sensitivity: "base" });
  const { collection, filter } = useListCollection({ initialItems: app.CITIES, filter: contains });
  return (
    <Combobox.Root collection={collection} value={[city]} onValueChange={first(on.city)}
      onInputValueChange={({ inputValue, reason }) => filter(reason === "input-change" ? inputValue : "")}>
      <Combobox.Label>City</Combobox.Label>
      <Combobox.Control>
        <Combobox.Input />
        <Combobox.IndicatorGroup><Combobox.Trigger /></Combobox.IndicatorGroup>
      </Combobox.Control>
      <Portal>
        <Combobox.Positioner>
          <Combobox.Content>
            <Combobox.Empty>No city found</Combobox.Empty>
            {collection.items.map((item) => (
              <Combobox.Item key={item} item={item}>{item}<Combobox.ItemIndicator /></Combobox.Item>
            ))}
          </Combobox.Content>
        </Combobox.Positioner>
      </Portal>
    </Combobox.Root>
  );
}

function Due({ day }) {
  const days = useMemo(() => [parseDate(day)], [day]);
  return (
    <DatePicker.Root value={days} onValueChange={adapt(on.due, (details) => String(details.value[0]))}>
      <DatePicker.Label>Due date</DatePicker.Label>
      <DatePicker.Control>
        <DatePicker.Input />
        <DatePicker.IndicatorGroup><DatePicker.Trigger>▾</DatePicker.Trigger></DatePicker.IndicatorGroup>
      </DatePicker.Control>
      <Portal>
        <DatePicker.Positioner>
          <DatePicker.Content>
            <DatePicker.View view="day"><DatePicker.Header /><DatePicker.DayTable /></DatePicker.View>
            <DatePicker.View view="month"><DatePicker.Header /><DatePicker.MonthTable /></DatePicker.View>
            <DatePicker.View view="year"><DatePicker.Header /><DatePicker.YearTable /></DatePicker.View>
          </DatePicker.Content>
        </DatePicker.Positioner>
      </Portal>
    </DatePicker.Root>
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
        <Button variant="outline" loading={state.syncing} onClick={on.sync}>Sync now</Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <Menu.Root onSelect={on.position}>
          <Menu.Trigger asChild><Button variant="outline">Actions</Button></Menu.Trigger>
          <Portal>
            <Menu.Positioner>
              <Menu.Content>
                <Menu.Item value="pin">Pin to top</Menu.Item>
                <Menu.Item value="rename" disabled>Rename</Menu.Item>
              </Menu.Content>
            </Menu.Positioner>
          </Portal>
        </Menu.Root>
        <p>Position: {state.position}</p>
      </section>
      <Stack align="start">
        <Checkbox.Root checked={state.digest} onCheckedChange={checked(on.digest)}>
          <Checkbox.HiddenInput />
          <Checkbox.Control />
          <Checkbox.Label>Weekly digest</Checkbox.Label>
        </Checkbox.Root>
        <Switch.Root checked={state.alerts} onCheckedChange={checked(on.alerts)}>
          <Switch.HiddenInput />
          <Switch.Control />
          <Switch.Label>Alerts</Switch.Label>
        </Switch.Root>
        <RadioGroup.Root value={state.plan} onValueChange={value(on.plan)}>
          <HStack gap="6">
            {app.PLANS.map((plan) => (
              <RadioGroup.Item key={plan} value={plan}>
                <RadioGroup.ItemHiddenInput />
                <RadioGroup.ItemIndicator />
                <RadioGroup.ItemText>{plan}</RadioGroup.ItemText>
              </RadioGroup.Item>
            ))}
          </HStack>
        </RadioGroup.Root>
      </Stack>
      <Tabs.Root value={state.tab} onValueChange={value(on.tab)}>
        <Tabs.List>
          {Object.keys(app.PANELS).map((tab) => <Tabs.Trigger key={tab} value={tab}>{tab}</Tabs.Trigger>)}
        </Tabs.List>
        {Object.entries(app.PANELS).map(([tab, text]) => (
          <Tabs.Content key={tab} value={tab}>{text}</Tabs.Content>
        ))}
      </Tabs.Root>
      <section>
        <Dialog.Root open={state.dialog} onOpenChange={({ open }) => app.set({ dialog: open })}>
          <Dialog.Trigger asChild><Button variant="outline">Move project</Button></Dialog.Trigger>
          <Portal>
            <Dialog.Backdrop />
            <Dialog.Positioner>
              <Dialog.Content>
                <Dialog.Header><Dialog.Title>Move this project?</Dialog.Title></Dialog.Header>
                <Dialog.Body>It will be listed under Projects.</Dialog.Body>
                <Dialog.Footer>
                  <Dialog.ActionTrigger asChild><Button variant="outline">Cancel</Button></Dialog.ActionTrigger>
                  <Button onClick={on.folder}>Move it</Button>
                </Dialog.Footer>
              </Dialog.Content>
            </Dialog.Positioner>
          </Portal>
        </Dialog.Root>
        <p>Folder: {state.folder}</p>
      </section>
      <Choice label="Size" collection={sizes} value={[state.size]} onValueChange={first(on.size)} />
      <City city={state.city} />
      <Choice multiple label="Tags" collection={tags} value={state.tags} onValueChange={value(on.tags)} />
      <Due day={state.due} />
      <Slider.Root step={10} value={[state.volume]} onValueChange={first(on.volume)}>
        <Slider.Label>Volume</Slider.Label>
        <Slider.Control>
          <Slider.Track><Slider.Range /></Slider.Track>
          <Slider.Thumbs />
        </Slider.Control>
      </Slider.Root>
      <form onSubmit={app.onSubmit}>
        <Field.Root>
          <Field.Label>Email</Field.Label>
          <Input value={state.email} onChange={(event) => app.typeEmail(event.target.value)}
            onBlur={app.checkEmail} />
          <Field.HelperText>{state.emailHint || "Required"}</Field.HelperText>
        </Field.Root>
        <Button type="submit">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <ChakraProvider value={defaultSystem}>
    <Gallery />
    <Portal>
      <Toaster toaster={toaster}>
        {(toast) => (
          <Toast.Root width="sm"><Toast.Indicator /><Toast.Title>{toast.title}</Toast.Title></Toast.Root>
        )}
      </Toaster>
    </Portal>
  </ChakraProvider>,
);

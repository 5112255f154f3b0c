import {
  Button, Checkbox, Group, MantineProvider, Menu, Modal, MultiSelect, Radio, Select, Slider, Stack,
  Switch, Tabs, TextInput,
} from "@mantine/core";
import "@mantine/core/styles.css";
import { DateInput } from "@mantine/dates";
import "@mantine/dates/styles.css";
import { Notifications, notifications } from "@mantine/notifications";
import "@mantine/notifications/styles.css";
import { useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const checked = (handle) => adapt(handle, (event) => event.currentTarget.checked);
app.onNotice(({ kind, text }) =>
  notifications.show({ message: text, color: kind === "error" ? "red" : "green" }),
);

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  return (
    <main className="gallery">
      <section>
        <Button onClick={on.copies}>Add copy</Button>
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button variant="light" loading={state.syncing} onClick={on.sync}>Sync now</Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <Menu shadow="md">
          <Menu.Target><Button variant="default">Actions</Button></Menu.Target>
          <Menu.Dropdown>
            <Menu.Item onClick={on.position}>Pin to top</Menu.Item>
            <Menu.Item disabled>Rename</Menu.Item>
          </Menu.Dropdown>
        </Menu>
        <p>Position: {state.position}</p>
      </section>
      <Stack gap="xs">
        <Checkbox label="Weekly digest" checked={state.digest} onChange={checked(on.digest)} />
        <Switch label="Alerts" checked={state.alerts} onChange={checked(on.alerts)} />
        <Radio.Group label="Plan" value={state.plan} onChange={on.plan}>
          <Group>{app.PLANS.map((plan) => <Radio key={plan} value={plan} label={plan} />)}</Group>
        </Radio.Group>
      </Stack>
      <Tabs value={state.tab} onChange={on.tab}>
        <Tabs.List>
          {Object.keys(app.PANELS).map((tab) => <Tabs.Tab key={tab} value={tab}>{tab}</Tabs.Tab>)}
        </Tabs.List>
        {Object.entries(app.PANELS).map(([tab, text]) => (
          <Tabs.Panel key={tab} value={tab}>{text}</Tabs.Panel>
        ))}
      </Tabs>
      <section>
        <Button variant="default" onClick={app.openDialog}>Move project</Button>
        <Modal title="Move this project?" opened={state.dialog} onClose={app.closeDialog}>
          It will be listed under Projects.
          <Group justify="flex-end" mt="md">
            <Button variant="default" onClick={app.closeDialog}>Cancel</Button>
            <Button onClick={on.folder}>Move it</Button>
          </Group>
        </Modal>
        <p>Folder: {state.folder}</p>
      </section>
      <Select label="Size" data={app.SIZES} value={state.size} onChange={on.size} />
      <Select label="City" searchable data={app.CITIES} value={state.city} onChange={on.city} />
      <MultiSelect label="Tags" data={app.TAGS} value={state.tags} onChange={on.tags} />
      <DateInput label="Due date" value={state.due} onChange={on.due} />
      <Slider thumbLabel="Volume" step={10} value={state.volume} onChange={on.volume} />
      <form onSubmit={app.onSubmit}>
        <TextInput label="Email" description={state.emailHint || "Required"} value={state.email}
          onChange={(event) => app.typeEmail(event.currentTarget.value)} onBlur={app.checkEmail} />
        <Button type="submit" mt="xs">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <MantineProvider>
    <Notifications />
    <Gallery />
  </MantineProvider>,
);

import {
  Button, Checkbox, DatePicker, Dropdown, Form, Input, message, Modal, Radio, Select, Slider, Space,
  Switch, Tabs,
} from "antd";
import "antd/dist/reset.css";
import dayjs from "dayjs";
import { useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const options = (values) => values.map((value) => ({ value, label: value }));
const TABS = Object.entries(app.PANELS).map(([key, children]) => ({ key, label: key, children }));
const ACTIONS = [
  { key: "pin", label: "Pin to top", onClick: on.position },
  { key: "rename", label: "Rename", disabled: true },
];
app.onNotice(({ kind, text }) => message[kind](text));

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  return (
    <main className="gallery">
      <section>
        <Button type="primary" onClick={on.copies}>Add copy</Button>
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button loading={state.syncing} onClick={on.sync}>Sync now</Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <Dropdown trigger={["click"]} menu={{ items: ACTIONS }}><Button>Actions</Button></Dropdown>
        <p>Position: {state.position}</p>
      </section>
      <Space orientation="vertical">
        <Checkbox checked={state.digest} onChange={adapt(on.digest, (event) => event.target.checked)}>
          Weekly digest
        </Checkbox>
        <label><Switch checked={state.alerts} onChange={on.alerts} /> Alerts</label>
        <Radio.Group options={app.PLANS} value={state.plan}
          onChange={adapt(on.plan, (event) => event.target.value)} />
      </Space>
      <Tabs items={TABS} activeKey={state.tab} onChange={on.tab} />
      <section>
        <Button onClick={app.openDialog}>Move project</Button>
        <Modal title="Move this project?" okText="Move it" open={state.dialog} onOk={on.folder}
          onCancel={app.closeDialog}>
          It will be listed under Projects.
        </Modal>
        <p>Folder: {state.folder}</p>
      </section>
      <Form.Item label="Size" htmlFor="size">
        <Select id="size" options={options(app.SIZES)} value={state.size} onChange={on.size} />
      </Form.Item>
      <Form.Item label="City" htmlFor="city">
        <Select id="city" showSearch options={options(app.CITIES)} value={state.city}
          onChange={on.city} />
      </Form.Item>
      <Form.Item label="Tags" htmlFor="tags">
        <Select id="tags" mode="multiple" options={options(app.TAGS)} value={state.tags}
          onChange={on.tags} />
      </Form.Item>
      <Form.Item label="Due date" htmlFor="due">
        <DatePicker id="due" value={dayjs(state.due)}
          onChange={adapt(on.due, (date, text) => text)} />
      </Form.Item>
      <Slider ariaLabelForHandle="Volume" step={10} value={state.volume} onChange={on.volume} />
      <Form onFinish={on.contact} onValuesChange={({ email }) => app.typeEmail(email)}>
        <Form.Item label="Email" name="email" hasFeedback validateTrigger="onBlur"
          rules={[{ required: true, type: "email" }]}>
          <Input />
        </Form.Item>
        <Button type="primary" htmlType="submit">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </Form>
    </main>
  );
}

createRoot(document.getElementById("root")).render(<Gallery />);

<script>
  // The package's index would have every one of its components compiled.
  import Button from "carbon-components-svelte/src/Button/Button.svelte";
  import Checkbox from "carbon-components-svelte/src/Checkbox/Checkbox.svelte";
  import ComboBox from "carbon-components-svelte/src/ComboBox/ComboBox.svelte";
  import DatePicker from "carbon-components-svelte/src/DatePicker/DatePicker.svelte";
  import DatePickerInput from "carbon-components-svelte/src/DatePicker/DatePickerInput.svelte";
  import Dropdown from "carbon-components-svelte/src/Dropdown/Dropdown.svelte";
  import Form from "carbon-components-svelte/src/Form/Form.svelte";
  import Modal from "carbon-components-svelte/src/Modal/Modal.svelte";
  import MultiSelect from "carbon-components-svelte/src/MultiSelect/MultiSelect.svelte";
  import ToastNotification from "carbon-components-svelte/src/Notification/ToastNotification.svelte";
  import OverflowMenu from "carbon-components-svelte/src/OverflowMenu/OverflowMenu.svelte";
  import OverflowMenuItem from "carbon-components-svelte/src/OverflowMenu/OverflowMenuItem.svelte";
  import RadioButton from "carbon-components-svelte/src/RadioButton/RadioButton.svelte";
  import RadioButtonGroup from "carbon-components-svelte/src/RadioButtonGroup/RadioButtonGroup.svelte";
  import Slider from "carbon-components-svelte/src/Slider/Slider.svelte";
  import Tab from "carbon-components-svelte/src/Tabs/Tab.svelte";
  import TabContent from "carbon-components-svelte/src/Tabs/TabContent.svelte";
  import Tabs from "carbon-components-svelte/src/Tabs/Tabs.svelte";
  import TextInput from "carbon-components-svelte/src/TextInput/TextInput.svelte";
  import Toggle from "carbon-components-svelte/src/Toggle/Toggle.svelte";
  import * as app from "./app.js";

  const { on } = app;
  const now = { subscribe: app.subscribe };
  const items = (values) => values.map((value) => ({ id: value, text: value }));
  const TABS = Object.keys(app.PANELS);
  const { size, city, tags, digest, alerts, plan, tab, due, volume } = $derived($now);
</script>

<main class="gallery">
  <section>
    <Button on:click={on.copies}>Add copy</Button>
    <p>Copies: {$now.copies}</p>
  </section>
  <section>
    <Button kind="tertiary" loading={$now.syncing} on:click={on.sync}>Sync now</Button>
    <p>Last sync: {$now.sync}</p>
  </section>
  <section>
    <OverflowMenu aria-label="Actions" iconDescription="Actions">
      <OverflowMenuItem text="Pin to top" on:click={on.position} />
      <OverflowMenuItem text="Rename" disabled />
    </OverflowMenu>
    <p>Position: {$now.position}</p>
  </section>
  <section>
    <Checkbox labelText="Weekly digest" checked={digest}
      on:change={(event) => on.digest?.(event.target.checked)} />
    <Toggle labelText="Alerts" toggled={alerts} on:toggle={({ detail }) => on.alerts?.(detail.toggled)} />
    <RadioButtonGroup legendText="Plan" name="plan" selected={plan}
      on:change={({ detail }) => on.plan?.(detail)}>
      {#each app.PLANS as value (value)}<RadioButton labelText={value} {value} />{/each}
    </RadioButtonGroup>
  </section>
  <section>
    <Tabs selected={TABS.indexOf(tab)} on:change={({ detail }) => on.tab?.(TABS[detail])}>
      {#each TABS as label (label)}<Tab {label} />{/each}
      <svelte:fragment slot="content">
        {#each TABS as label (label)}<TabContent>{app.PANELS[label]}</TabContent>{/each}
      </svelte:fragment>
    </Tabs>
  </section>
  <section>
    <Button kind="secondary" on:click={app.openDialog}>Move project</Button>
    <p>Folder: {$now.folder}</p>
  </section>
  <Dropdown labelText="Size" items={items(app.SIZES)} selectedId={size}
    on:select={({ detail }) => on.size?.(detail.selectedId)} />
  <ComboBox labelText="City" items={items(app.CITIES)} selectedId={city} clearFilterOnOpen
    shouldFilterItem={(item, text) => item.text.toLowerCase().includes(text.toLowerCase())}
    on:select={({ detail }) => on.city?.(detail.selectedId)} />
  <MultiSelect labelText="Tags" label="Choose tags" items={items(app.TAGS)} selectedIds={tags}
    on:select={({ detail }) => on.tags?.(detail.selectedIds)} />
  <DatePicker datePickerType="single" dateFormat="Y-m-d" value={due}
    on:change={({ detail }) => on.due?.(detail.dateStr ?? detail)}>
    <DatePickerInput labelText="Due date" pattern=".*" />
  </DatePicker>
  <Slider labelText="Volume" hideTextInput step={10} value={volume}
    on:change={({ detail }) => on.volume?.(detail)} />
  <Form on:submit={app.onSubmit}>
    <TextInput labelText="Email" helperText={$now.emailHint || "Required"}
      on:input={({ detail }) => app.typeEmail(detail)} on:blur={app.checkEmail} />
    <Button type="submit">Save contact</Button>
    <p>Contact: {$now.contact}</p>
  </Form>
  {#if $now.notice}<ToastNotification kind={$now.notice.kind} title={$now.notice.text} />{/if}
</main>
<Modal modalHeading="Move this project?" primaryButtonText="Move it" secondaryButtonText="Cancel"
  open={$now.dialog} on:close={app.closeDialog} on:click:button--secondary={app.closeDialog}
  on:submit={on.folder}>
  It will be listed under Projects.
</Modal>

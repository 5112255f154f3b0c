<script>
  import { parseDate } from "@internationalized/date";
  import {
    AlertDialog, Button, Checkbox, Combobox, DatePicker, DropdownMenu, Label, RadioGroup, Select,
    Slider, Switch, Tabs,
  } from "bits-ui";
  import * as app from "./app.js";

  const { on } = app;
  const now = { subscribe: app.subscribe };
  let search = $state("");
  const cities = $derived(app.CITIES.filter((city) => city.toLowerCase().includes(search)));
  const due = $derived(parseDate($now.due));
</script>

{#snippet choices(Item, values)}
  {#each values as value (value)}
    <Item {value} label={value} class="item">
      {#snippet children({ selected })}
        {value}{#if selected}<span aria-hidden="true">✓</span>{/if}
      {/snippet}
    </Item>
  {/each}
{/snippet}

<main class="gallery">
  <section>
    <Button.Root onclick={on.copies}>Add copy</Button.Root>
    <p>Copies: {$now.copies}</p>
  </section>
  <section>
    <Button.Root disabled={$now.syncing} onclick={on.sync}>
      {$now.syncing ? "Syncing…" : "Sync now"}
    </Button.Root>
    <p>Last sync: {$now.sync}</p>
  </section>
  <section>
    <DropdownMenu.Root>
      <DropdownMenu.Trigger>Actions</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content class="popup" align="start">
          <DropdownMenu.Item class="item" onSelect={on.position}>Pin to top</DropdownMenu.Item>
          <DropdownMenu.Item class="item" disabled>Rename</DropdownMenu.Item>
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
    <p>Position: {$now.position}</p>
  </section>
  <section>
    <p>
      <Checkbox.Root id="digest" bind:checked={() => $now.digest, (value) => on.digest?.(value)}>
        {#snippet children({ checked })}<span aria-hidden="true">{checked ? "✓" : ""}</span>{/snippet}
      </Checkbox.Root>
      <Label.Root for="digest">Weekly digest</Label.Root>
    </p>
    <p>
      <Switch.Root id="alerts" bind:checked={() => $now.alerts, (value) => on.alerts?.(value)}>
        <Switch.Thumb />
      </Switch.Root>
      <Label.Root for="alerts">Alerts</Label.Root>
    </p>
    <RadioGroup.Root aria-label="Plan" bind:value={() => $now.plan, (value) => on.plan?.(value)}>
      {#each app.PLANS as plan (plan)}
        <RadioGroup.Item id={plan} value={plan} />
        <Label.Root for={plan}>{plan}</Label.Root>
      {/each}
    </RadioGroup.Root>
  </section>
  <Tabs.Root bind:value={() => $now.tab, (value) => on.tab?.(value)}>
    <Tabs.List>
      {#each Object.keys(app.PANELS) as tab (tab)}
        <Tabs.Trigger value={tab}>{tab}</Tabs.Trigger>
      {/each}
    </Tabs.List>
    {#each Object.entries(app.PANELS) as [tab, text] (tab)}
      <Tabs.Content value={tab}>{text}</Tabs.Content>
    {/each}
  </Tabs.Root>
  <section>
    <AlertDialog.Root bind:open={() => $now.dialog, (dialog) => app.set({ dialog })}>
      <AlertDialog.Trigger>Move project</AlertDialog.Trigger>
      <AlertDialog.Portal>
        <AlertDialog.Overlay class="overlay" />
        <AlertDialog.Content class="popup dialog">
          <AlertDialog.Title>Move this project?</AlertDialog.Title>
          <AlertDialog.Description>It will be listed under Projects.</AlertDialog.Description>
          <AlertDialog.Cancel>Cancel</AlertDialog.Cancel>
          <AlertDialog.Action onclick={on.folder}>Move it</AlertDialog.Action>
        </AlertDialog.Content>
      </AlertDialog.Portal>
    </AlertDialog.Root>
    <p>Folder: {$now.folder}</p>
  </section>
  <Select.Root type="single" bind:value={() => $now.size, (value) => on.size?.(value)}>
    <Select.Trigger aria-label="Size">{$now.size}</Select.Trigger>
    <Select.Portal>
      <Select.Content class="popup">{@render choices(Select.Item, app.SIZES)}</Select.Content>
    </Select.Portal>
  </Select.Root>
  <Combobox.Root type="single" inputValue={$now.city} onOpenChangeComplete={() => (search = "")}
    bind:value={() => $now.city, (value) => on.city?.(value)}>
    <div>
      <Combobox.Input aria-label="City"
        oninput={(event) => (search = event.currentTarget.value.toLowerCase())} />
      <Combobox.Trigger aria-label="Show cities">▾</Combobox.Trigger>
    </div>
    <Combobox.Portal>
      <Combobox.Content class="popup">{@render choices(Combobox.Item, cities)}</Combobox.Content>
    </Combobox.Portal>
  </Combobox.Root>
  <Select.Root type="multiple" bind:value={() => $now.tags, (value) => on.tags?.(value)}>
    <Select.Trigger aria-label="Tags">{$now.tags.join(", ")}</Select.Trigger>
    <Select.Portal>
      <Select.Content class="popup">{@render choices(Select.Item, app.TAGS)}</Select.Content>
    </Select.Portal>
  </Select.Root>
  <DatePicker.Root bind:value={() => due, (date) => date && on.due?.(date.toString())}>
    <div>
      <DatePicker.Label>Due date</DatePicker.Label>
      <DatePicker.Input>
        {#snippet children({ segments })}
          {#each segments as { part, value }}
            <DatePicker.Segment {part}>{value}</DatePicker.Segment>
          {/each}
          <DatePicker.Trigger aria-label="Choose date">▾</DatePicker.Trigger>
        {/snippet}
      </DatePicker.Input>
    </div>
    <DatePicker.Content class="popup">
      <DatePicker.Calendar>
        {#snippet children({ months: [month] })}
          <DatePicker.Heading />
          <DatePicker.Grid>
            <DatePicker.GridBody>
              {#each month.weeks as week}
                <DatePicker.GridRow>
                  {#each week as date}
                    <DatePicker.Cell {date} month={month.value}>
                      <DatePicker.Day class="item" />
                    </DatePicker.Cell>
                  {/each}
                </DatePicker.GridRow>
              {/each}
            </DatePicker.GridBody>
          </DatePicker.Grid>
        {/snippet}
      </DatePicker.Calendar>
    </DatePicker.Content>
  </DatePicker.Root>
  <Slider.Root type="single" step={10} bind:value={() => $now.volume, (value) => on.volume?.(value)}>
    <Slider.Range />
    <Slider.Thumb index={0} aria-label="Volume" />
  </Slider.Root>
  <form onsubmit={app.onSubmit}>
    <Label.Root for="email">Email</Label.Root>
    <input id="email" bind:value={() => $now.email, app.typeEmail} onblur={app.checkEmail} />
    <Button.Root type="submit">Save contact</Button.Root>
    <p>{$now.emailHint}</p>
    <p>Contact: {$now.contact}</p>
  </form>
</main>
{#if $now.notice}<div class="popup notice" role="status">{$now.notice.text}</div>{/if}

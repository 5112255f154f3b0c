import {
  Alert, Autocomplete, Button, Checkbox, CssBaseline, Dialog, DialogActions, DialogContent,
  DialogTitle, FormControlLabel, Menu, MenuItem, Radio, RadioGroup, Slider, Snackbar, Stack, Switch,
  Tab, Tabs, TextField,
} from "@mui/material";
import { DatePicker, LocalizationProvider } from "@mui/x-date-pickers";
import { AdapterDayjs } from "@mui/x-date-pickers/AdapterDayjs";
import dayjs from "dayjs";
import { useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import * as app from "./app.js";

const { on, adapt } = app;
const second = (handle) => adapt(handle, (event, value) => value);

function Gallery() {
  const state = useSyncExternalStore(app.subscribe, app.get);
  const [anchor, setAnchor] = useState(null);
  const closeMenu = () => setAnchor(null);
  return (
    <main className="gallery">
      <section>
        <Button variant="contained" onClick={on.copies}>Add copy</Button>
        <p>Copies: {state.copies}</p>
      </section>
      <section>
        <Button variant="outlined" loading={state.syncing} onClick={on.sync}>Sync now</Button>
        <p>Last sync: {state.sync}</p>
      </section>
      <section>
        <Button aria-haspopup="true" aria-expanded={anchor ? "true" : undefined}
          onClick={(event) => setAnchor(event.currentTarget)}>Actions</Button>
        <Menu anchorEl={anchor} open={Boolean(anchor)} onClose={closeMenu} onClick={closeMenu}>
          <MenuItem onClick={on.position}>Pin to top</MenuItem>
          <MenuItem disabled>Rename</MenuItem>
        </Menu>
        <p>Position: {state.position}</p>
      </section>
      <section>
        <FormControlLabel label="Weekly digest"
          control={<Checkbox checked={state.digest} onChange={second(on.digest)} />} />
        <FormControlLabel label="Alerts"
          control={<Switch checked={state.alerts} onChange={second(on.alerts)} />} />
        <RadioGroup row aria-label="Plan" value={state.plan} onChange={second(on.plan)}>
          {app.PLANS.map((plan) => (
            <FormControlLabel key={plan} value={plan} label={plan} control={<Radio />} />
          ))}
        </RadioGroup>
      </section>
      <section>
        <Tabs value={state.tab} onChange={second(on.tab)}>
          {Object.keys(app.PANELS).map((tab) => <Tab key={tab} value={tab} label={tab} />)}
        </Tabs>
        <p role="tabpanel">{app.PANELS[state.tab]}</p>
      </section>
      <section>
        <Button onClick={app.openDialog}>Move project</Button>
        <Dialog open={state.dialog} onClose={app.closeDialog}>
          <DialogTitle>Move this project?</DialogTitle>
          <DialogContent>It will be listed under Projects.</DialogContent>
          <DialogActions>
            <Button onClick={app.closeDialog}>Cancel</Button>
            <Button onClick={on.folder}>Move it</Button>
          </DialogActions>
        </Dialog>
        <p>Folder: {state.folder}</p>
      </section>
      <TextField select label="Size" value={state.size}
        onChange={adapt(on.size, (event) => event.target.value)}>
        {app.SIZES.map((size) => <MenuItem key={size} value={size}>{size}</MenuItem>)}
      </TextField>
      <Autocomplete disableClearable options={app.CITIES} value={state.city}
        onChange={second(on.city)} renderInput={(props) => <TextField {...props} label="City" />} />
      <Autocomplete multiple disableCloseOnSelect options={app.TAGS} value={state.tags}
        onChange={second(on.tags)} renderInput={(props) => <TextField {...props} label="Tags" />} />
      <DatePicker label="Due date" value={dayjs(state.due)}
        onChange={adapt(on.due, (date) => date?.format("YYYY-MM-DD"))} />
      <Slider aria-label="Volume" step={10} valueLabelDisplay="auto" value={state.volume}
        onChange={second(on.volume)} />
      <Stack component="form" spacing={1} onSubmit={app.onSubmit}>
        <TextField label="Email" value={state.email} helperText={state.emailHint || " "}
          onChange={(event) => app.typeEmail(event.target.value)} onBlur={app.checkEmail} />
        <Button type="submit" variant="contained">Save contact</Button>
        <p>Contact: {state.contact}</p>
      </Stack>
      {state.notice && (
        <Snackbar open autoHideDuration={5000} onClose={app.clearNotice}>
          <Alert severity={state.notice.kind}>{state.notice.text}</Alert>
        </Snackbar>
      )}
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <LocalizationProvider dateAdapter={AdapterDayjs}>
    <CssBaseline />
    <Gallery />
  </LocalizationProvider>,
);

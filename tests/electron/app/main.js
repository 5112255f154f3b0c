// The Electron twin of qt_main.py. It appends all that really happens to the file in WITNESS.
const { appendFileSync } = require("node:fs");
const { basename } = require("node:path");
const { app, BrowserWindow, dialog, Menu } = require("electron");

const record = (what) => appendFileSync(process.env.WITNESS, `${what}\n`);

app.whenReady().then(() => {
  const window = new BrowserWindow({ width: 700, height: 400 });
  const say = (what) => {
    record(what);
    window.webContents.executeJavaScript(`show(${JSON.stringify(what)})`);
  };
  const tidy = () => {
    const question = { title: "Tidy", message: "Erase all notes?", buttons: ["Cancel", "OK"] };
    say(dialog.showMessageBoxSync(window, question) ? "erased" : "kept");
  };
  const saveAs = () => {
    const path = dialog.showSaveDialogSync(window, { title: "Save As", defaultPath: "notes.txt" });
    if (path) say(`saved ${basename(path)}`);
  };
  const submenu = [
    { label: "Sort", accelerator: "CmdOrCtrl+T", click: () => say("sorted") },
    { label: "Save As…", click: saveAs },
    { label: "Broken" },
    { label: "Delete note", accelerator: "CmdOrCtrl+D", click: () => say("deleted") },
    { label: "Quit", click: () => app.quit() },
  ];
  Menu.setApplicationMenu(Menu.buildFromTemplate([{ label: "Notes", submenu }]));
  window.webContents.on("console-message", ({ message }) => {
    if (message === "host tidy") tidy();
    if (message.startsWith("host record ")) record(message.slice("host record ".length));
  });
  window.loadFile("index.html");
});

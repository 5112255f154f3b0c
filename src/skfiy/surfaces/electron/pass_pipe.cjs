// Preloaded into each Node program of a launch, such as npm or Electron's own cli.js. Node passes
// a child only its first three files, so this opens the debugging pipe again as files 3 and 4.

const { ChildProcess } = require("node:child_process");
const { closeSync, openSync } = require("node:fs");

const { REMOTE_DEBUGGING_PIPE: folder, REMOTE_DEBUGGING_PORT: port } = process.env;
const PIPE_FLAG = "--remote-debugging-pipe";
const PORT_FLAG = `--remote-debugging-port=${port}`;
// As package managers quote it in a line for the shell.
const IN_A_LINE = new RegExp(`(?<= )(['"]?)--remote-debugging-port\\\\?=${port}\\1(?= |$)`);

const withPipe = (word) =>
  word === PORT_FLAG ? [PIPE_FLAG, word] : String(word).replace(IN_A_LINE, `${PIPE_FLAG} $&`);

if (folder && !process.type) {
  // A wrapper may refuse a flag that it does not know, as electron-vite does.
  process.argv = process.argv.filter((word) => word !== PIPE_FLAG);

  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const given = options.stdio ?? "pipe";
    const stdio = Array.isArray(given) ? given : [given, given, given];
    const args = (options.args ?? []).flatMap(withPipe);
    const isTaken = stdio.length > 3 || stdio.includes("ipc");
    if (isTaken || !args.some((word) => word.includes(PIPE_FLAG))) return spawn.call(this, options);
    const ends = [openSync(`${folder}/commands`, "r"), openSync(`${folder}/answers`, "w")];
    try {
      return spawn.call(this, { ...options, args, stdio: [stdio[0], stdio[1], stdio[2], ...ends] });
    } finally {
      for (const end of ends) closeSync(end);
    }
  };
}

/**
 * Answers `showOpenFilePicker` and `showDirectoryPicker` through a file input, because a driver
 * can give files only to an input. The page gets handles that read, and never write.
 */

import { step } from "./cause";
import { listen, prototypeOf, wrap } from "./wrap";

/** Keeps the input alive while its chooser is open. */
let chooser: HTMLInputElement | undefined;

function refuseWrite(): Promise<never> {
  return Promise.reject(new DOMException("An uploaded file is read-only.", "NotAllowedError"));
}

/** Builds a handle. Its methods are not enumerable, so that the page can still store it. */
function handle(kind: "file" | "directory", name: string, methods: object): object {
  const permission = async (options?: { mode?: string }) =>
    options?.mode === "readwrite" ? "denied" : "granted";
  const type = kind === "file" ? "FileSystemFileHandle" : "FileSystemDirectoryHandle";
  const made = Object.create(prototypeOf(type) ?? null);
  const members = {
    ...methods,
    queryPermission: permission,
    requestPermission: permission,
    isSameEntry: async (other: unknown) => other === made,
    remove: refuseWrite,
  };
  for (const key of Reflect.ownKeys(members))
    Object.defineProperty(made, key, { value: Reflect.get(members, key) });
  return Object.defineProperties(made, {
    kind: { value: kind, enumerable: true },
    name: { value: name, enumerable: true },
  });
}

function fileHandle(file: File): object {
  return handle("file", file.name, { getFile: async () => file, createWritable: refuseWrite });
}

/** Builds the handle of the folder that is `depth` levels down the paths of all these files. */
function folderHandle(files: File[], depth = 0): object {
  const partOf = (file: File, level: number) => file.webkitRelativePath.split("/")[level];
  const children = new Map<string, object>();
  for (const [name = "", inside] of Map.groupBy(files, (file) => partOf(file, depth + 1))) {
    const first = inside[0] as File;
    const isFile = partOf(first, depth + 2) === undefined;
    children.set(name, isFile ? fileHandle(first) : folderHandle(inside, depth + 1));
  }
  const getter = (kind: string) => async (name: string, options?: { create?: boolean }) => {
    const child = children.get(name);
    if (child && Reflect.get(child, "kind") === kind) return child;
    if (!child && options?.create) return refuseWrite();
    throw new DOMException(`No such ${kind}.`, child ? "TypeMismatchError" : "NotFoundError");
  };
  const iterator = (method: "entries" | "keys" | "values") =>
    async function* () {
      yield* children[method]();
    };
  return handle("directory", partOf(files[0] as File, depth) ?? "", {
    entries: iterator("entries"),
    keys: iterator("keys"),
    values: iterator("values"),
    [Symbol.asyncIterator]: iterator("entries"),
    getFileHandle: getter("file"),
    getDirectoryHandle: getter("directory"),
    removeEntry: refuseWrite,
  });
}

function chooseFiles(properties: {
  multiple?: boolean;
  webkitdirectory?: boolean;
}): Promise<File[]> {
  return new Promise((resolve) => {
    const input = Object.assign(document.createElement("input"), { type: "file" }, properties);
    listen(input, "change", () => resolve([...(input.files ?? [])]));
    chooser = input;
    chooser.showPicker();
  });
}

export function hookFilePickers(): void {
  // Outside a step, a person is at the page, and gets the browser's own picker.
  wrap(window, "showOpenFilePicker", (proceed, [options]) => {
    if (!step.isArmed) return proceed();
    const multiple = Boolean((options as { multiple?: boolean } | undefined)?.multiple);
    return chooseFiles({ multiple }).then((files) => files.map(fileHandle));
  });
  wrap(window, "showDirectoryPicker", (proceed) =>
    step.isArmed
      ? chooseFiles({ webkitdirectory: true }).then((files) => folderHandle(files))
      : proceed(),
  );
}

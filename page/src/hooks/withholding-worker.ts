/** Withholds a worker's socket messages in a sweep. It runs before the worker has timers. */

import { hookWithholding, withholdMessage } from "./withholding";
import { prototypeOf, wrap } from "./wrap";

hookWithholding(() => true);
wrap<WebSocket>(prototypeOf("WebSocket"), "send", (proceed, [data], socket) =>
  withholdMessage(socket.url, data) ? undefined : proceed(),
);

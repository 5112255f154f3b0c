/** A worker's share of withholding. It runs before the worker has timers, and follows no cause. */

import { hookWithholding, withholdMessage } from "./withholding";
import { prototypeOf, wrap } from "./wrap";

hookWithholding(() => true);
wrap<WebSocket>(prototypeOf("WebSocket"), "send", (proceed, [data], socket) =>
  withholdMessage(socket.url, data) ? undefined : proceed(),
);

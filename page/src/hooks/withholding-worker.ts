/** A worker's share of withholding. It runs before the worker has timers, and follows no cause. */

import { hookWithholding, withholds } from "./withholding";
import { prototypeOf, wrap } from "./wrap";

hookWithholding(() => true);
wrap<WebSocket>(prototypeOf("WebSocket"), "send", (proceed, [data], socket) =>
  withholds(socket.url, data) ? undefined : proceed(),
);

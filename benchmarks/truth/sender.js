// Breaks the call that sends a write. It runs in the page's own world, before the app can take its
// own reference to `fetch`, and only in a document that is loaded for this fault.
// It lets everything through until the DevTools client has added the binding that counts its hits.
(fault, pattern, binding) => {
  function textOf(body) {
    if (body instanceof ArrayBuffer || ArrayBuffer.isView(body))
      return new TextDecoder().decode(body);
    return String((body instanceof FormData ? new URLSearchParams(body) : body) ?? "");
  }

  function isDropped(method, url, body) {
    if (!window[binding]) return false;
    const write = `${method.toUpperCase()} ${new URL(url, document.baseURI)} ${textOf(body)}`;
    if (!new RegExp(pattern).test(write)) return false;
    window[binding]("");
    if (fault === "throws") throw new TypeError("Cannot read properties of undefined");
    return true;
  }

  function wrap(owner, name, apply) {
    owner[name] = new Proxy(owner[name], { apply });
  }

  // A request's body can be read only later, so it is noted when the request is made.
  const bodies = new WeakMap();
  window.Request = new Proxy(Request, {
    construct(type, values, subtype) {
      const request = Reflect.construct(type, values, subtype);
      bodies.set(request, values[1]?.body ?? bodies.get(values[0]));
      return request;
    },
  });
  wrap(window, "fetch", (call, self, values) => {
    const [input, init] = values;
    const method = init?.method ?? input.method ?? "GET";
    if (isDropped(method, input.url ?? input, init?.body ?? bodies.get(input)))
      return new Promise(() => {});
    return call.apply(self, values);
  });

  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (call, self, values) => {
    opened.set(self, values.slice(0, 2));
    return call.apply(self, values);
  });
  wrap(XMLHttpRequest.prototype, "send", (call, self, values) => {
    if (!opened.has(self) || !isDropped(...opened.get(self), values[0])) call.apply(self, values);
  });

  wrap(WebSocket.prototype, "send", (call, self, values) => {
    if (!isDropped("SEND", self.url, values[0])) call.apply(self, values);
  });
};

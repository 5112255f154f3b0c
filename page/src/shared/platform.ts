/** Bundled in place of these globals, since a page may declare its own of the same names. */

const platform = globalThis;

// biome-ignore-start lint/suspicious/noShadowRestrictedNames: that is the purpose.
export const { Map, Set, WeakMap, WeakSet, Promise, Error, TypeError, ReferenceError } = platform;
// biome-ignore-end lint/suspicious/noShadowRestrictedNames: that is the purpose.
export const { Element, Event, EventSource, Request, WebSocket } = platform;

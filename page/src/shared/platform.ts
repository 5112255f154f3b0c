/** The bundler substitutes these for the globals, because a page may shadow the same names. */

const platform = globalThis;

// biome-ignore-start lint/suspicious/noShadowRestrictedNames: that is the purpose.
export const { Map, Set, WeakMap, WeakSet, Promise, Error, TypeError, ReferenceError } = platform;
// biome-ignore-end lint/suspicious/noShadowRestrictedNames: that is the purpose.
export const { Element, Event, EventSource, Request, WebSocket } = platform;

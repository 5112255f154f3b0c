/** Inspects the active tab for a health check, from an isolated world. It changes nothing. */

import { hazardsIn } from "../../page/src/shared/safety";
import type { ProbeResult } from "./messages";

const MAX_ELEMENTS = 20_000;

function probe(): ProbeResult {
  const roots: (Document | ShadowRoot)[] = [document];
  for (const root of roots) {
    for (const each of [...root.querySelectorAll("*")].slice(0, MAX_ELEMENTS)) {
      const shadow = each instanceof HTMLElement && chrome.dom.openOrClosedShadowRoot(each);
      if (shadow) roots.push(shadow);
    }
  }
  const selectAll = (selector: string) => roots.flatMap((r) => [...r.querySelectorAll(selector)]);
  const has = (selector: string) =>
    selectAll(`:is(${selector}):not(:disabled)`).some((each) => each.checkVisibility());
  const scrolls = (each: Element) =>
    each.scrollHeight > each.clientHeight + 1 &&
    (each === document.scrollingElement || /auto|scroll/.test(getComputedStyle(each).overflowY));
  return {
    click: has("a[href],button,input,select,summary,[onclick],[role=button],[role=link]"),
    fill: has(":read-write,select"),
    submit: has("form"),
    scroll: selectAll("*").slice(0, MAX_ELEMENTS).some(scrolls),
    hazards: hazardsIn(selectAll),
  };
}

Object.assign(globalThis, { skfiyProbe: probe });

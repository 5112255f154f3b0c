// Breaks whatever the next input lands on, and reads the page. It runs in a world of its own.

const CLICKS = ["click", "dblclick", "auxclick", "contextmenu", "submit"];
const PRESSES = ["pointerdown", "mousedown", "pointerup", "mouseup"];
const KEYS = ["keydown", "keypress", "keyup", "beforeinput"];
const ENTRIES = ["pointerover", "pointerenter", "pointermove", "mouseover", "mouseenter", "mousemove"];
const EVENTS = {
  click: CLICKS,
  press: [...CLICKS, ...PRESSES, "dragstart"],
  keys: KEYS,
  choice: ["input", "change"],
  wheel: ["wheel"],
  hover: ENTRIES,
};

let swallowing = [];
let swallowed = 0;
let choices = new Map();

function swallow(event) {
  if (!swallowing.includes(event.type)) return;
  swallowed += 1;
  event.stopImmediatePropagation();
  // What the browser does on a press is to focus and to style, and that is to stay.
  if (!PRESSES.includes(event.type)) event.preventDefault();
  // A select has changed by the time that it says so.
  if (choices.has(event.target)) event.target.selectedIndex = choices.get(event.target);
}

for (const type of new Set(Object.values(EVENTS).flat()))
  addEventListener(type, swallow, { capture: true, passive: false });

function sabotage(kind) {
  [swallowing, swallowed] = [EVENTS[kind], 0];
  choices = new Map([...document.querySelectorAll("select")].map((s) => [s, s.selectedIndex]));
}

/** Gives the number of events that were swallowed. */
function repair() {
  swallowing = [];
  return swallowed;
}

function stateOf(element) {
  const { value, checked, ariaChecked, ariaPressed, ariaSelected, ariaExpanded } = element;
  const states = [value, checked, ariaChecked, ariaPressed, ariaSelected, ariaExpanded];
  return [element.innerText ?? element.textContent, element.scrollTop, ...states];
}

function* roots(root = document) {
  yield root;
  for (const { shadowRoot } of root.querySelectorAll("*")) if (shadowRoot) yield* roots(shadowRoot);
}

function shown(selector) {
  return [...roots()]
    .flatMap((root) => [...root.querySelectorAll(selector)])
    .filter((element) => element.checkVisibility({ visibilityProperty: true }));
}

/** Which document this is, and the state of what `selector` finds in it. */
function sign(selector) {
  return [performance.timeOrigin, ...shown(selector).map(stateOf)];
}

function middle(selector) {
  const [element] = shown(selector);
  if (!element) return null;
  const measure = () => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return [x + width / 2, y + height / 2].map(Math.round);
  };
  const [, y] = measure();
  if (y < 0 || y >= innerHeight) element.scrollIntoView({ block: "center", behavior: "instant" });
  return measure();
}

/** Keeps the page from asking about unsaved changes. */
function allowLeaving() {
  swallowing = ["beforeunload"];
}

addEventListener(
  "beforeunload",
  (event) => swallowing.includes(event.type) && event.stopImmediatePropagation(),
  { capture: true },
);

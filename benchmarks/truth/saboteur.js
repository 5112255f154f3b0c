// Breaks the control that the next input reaches, and reads the page. It runs in an isolated world.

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
  // The browser's default action for a press only moves the focus and styles, so it is kept.
  if (!PRESSES.includes(event.type)) event.preventDefault();
  // A select's value has already changed when its event fires.
  if (choices.has(event.target)) event.target.selectedIndex = choices.get(event.target);
}

for (const type of new Set(Object.values(EVENTS).flat()))
  addEventListener(type, swallow, { capture: true, passive: false });

function sabotage(kind) {
  [swallowing, swallowed] = [EVENTS[kind], 0];
  choices = new Map([...document.querySelectorAll("select")].map((s) => [s, s.selectedIndex]));
}

/** Returns the number of events that were swallowed. */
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

/** Returns the document's identity, and the state of the elements that match `selector`. */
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

// The benchmark's DevTools client injects this script into an isolated world.
let isUntouched = false;

for (const type of ["pointerdown", "keydown", "input", "change"]) {
  addEventListener(type, () => (isUntouched = false), true);
}

function watch() {
  isUntouched = true;
}

/** A new document counts too, since only the input can have loaded it. */
function hasHadInput() {
  return !isUntouched;
}

function isDrawn() {
  return document.readyState === "complete" && document.querySelector(".gallery") !== null;
}

function pixel(selector, across) {
  const shown = [...document.querySelectorAll(selector)].find((each) => each.checkVisibility());
  const { x, y, width, height } = shown.getBoundingClientRect();
  return [Math.round(x + width * across), Math.round(y + height / 2)];
}

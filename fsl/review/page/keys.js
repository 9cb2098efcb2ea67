// The keyboard, and the guards that keep a stray key or a double click from giving an answer.

import { agree, removeLabel, skip, undo } from "./answers.js";
import { act, app, classNames } from "./app.js";
import { KEYS, choose } from "./classes.js";
import { toggleCover } from "./cover.js";
import { editClass } from "./editing.js";
import { toggleZoom } from "./frame.js";
import { goBack } from "./line.js";
import { moreLikeThis } from "./search.js";

const CONTROLS = "button, a, summary";
const ACTIONS = {
  enter: () => act(agree),
  space: () => act(skip),
  delete: () => act(removeLabel),
  backspace: () => act(removeLabel),
  u: () => act(undo),
  z: () => toggleZoom(),
  n: () => editClass(null),
  "+": moreLikeThis,
  ".": toggleCover,
  "/": () => byId("words").focus(),
  escape: () => act(goBack),
};

// The control that was last pressed. The focus cannot tell, since a button that is then hidden or
// disabled loses it, and Safari gives buttons none.
let held = null;

function hold(control, byPointer = false) {
  held = control && { control, byPointer };
  document.body.classList.toggle("held", Boolean(held));
  byId("hint").hidden = true;
}

function actionOf(key, { ctrlKey, metaKey }) {
  if (ctrlKey || metaKey) return key === "z" && ACTIONS.u;
  const place = KEYS.indexOf(key);
  return place < 0 ? ACTIONS[key] : () => act(() => place < classNames().length && choose(classNames()[place]));
}

// Whether Enter or Space is meant for a control, and so not for the photo. A control that the
// keyboard reached acts on them. One that was clicked does not: Space would repeat a class.
function isForControl(key, event) {
  if (held?.control.getAttribute("aria-keyshortcuts")?.toLowerCase() === key) return false;
  if (!held?.byPointer && event.target.matches(CONTROLS) && !event.repeat) return true;
  if (!held && !event.target.matches(CONTROLS)) return false;
  event.preventDefault();
  byId("hint").hidden = app.view !== "label";
  return true;
}

document.onkeydown = (event) => {
  const key = event.key === " " ? "space" : event.key.toLowerCase();
  if (document.querySelector("dialog[open]") || event.target === byId("words") || event.altKey) return;
  if (key === "tab") return hold(null);
  if (["enter", "space"].includes(key) && isForControl(key, event)) return;
  const action = actionOf(key, event);
  if (!action || (key === "+" && app.view === "map")) return;
  event.preventDefault();
  if (event.repeat) return;
  const onlyReleases = key === "escape" && !byId("hint").hidden;
  hold(null);
  if (event.target.matches(CONTROLS)) event.target.blur();
  if (!onlyReleases) action();
};

// This runs before any other listener. A click that a key made has a `detail` of 0.
document.addEventListener("click", (event) => {
  const control = event.target.closest(CONTROLS);
  if (event.detail > 1 && !event.target.closest("#map, input")) {
    event.preventDefault();
    event.stopPropagation();
  } else if (control?.matches(".opens")) {
    hold(null); // It brings up a photo, which the next key is meant for.
    control.blur();
  } else if (!event.target.closest("dialog")) hold(control, event.detail > 0);
}, { capture: true });

// The view in which one photo is labelled.

import { agree, canUndo, removeLabel, shownGuess, skip, undo } from "./answers.js";
import { pictureOf } from "./api.js";
import { act, addPart, app, current, onClick, redraw } from "./app.js";
import { retryFrame, showInFrame, toggleZoom } from "./frame.js";
import { checking, goBack, putFirst, searching } from "./line.js";

const STRIP = 12; // The next search results that are shown small.

// A click means the photo that was on show then, even if an earlier answer is still on its way.
export function actOnShown(action) {
  const shown = byId("photo")?.dataset.id;
  act(() => current()?.id === shown && action());
}

const labelled = () => (app.survey.cover ? "point" : app.survey.unit);

function verdict(photo) {
  if (photo.rival) return `You said ${photo.label}, but your label file says ${photo.rival}. Which is it?`;
  if (photo.label) return `Your label: ${photo.label}`;
  if (checking()) return "Which class is this?";
  if (photo.guess) return `Model's guess: ${photo.guess}, ${percent(photo.confidence)}`;
  return "No guess until two classes have a label.";
}

function whyEmpty() {
  const { complete, learning, encoded, unit } = app.survey;
  if (!complete || learning) return `Looking at the ${unit}s…`;
  return encoded ? `No ${labelled()} is left to suggest.` : "Nothing here can be read. The list on this page says why.";
}

function firstStep() {
  const { classes, unit } = app.survey;
  if (!classes.length && app.survey.cover) return "First name what covers the ground, such as “water” and “land”. Then give the marked point its class, or click on any other.";
  if (!classes.length) return `First name the classes that you want to count, such as “damaged” and “intact”. Then give each ${unit} its class.`;
  const dull = app.survey.cover ? "ground that is of no interest" : `${unit}s that show nothing of interest`;
  if (classes.length < 2) return `Now name a second class. Include one for the ${dull}.`;
  const taught = classes.filter(({ labels, inherited }) => labels + inherited).length;
  return taught < 2 ? `Choose this ${labelled()}'s class from the list. The model starts guessing once two classes have a label.` : "";
}

function drawBanners() {
  const { errand, detour, survey } = app;
  byId("start-text").textContent = firstStep();
  byId("start").hidden = Boolean(!firstStep() || errand || detour || (survey.complete && !survey.encoded));
  byId("first").hidden = survey.classes.length > 1;
  byId("errand").hidden = !errand && !detour;
  byId("errand-title").textContent = detour ? `Choose this ${labelled()}'s class${survey.cover ? ", or click on another" : ""}.` : errand?.title;
  byId("leave-word").textContent = detour && detour.from !== "label" ? `Back to the ${detour.from}` : "Back to suggestions";
}

function drawStrip() {
  const results = searching() && !app.detour ? app.errand.photos : [];
  const next = results.filter(({ id }) => id !== current()?.id).slice(0, STRIP);
  byId("strip").hidden = !next.length;
  redraw(byId("strip"), next.map(({ id }) => id), () => next.map((photo) => make(
    "button", { className: "opens", title: photo.name, onclick: () => act(() => putFirst(photo)) },
    make("img", { src: pictureOf(photo, "small"), alt: photo.name }),
  )));
}

function draw() {
  const photo = current();
  showInFrame(photo);
  byId("empty").textContent = !photo ? whyEmpty() : retryFrame() ? `${photo.name} cannot be shown. Is its file still there?` : "";
  // An outline's attributes may hold an earlier grade, which must not sway a random check.
  const attributes = (!checking() && photo?.attributes) || [];
  const name = [photo?.name, ...attributes].join(" · ");
  Object.assign(byId("name"), { textContent: name, title: name });
  byId("guess").textContent = photo ? verdict(photo) : "";
  byId("accept").disabled = !shownGuess();
  for (const id of ["skip", "like", "zoom"]) byId(id).disabled = !photo;
  byId("skip-word").textContent = app.detour ? "Back" : searching() ? "Next" : "Skip";
  byId("clear").hidden = !photo?.label;
  byId("undo").disabled = !canUndo();
  drawBanners();
  drawStrip();
}

addPart({ draw });
for (const [id, action] of Object.entries({ accept: agree, skip, clear: removeLabel })) byId(id).onclick = () => actOnShown(action);
onClick("undo", undo);
onClick("leave", goBack);
byId("zoom").onclick = () => toggleZoom();

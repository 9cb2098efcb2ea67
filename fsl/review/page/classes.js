// The list of classes. Choosing one labels the photo, or picks what the gallery or the map shows.

import { answer, shownGuess } from "./answers.js";
import { addPart, app, classNames, colours, current, redraw } from "./app.js";
import { editClass } from "./editing.js";
import { galleryClass, openGallery } from "./gallery.js";
import { actOnShown } from "./labelling.js";
import { mapClass, toggleMapClass } from "./mapping.js";

export const KEYS = [..."1234567890abcdefghijklmopqrstvwxy"]; // N, U and Z have other jobs.

export const choose = (name) => ({ label: answer, gallery: openGallery, map: toggleMapClass })[app.view](name);
const chosen = () => ({ label: current()?.label ?? shownGuess(), gallery: galleryClass(), map: mapClass() })[app.view];

function row(name, place, colour) {
  const edit = `Rename, merge or remove ${name}`;
  return make(
    "div", {},
    make("button", { className: "choice", title: name, onclick: () => actOnShown(() => choose(name)) },
      KEYS[place] ? make("kbd", {}, KEYS[place].toUpperCase()) : "",
      swatch(colour), make("span", { className: "name" }, name), make("b", {}), make("span", { className: "soft" })),
    make("button", { title: edit, ariaLabel: edit, onclick: () => editClass(name) }, "✎"),
  );
}

function draw() {
  const [names, { classes, elsewhere, cover }] = [classNames(), app.survey];
  redraw(byId("classes"), names, () => names.map((name, place) => row(name, place, colours().get(name))));
  document.querySelectorAll(".choice").forEach((button, place) => {
    const { name, labelled, predicted } = classes[place];
    button.ariaPressed = String(name === chosen());
    button.querySelector("b").textContent = number(labelled);
    button.querySelector(".soft").textContent = cover ? `${predicted}%` : `+ ${number(predicted)}`;
  });
  byId("legend").lastChild.textContent = cover ? "your points, and its rough share" : "yours + the model's guess";
  byId("legend").hidden = !names.length;
  const others = elsewhere + sum(classes.map(({ inherited }) => inherited));
  byId("elsewhere").textContent = others ? `The model also learns from ${counted(others, "earlier label")}, not counted here.` : "";
}

addPart({ draw });

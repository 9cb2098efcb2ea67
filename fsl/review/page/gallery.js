// One class's photos. Tiles keep their places while labels and guesses change under them.

import { api, pictureOf } from "./api.js";
import { act, addPart, app, classNames, onClick } from "./app.js";
import { goTo, openDetour } from "./line.js";

const tiles = new Map(); // By id, each with its `photo` and its `button`.
let name = null;
let revision = null;
let scrolled = 0; // A browser may forget this while the gallery is hidden.
let wasOpen = false;

export const galleryClass = () => name;

function addTile({ id, outline, name: title }) {
  const onclick = () => act(() => openDetour(tiles.get(id).photo, "gallery"));
  const button = make("button", { className: "opens", title, onclick }, overlaid(pictureOf({ id }, "small"), outline, title), make("span", {}));
  button.dataset.id = id;
  byId("tiles").append(button);
  return tiles.set(id, { button }).get(id);
}

function caption({ label, guess, confidence }) {
  if ((label ?? guess) === name) return label ? "your label" : percent(confidence);
  return label ? `now ${label}` : guess ? `now guessed ${guess}` : "no label";
}

async function load(more) {
  const asked = app.survey.revision;
  const { total, left, photos } = await api("gallery", { name, shown: [...tiles.keys()], more });
  revision = asked;
  for (const photo of photos) {
    const { button } = Object.assign(tiles.get(photo.id) ?? addTile(photo), { photo });
    button.classList.toggle("moved", (photo.label ?? photo.guess) !== name);
    button.lastChild.textContent = caption(photo);
  }
  Object.assign(byId("more"), { hidden: !left, textContent: `Show more (${number(left)} left)` });
  byId("about").textContent = `${name}: ${counted(total, app.survey.unit)}, least sure first. Choose one to correct it.`;
}

export function openGallery(chosen) {
  [name, revision, scrolled] = [chosen, null, 0];
  tiles.clear();
  byId("tiles").replaceChildren();
  goTo("gallery");
}

export function followInGallery(former, present) {
  if (name === former) name = present;
}

async function refresh() {
  if (app.view !== "gallery") return;
  if (!classNames().length) return goTo("label");
  if (!classNames().includes(name)) openGallery(classNames()[0]);
  if (revision !== app.survey.revision) await load(!tiles.size);
}

function draw() {
  if (app.view === "gallery" && !wasOpen) byId("shelf").scrollTop = scrolled;
  wasOpen = app.view === "gallery";
}

addPart({ refresh, draw });
byId("shelf").onscroll = ({ target }) => { if (wasOpen) scrolled = target.scrollTop; };
onClick("more", () => load(true));

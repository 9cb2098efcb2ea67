// One class's photos. Tiles keep their places while labels and guesses change under them.

import { api, pictureOf } from "./api.js";
import { act, addPart, app, classNames, onClick } from "./app.js";
import { goTo, openDetour } from "./line.js";

const tiles = new Map(); // By id, each with its `photo` and its `button`.
let name = null;
let own = false; // Only the person's labels are shown.
let revision = null;
let scrolled = 0; // A browser may forget this while the gallery is hidden.
let wasOpen = false;

export const galleryClass = () => name;

function addTile({ id, outline, name: title }) {
  const onclick = () => act(() => openDetour(tiles.get(id).photo, "gallery"));
  const button = make("button", { className: "tile opens", title, onclick }, overlaid(pictureOf({ id }, "small"), outline, title), make("span", {}));
  button.dataset.id = id;
  byId("tiles").append(button);
  return tiles.set(id, { button }).get(id);
}

function caption({ label, guess, confidence, name: title }) {
  if (app.survey.cover && !own) return title;
  if (label) return label === name ? "your label" : `now ${label}`;
  if (own || !guess) return "no label";
  return guess === name ? percent(confidence) : `now guessed ${guess}`;
}

async function load(more) {
  const asked = app.survey.revision;
  const { total, left, photos } = await api("gallery", { name, shown: [...tiles.keys()], more, own });
  revision = asked;
  for (const photo of photos) {
    const { button } = Object.assign(tiles.get(photo.id) ?? addTile(photo), { photo });
    button.classList.toggle("moved", (own ? photo.label : photo.frame ? name : photo.label ?? photo.guess) !== name);
    button.lastChild.textContent = caption(photo);
  }
  Object.assign(byId("more"), { hidden: !left, textContent: `Show more (${number(left)} left)` });
  const { cover, unit } = app.survey;
  byId("about").textContent = `${name}: ${counted(total, cover && own ? "point" : unit)}, ${own ? "latest" : cover ? "roughly those with most" : "least sure"} first. Choose one to correct it.`;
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
onClick("own", () => {
  own = !own;
  byId("own").ariaPressed = String(own);
  openGallery(name);
});

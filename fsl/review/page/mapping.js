// The survey on the map. A click opens a sample, to be labelled or corrected.

import { api } from "./api.js";
import { act, addPart, app, classNames } from "./app.js";
import { openDetour } from "./line.js";

let map = null;
let ids = [];
let sorting = { revision: null };
let only = null; // The one class on show, if there is one.
let opened = null;
let [fresh, painted] = [null, null]; // Places that the map has yet to get, and what it last showed.

export const mapClass = () => only;

export function toggleMapClass(name) {
  only = only === name ? null : name;
}

async function refresh() {
  if (app.view !== "map" || sorting.revision === app.survey.revision) return;
  const { revision } = app.survey;
  const { edition, classes, places } = await api("map/classes");
  if (edition !== sorting.edition) fresh = await api("map");
  sorting = { revision, edition, classes, places };
}

function open([row]) {
  opened = row;
  act(async () => openDetour(await api(`photos/${ids[row]}`), "map"));
}

function draw() {
  if (app.view !== "map" || !sorting.places) return;
  if (!classNames().includes(only)) only = null;
  const { unit, encoded, placed } = app.survey;
  byId("map-about").textContent = [
    only ? `Only ${only} is shown; choose it again for all.` : "Choose a class to see it alone.",
    `Choose a ${unit} to label it.`,
    placed < encoded && `${number(encoded - placed)} with no position are not shown.`,
  ].filter(Boolean).join(" ");
  const key = JSON.stringify([sorting.revision, only, opened]);
  if (key === painted) return;
  painted = key;
  map ??= new SurveyMap(byId("map"), open);
  const isFirst = !ids.length;
  if (fresh) {
    ids = fresh.ids;
    map.setPlaces(fresh.places);
    map.setRasters(fresh.rasters);
    fresh = null;
  }
  const colours = classColours(sorting.classes);
  const names = sorting.places.map((place) => sorting.classes[place]);
  map.paint(names.map((name) => (only && name !== only ? null : colours.get(name) ?? NO_CLASS)), opened);
  if (isFirst) map.fit();
}

addPart({ refresh, draw });

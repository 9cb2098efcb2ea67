// Which photo comes next: suggestions, search results or random checks.

import { api, pictureOf } from "./api.js";
import { app, current } from "./app.js";

const AHEAD = 3; // Photos that are promised to the person, and so already loaded.

export const searching = () => app.errand !== null && !app.errand.checks;
export const checking = () => Boolean(app.errand?.checks && !app.detour);
export const isShort = () => app.line.length < AHEAD;

// Take the server's state, and fill the line from it.
export function take(survey = app.survey) {
  const { line, errand } = Object.assign(app, { survey });
  for (const photo of errand?.photos ?? survey.queue) {
    const place = line.findIndex(({ id }) => id === photo.id);
    if (place >= 0) line[place] = errand ? line[place] : photo;
    else if (photo.rival && !errand) line.splice(1, 0, photo);
    else if (isShort()) {
      line.push(photo);
      for (const when of photo.before ? ["after", "before"] : ["after"]) new Image().src = pictureOf(photo, "large", when);
    }
  }
}

export function putFirst(photo) {
  app.line = [photo, ...app.line.filter(({ id }) => id !== photo.id)];
  Object.assign(app, { view: "label", detour: null });
}

export function openDetour(photo, from = app.view) {
  Object.assign(app, { view: "label", detour: { photo, from } });
}

export function goTo(view) {
  Object.assign(app, { view, detour: null });
}

// Go on from a photo that has been dealt with.
export async function moveOn({ id }) {
  const { errand, detour } = app;
  const others = (photos) => photos.filter((photo) => photo.id !== id);
  app.line = others(app.line);
  if (detour) goTo(detour.from);
  if (errand) {
    errand.photos = others(errand.photos);
    if (errand.checks && errand.photos.length < AHEAD) errand.photos = await api("checks", {});
    if (!errand.photos.length) app.errand = null;
  }
  take();
}

export function startErrand(errand) {
  Object.assign(app, { errand: errand?.photos.length ? errand : null, line: [] });
  goTo("label");
  take();
}

export function goBack() {
  if (app.detour) goTo(app.detour.from);
  else if (app.errand && app.view === "label") startErrand(null);
}

// Its label stays as the person last saw it, so that the server notices another tab's answer.
export async function refreshGuess() {
  const photo = current();
  if (!photo) return;
  try {
    const { guess, confidence } = await api(`photos/${photo.id}`);
    Object.assign(photo, { guess, confidence });
  } catch (error) {
    if (error.status === 404) await moveOn(photo); // The server was restarted on other photos.
    else if (error.status !== 503) throw error;
  }
}

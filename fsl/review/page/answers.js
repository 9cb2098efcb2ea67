// Giving, removing and undoing answers.

import { api } from "./api.js";
import { app, current } from "./app.js";
import { checking, goBack, moveOn, openDetour, putFirst, searching, take } from "./line.js";

let answered = []; // This tab's own answers, for undo.

export const canUndo = () => answered.length > 0;
export const shownGuess = () => (checking() ? null : current()?.guess);

export async function answer(label, skipped = false) {
  const photo = current();
  if (!photo) return;
  try {
    app.survey = await api(`photos/${photo.id}`, { label, skipped, expected: photo.label });
  } catch (error) {
    if (error.status === 409) Object.assign(photo, await api(`photos/${photo.id}`));
    throw error;
  }
  answered.push({ photo, label, from: app.detour?.from });
  if (!photo.frame || !app.detour) return moveOn(photo);
  // A correction stays on its frame, to show what it has changed.
  app.line = app.line.filter(({ id }) => id !== photo.id);
  app.detour.photo = { ...photo, label, skipped };
  take();
}

export const agree = () => shownGuess() && answer(shownGuess());

// A photo that should have no label is not offered again.
export const removeLabel = () => current()?.label && answer(null, true);

// Passing over a photo that the person went looking for says nothing, so it is not recorded.
export function skip() {
  if (app.detour) return goBack();
  return current() && (searching() ? moveOn(current()) : answer(current().label, true));
}

export async function undo() {
  if (!canUndo()) return;
  const { photo, label, from } = answered.at(-1);
  try {
    app.survey = await api(`photos/${photo.id}`, { label: photo.label, skipped: photo.skipped, expected: label });
  } catch (error) {
    // Only an answer that can never be undone is forgotten. After any other failure it is next.
    if ([404, 409].includes(error.status)) answered.pop();
    throw error;
  }
  answered.pop();
  if (from) openDetour(photo, from);
  else putFirst(photo);
  take();
}

// Follow a class that was renamed or merged. With no `name`, it was removed.
export function followClass(former, name) {
  const now = (label) => (label === former ? name : label);
  answered = answered.filter(({ label }) => name || label !== former).map((one) => ({ ...one, label: now(one.label) }));
  const photos = [...app.line, ...app.errand?.photos ?? [], app.detour?.photo, ...answered.map(({ photo }) => photo)];
  for (const photo of photos.filter(Boolean)) {
    Object.assign(photo, { label: now(photo.label), guess: now(photo.guess), rival: now(photo.rival) });
  }
}

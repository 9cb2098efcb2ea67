// Searching by words, or for more like the photo on show.

import { api } from "./api.js";
import { act, current } from "./app.js";
import { startErrand } from "./line.js";

const words = byId("words");
const { placeholder } = words;

// The first search by words can take a minute, so labelling goes on meanwhile.
async function search(query, title) {
  Object.assign(words, { disabled: true, placeholder: "Searching…" });
  const outcome = await api("search", query).catch((error) => error);
  Object.assign(words, { disabled: false, placeholder });
  act(() => {
    if (outcome instanceof Error) throw outcome;
    startErrand({ title, photos: outcome });
  });
}

export function moreLikeThis() {
  const photo = current();
  if (photo && !photo.frame) search({ like: photo.id }, `More like ${photo.name}`);
}

byId("like").onclick = moreLikeThis;
byId("search").onsubmit = (event) => {
  event.preventDefault();
  const text = words.value.trim();
  words.blur();
  if (text) search({ text }, `Best matches for “${text}”`);
};

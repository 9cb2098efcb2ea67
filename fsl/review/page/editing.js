// Adding, renaming, merging and removing classes.

import { followClass } from "./answers.js";
import { api } from "./api.js";
import { act, app, classNames } from "./app.js";
import { followInGallery } from "./gallery.js";
import { take } from "./line.js";

// With null, a class is added.
export function editClass(former) {
  const others = classNames().filter((name) => name !== former);
  byId("naming-title").textContent = former === null ? "New class" : `Rename ${former}`;
  byId("class-name").value = former ?? "";
  byId("dropping").hidden = former === null;
  byId("merging").hidden = !others.length;
  byId("into").replaceChildren(...others.map((name) => new Option(`Into ${name}`, name)));
  byId("naming").onsubmit = () => {
    const name = byId("class-name").value;
    act(() => saveName(name, former));
  };
  byId("merge").onclick = () => confirmRemoval(former, byId("into").value);
  byId("remove").onclick = () => confirmRemoval(former, null);
  byId("naming").showModal();
}

function follow(survey, former, name) {
  followClass(former, name);
  followInGallery(former, name);
  take(survey);
}

async function saveName(name, former) {
  const survey = await api("classes", { name, former });
  if (former === null) take(survey);
  else follow(survey, former, survey.named);
}

function confirmRemoval(name, into) {
  const { labels, inherited } = app.survey.classes.find((one) => one.name === name);
  const own = `its ${counted(labels, "label")}`;
  const what = inherited ? `${own}, and ${number(inherited)} from the starting model,` : own;
  byId("question").textContent = into ? `Merge ${name} into ${into}?` : `Remove ${name}?`;
  byId("consequence").textContent = `${into ? `This gives ${what} to ${into}.` : `This takes ${what} out of the review.`}`
    + " It cannot be undone, and the classes below it move up by one key.";
  byId("confirm").textContent = into ? "Merge" : "Remove";
  byId("confirming").onsubmit = () => act(async () => follow(await api("classes/remove", { name, into, labels }), name, into));
  byId("naming").close();
  byId("confirming").showModal();
}

for (const id of ["add", "first"]) byId(id).onclick = () => editClass(null);
for (const button of document.querySelectorAll(".cancel")) button.onclick = () => button.closest("dialog").close();

// The tabs, the progress, and what is amiss with the survey.

import { addPart, app, onClick, redraw } from "./app.js";
import { goTo } from "./line.js";

const VIEWS = { label: "labelling", gallery: "gallery", map: "mapping" };

// A list that names its first few `lines`, and counts the rest.
function faultBox({ title, lines, more }) {
  const items = [...lines, ...more ? [`and ${number(more)} more`] : []].map((line) => make("li", {}, line));
  return make("details", { className: "caution", open: true }, make("summary", {}, title), make("ul", {}, ...items));
}

function draw() {
  const { photos, encoded, progress: [done, total], unreadable, missing, complete, classes, cautions, faults, placed, unit } = app.survey;
  for (const [view, section] of Object.entries(VIEWS)) {
    byId(section).hidden = app.view !== view;
    byId(`to-${view}`).ariaPressed = String(app.view === view);
  }
  byId("to-gallery").disabled = !classes.length || !encoded;
  byId("to-map").hidden = !placed;
  byId("progress").textContent = [
    complete ? counted(photos, unit) : `Encoding: ${number(done)} of ${number(total)}`,
    unreadable && `${number(unreadable)} unreadable`,
    `${number(sum(classes.map(({ labelled }) => labelled)))} labelled`,
    missing && `${number(missing)} more kept for ${unit}s that were not found`,
  ].filter(Boolean).join(" · ");
  redraw(byId("cautions"), cautions, () => cautionBoxes(cautions));
  redraw(byId("faults"), faults, () => faults.map(faultBox));
}

addPart({ draw });
for (const view of Object.keys(VIEWS)) onClick(`to-${view}`, () => goTo(view));

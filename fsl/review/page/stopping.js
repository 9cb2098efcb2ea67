// When to stop: how much labels still change, and the counts from random checks.

import { api } from "./api.js";
import { addPart, app, classNames, onClick, redraw } from "./app.js";
import { startErrand } from "./line.js";

async function startChecks() {
  const title = "Random checks. The model's guess is hidden, so that it cannot sway you.";
  startErrand({ title, checks: true, photos: await api("checks", {}) });
}

function draw() {
  const { change, counts, offer_checks: offered, complete, classes, unit, cover } = app.survey;
  const checks = counts[0]?.checks ?? 0;
  byId("stopping").hidden = !classes.length;
  byId("change").hidden = checks > 0;
  byId("change").textContent = change
    ? `Your last ${counted(change.labels, "label")} changed ${number(change.changed)} of ${number(change.of)} predictions`
      + ` (${((100 * change.changed) / change.of).toFixed(1)}%).`
    : `Label a few more ${cover ? "point" : unit}s to see how much they change.`;
  byId("advice").textContent = cover ? "About 200 points do for nine classes. Stop when the cover looks right on new pictures."
    : checks
    ? `From ${counted(checks, "random check")}, with 95% intervals. Stop when they are narrow enough for your decision.`
    : offered ? "More labels now add little. Random checks tell how many there really are, and how good the model is."
    : "Until you answer random checks, the counts are the model's guess.";
  redraw(byId("counts"), [counts, classNames()], () => countRows(counts, classColours(classNames())));
  byId("stopping").classList.toggle("offered", Boolean(offered && !checks));
  Object.assign(byId("check"), { hidden: Boolean(app.errand?.checks), disabled: !complete, textContent: `Check random ${unit}s` });
}

addPart({ draw });
onClick("check", startChecks);

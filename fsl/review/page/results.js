// Saving the results, and saying whether the saved ones are up to date.

import { api } from "./api.js";
import { act, addPart, app, redraw } from "./app.js";
import { take } from "./line.js";

const BEHIND = {
  unsaved: ["Unsaved results", "Your labels are safe, but the saved results lack the latest. Save again."],
  earlier: ["Earlier results", "The saved results are from an earlier run, and may lack your latest labels. Save again."],
};
const USES = { html: "the report", geojson: "for web maps", gpkg: "for QGIS", kmz: "for Google Earth", gpx: "for a GPS" };
let saving = false;

const link = (name) => make(
  "li", {}, make("a", { href: `api/results/${name}` }, name), make("small", { className: "soft" }, USES[name.split(".").pop()] ?? ""),
);

// Saving can take minutes, so labelling goes on meanwhile.
async function save() {
  await act(() => { saving = true; }); // Answers that are on their way come first.
  const outcome = await api("results", {}).catch((error) => error);
  await act(async () => {
    saving = false;
    if (outcome instanceof Error) throw outcome;
    take(await api("state"));
  });
  byId("results").scrollIntoView({ block: "nearest" });
}

function draw() {
  const { files, folder, status: known } = app.survey.results;
  const status = saving ? "saving" : known;
  const [title, advice] = BEHIND[status] ?? ["Saved"];
  Object.assign(byId("results"), { hidden: status === "none", className: advice ? "card behind" : "card" });
  Object.assign(byId("export"), { disabled: status === "saving", className: advice ? "urged" : "" });
  redraw(byId("results"), [status, files, folder], () => (status === "saving" ? ["Saving…"] : [
    make("h2", {}, title),
    ...advice ? [make("p", {}, advice)] : [make("ul", {}, ...files.map(link)), `These${app.survey.cover ? ", the masks" : ""} and the model are in ${folder}`],
  ]));
}

addPart({ draw });
byId("export").onclick = save;

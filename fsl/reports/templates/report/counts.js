// What the report says where each row has one label. `cover.js` has the same names for cover maps.

const [MOST_CLASSES, FIRST_CLASS] = [24, ""];
const byClass = grouped(sorted, groupOf, classes);
const checks = summary.counts[0]?.checks ?? 0;
const byPerson = sorted.filter((row) => row.source === "person").length;
const sureness = (row) => (row.source === "person" ? "labelled by a person" : row.label ? `model, ${percent(row.confidence)}` : "");
const verdict = (row) => [swatch(colours.get(row.label)), [row.label ?? "No label", sureness(row)].filter(Boolean).join(" · ")];
const shown = (picture, row) => panes(picture, row.name);

// With a class `chosen`, the gallery shows only its rows. They are ordered and filtered by `measure`.
const sectionOf = (row, chosen) => (!chosen || groupOf(row) === chosen ? groupOf(row) : null);
const measure = (row) => row.confidence;
const markColour = (row) => colours.get(row.label) ?? NO_CLASS;
const mapKey = (chosen, least, others) => {
  const only = [chosen, ...others, least > 0 && `confidence from ${least}%`].filter(Boolean);
  return only.length ? [make("b", {}, `Only ${only.join(", ")}. `)] : [];
};

function drawCounts() {
  const guessed = [...byClass].map(([label, members]) => ({ label, count: members.length }));
  const counts = [...checks ? summary.counts : guessed].sort((a, b) => b.count - a.count);
  const rest = counts.slice(MOST_CLASSES);
  const basis = checks ? make("p", { className: "soft" }, `From ${counted(checks, "random check")}, with 95% intervals.`)
    : byPerson && byPerson === sorted.length ? make("p", { className: "soft" }, `A person labelled every ${unit}.`)
    : cautionBoxes(["These counts are the model's guess, and may be far off. Random checks in `fsl review` give intervals."])[0];
  const lines = countRows(counts, colours);
  for (const line of lines.slice(MOST_CLASSES)) line.classList.add("on-screen");
  const summed = `${number(rest.length)} more classes hold ${number(sum(rest.map(({ count }) => count)))} in all.`;
  byId("sheet").classList.toggle("many", counts.length > FEW_CLASSES);
  byId("counts").append(
    make("h2", {}, `How many ${unit}s`), basis, make("div", { id: "tally" }, ...lines),
    rest.length ? make("p", { className: "on-paper" }, summed) : "",
  );
}

function modelFacts() {
  const [unsure, unknown] = ["unsure", "unknown"].map((status) => rows.filter((row) => row.status === status).length);
  const doubts = [unsure && `is unsure of ${number(unsure)}`, unknown && `finds ${number(unknown)} unlike every class`].filter(Boolean);
  return [
    byPerson ? `A person labelled ${number(byPerson)} of these ${unit}s, and the model ${number(sorted.length - byPerson)}.` : "The model gave every label here.",
    doubts.length && `The model ${doubts.join(", and ")}. These have its best guess.`,
    checks ? "The counts allow for the errors that the checks found; the map shows the labels as they are. Recall is the share of a class that the model found, and precision how often it was right."
      : byPerson < sorted.length && "Nobody has checked the model's labels at random.",
    unit !== "building" && `A count is of ${unit}s, not of things: one house in two ${unit}s counts twice.`,
  ];
}

// Each class gets the same number, and copies of one picture count once.
function examples(room) {
  const clear = [...byClass.values()].map((members) => members.filter((row) => row.clarity !== null)).filter(({ length }) => length);
  const each = Math.max(1, Math.floor(room / clear.length));
  const members = clear.sort((a, b) => b.length - a.length).slice(0, Math.max(room, FEW_CLASSES)).flatMap((same) => {
    const copies = grouped(same.sort((a, b) => b.clarity - a.clarity), (row) => row.id || row.at);
    return [...copies.values()].slice(0, each).map(([row]) => row);
  });
  return { title: "Clearest examples", members, captions: (row) => [swatch(colours.get(row.label)), row.label, sureness(row)] };
}

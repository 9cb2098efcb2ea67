// What the report says of cover maps. `counts.js` has the same names for rows with one label each.

const WET = /water|flood/i;
const shareOf = (row, name) => row.shares?.[classes.indexOf(name)] ?? 0;
const FIRST_CLASS = [...summary.cover.map(([name]) => name).filter((name) => WET.test(name)), ...classes][0];
const hasAreas = summary.cover.some(([, , area]) => area !== null);
const squareMetres = (area) => `${number(Math.round(area))} m²`;
const verdict = (row) => (row.shares ? shareList(classes, row.shares, colours) : ["No cover"]);

function shown(picture, row) {
  const [element, mask] = [panes(picture, row.name), block(`overlay-${row.at}`)];
  // A picture that is cut from the map is wider than the tile.
  if (mask && picture.size !== "map") coverCanvas(mask, classes.map((name) => colours.get(name))).then((canvas) => element.querySelector("img").after(canvas));
  return element;
}

// Every frame is ranked by its share of the `chosen` class, which also shades the map.
const STEPS = [[0.75, "#08306b"], [0.5, "#2171b5"], [0.25, "#6baed6"], [0.05, "#c6dbef"], [0, "#fff7e3"]];
const sectionOf = (row, chosen) => (row.shares ? chosen : UNLABELLED);
const measure = shareOf;
const markColour = (row, chosen) => (row.shares ? STEPS.find(([least]) => shareOf(row, chosen) >= least)[1] : NO_CLASS);
const mapKey = (chosen, least, others) => {
  const only = [...others, least > 0 && `shares from ${least}%`].filter(Boolean);
  const steps = STEPS.toReversed().map(([from, colour]) => make("span", { className: "share" }, swatch(colour), `from ${percent(from)}`));
  return [make("b", {}, `Share of ${chosen}${only.length ? `, only ${only.join(", ")}` : ""}: `), ...steps];
};

function drawCounts() {
  const lines = summary.cover.map(([label, share, area]) => {
    const bar = make("i", {});
    Object.assign(bar.style, { width: `${100 * share}%`, background: colours.get(label) });
    return make(
      "div", { className: "count" }, make("span", {}, swatch(colours.get(label)), label),
      make("span", {}, make("b", {}, `${(100 * share).toFixed(1)}%`), hasAreas ? ` (${squareMetres(area)})` : ""),
      make("div", { className: "interval" }, bar),
    );
  });
  byId("sheet").classList.toggle("many", lines.length > FEW_CLASSES);
  byId("counts").append(
    make("h2", {}, "What covers the ground"),
    ...cautionBoxes(["These shares are the model's guess. `fsl evaluate` measures it against masks."]),
    make("div", { id: "tally" }, ...lines),
  );
}

function modelFacts() {
  const doubted = rows.filter((row) => ["unsure", "unknown"].includes(row.status)).length;
  return [
    hasAreas ? "Areas are of the ground that has data. Where rasters overlap, it counts twice."
      : `Every ${unit} counts alike, whatever ground it shows. Ground in two ${unit}s counts twice.`,
    "Things narrower than about a thirtieth of a picture may be missed.",
    doubted && `The model doubts much of ${counted(doubted, unit)}. These have its best guess.`,
  ];
}

function examples(room) {
  const ranked = sorted.toSorted((a, b) => shareOf(b, FIRST_CLASS) - shareOf(a, FIRST_CLASS));
  const members = [...grouped(ranked, (row) => row.id).values()].slice(0, room).map(([row]) => row);
  return { title: `Most ${FIRST_CLASS}`, members, captions: (row) => [row.name, percent(shareOf(row, FIRST_CLASS))] };
}

byId("bare").onclick = ({ target }) => { target.ariaPressed = String(byId("large").classList.toggle("bare")); };

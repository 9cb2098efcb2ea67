// The first screen: the counts, what they rest on, the map and the clearest examples.

// These many fit on one sheet, as test prints showed.
const [FEW_CLASSES, MOST_CLASSES, MOST_CAUSES] = [6, 24, 3];
const [PAIRS_ACROSS, EXAMPLES_ACROSS, ROWS_WITHOUT_A_MAP] = [4, 6, 3];
const sorted = rows.filter((row) => row.label);
const byClass = grouped(sorted, groupOf, classes);
const checks = summary.counts[0]?.checks ?? 0;
const byPerson = sorted.filter((row) => row.source === "person").length;
const unplaced = sorted.filter((row) => !row.place).length;
const hasMap = rows.some((row) => row.place);
const map = hasMap ? new SurveyMap(byId("map"), (found) => view(found.map((at) => rows[at]), 0)) : null;

// The innermost folder that holds every file, or the one file itself.
function sourceName() {
  const paths = [...new Set((sorted.length ? sorted : rows).map((row) => row.path))].map((path) => path.split(/[/\\]/));
  const shared = (paths[0] ?? []).findIndex((part, depth) => paths.some((path) => path[depth] !== part));
  return (paths[0] ?? []).slice(0, shared < 0 ? undefined : shared).filter((part) => !/^\.*$/.test(part)).slice(-2).join("/");
}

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

function drawBasis() {
  const examples = Object.entries(summary.examples);
  const each = examples.length > FEW_CLASSES ? `at least ${Math.min(...examples.map(([, count]) => count))} a class`
    : examples.map(([name, count]) => `${number(count)} ${name}`).join(", ");
  const [unsure, unknown] = ["unsure", "unknown"].map((status) => rows.filter((row) => row.status === status).length);
  const doubts = [unsure && `is unsure of ${number(unsure)}`, unknown && `finds ${number(unknown)} unlike every class`].filter(Boolean);
  const causes = [...grouped(rows.filter((row) => !row.label), (row) => row.note.split(":")[0])].sort((a, b) => b[1].length - a[1].length);
  const named = causes.slice(0, MOST_CAUSES).map(([cause, members]) => `${cause} (${number(members.length)})`);
  const files = new Set(sorted.map((row) => row.path)).size;
  const facts = [
    `${counted(sorted.length, unit)}${files < sorted.length ? ` from ${counted(files, "file")}` : ""}.`,
    summary.sampling && !["photo", "frame"].includes(unit) && `The samples are ${summary.sampling}.`,
    examples.length && `The model learned from ${counted(sum(examples.map(([, count]) => count)), "label")} (${each}).`,
    byPerson ? `A person labelled ${number(byPerson)} of these ${unit}s, and the model ${number(sorted.length - byPerson)}.` : "The model gave every label here.",
    doubts.length && `The model ${doubts.join(", and ")}. These have its best guess.`,
    checks ? "The counts allow for the errors that the checks found; the map shows the labels as they are. Recall is the share of a class that the model found, and precision how often it was right."
      : byPerson < sorted.length && "Nobody has checked the model's labels at random.",
    unit !== "building" && `A count is of ${unit}s, not of things: one house in two ${unit}s counts twice.`,
    causes.length && `Not counted: ${named.join("; ")}${causes.length > MOST_CAUSES ? `; ${number(rows.length - sorted.length)} in all` : ""}.`,
    !hasMap ? `No ${unit} has a position, so there is no map.` : unplaced && `${number(unplaced)} have no position, and are not on the map.`,
    summary.encoder && `Encoder: ${summary.encoder}`,
  ];
  byId("basis").append(make("h2", {}, "What the figures rest on"), make("ul", {}, ...facts.filter(Boolean).map((fact) => make("li", {}, fact))));
}

// Each class gets the same number, and copies of one picture count once.
function drawExamples() {
  const across = isPaired ? PAIRS_ACROSS : EXAMPLES_ACROSS;
  const room = across * (hasMap ? 1 : ROWS_WITHOUT_A_MAP);
  const clear = [...byClass.values()].map((members) => members.filter((row) => row.clarity !== null)).filter(({ length }) => length);
  const each = Math.max(1, Math.floor(room / clear.length));
  const shown = clear.sort((a, b) => b.length - a.length).slice(0, Math.max(room, FEW_CLASSES)).flatMap((members) => {
    const copies = grouped(members.sort((a, b) => b.clarity - a.clarity), (row) => row.id || row.at);
    return [...copies.values()].slice(0, each).map(([row]) => row);
  });
  byId("examples").style.setProperty("--across", hasMap ? Math.max(across, shown.length) : across);
  byId("examples").append(...shown.map((row, at) => figure(shown, at, "large", swatch(colours.get(row.label)), row.label, sureness(row))));
  byId("clearest").hidden = !shown.length;
}

document.body.classList.toggle("paired", isPaired);
byId("sheet").classList.toggle("no-map", !hasMap);
byId("where").hidden = !hasMap;
byId("subject").textContent = [sourceName(), `made ${summary.made}`].filter(Boolean).join(" · ");
byId("cautions").append(...cautionBoxes(summary.cautions));
drawCounts();
drawBasis();
drawExamples();
map?.setPlaces(rows.map((row) => row.place));
map?.setRasters(ground);

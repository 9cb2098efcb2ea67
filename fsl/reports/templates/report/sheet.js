// The first screen: the counts, what they rest on, the map and the clearest examples.

// These many fit on one sheet, as test prints showed.
const [MOST_CAUSES, PAIRS_ACROSS, EXAMPLES_ACROSS, ROWS_WITHOUT_A_MAP] = [3, 4, 6, 3];
const unplaced = sorted.filter((row) => !row.place).length;
const hasMap = rows.some((row) => row.place);
const map = hasMap ? new SurveyMap(byId("map"), (found) => view(found.map((at) => rows[at]), 0)) : null;

// The innermost folder that holds every file, or the one file itself.
function sourceName() {
  const paths = [...new Set((sorted.length ? sorted : rows).map((row) => row.path))].map((path) => path.split(/[/\\]/));
  const shared = (paths[0] ?? []).findIndex((part, depth) => paths.some((path) => path[depth] !== part));
  return (paths[0] ?? []).slice(0, shared < 0 ? undefined : shared).filter((part) => !/^\.*$/.test(part)).slice(-2).join("/");
}

function drawBasis() {
  const taught = Object.entries(summary.examples);
  const each = taught.length > FEW_CLASSES ? `at least ${Math.min(...taught.map(([, count]) => count))} a class`
    : taught.map(([name, count]) => `${number(count)} ${name}`).join(", ");
  const causes = [...grouped(rows.filter((row) => !row.label), (row) => row.note.split(":")[0])].sort((a, b) => b[1].length - a[1].length);
  const named = causes.slice(0, MOST_CAUSES).map(([cause, members]) => `${cause} (${number(members.length)})`);
  const files = new Set(sorted.map((row) => row.path)).size;
  const facts = [
    `${counted(sorted.length, unit)}${files < sorted.length ? ` from ${counted(files, "file")}` : ""}.`,
    summary.sampling && !["photo", "frame"].includes(unit) && `The samples are ${summary.sampling}.`,
    taught.length && `The model learned from ${counted(sum(taught.map(([, count]) => count)), "label")} (${each}).`,
    ...modelFacts(),
    causes.length && `Not counted: ${named.join("; ")}${causes.length > MOST_CAUSES ? `; ${number(rows.length - sorted.length)} in all` : ""}.`,
    !hasMap ? `No ${unit} has a position, so there is no map.` : unplaced && `${number(unplaced)} have no position, and are not on the map.`,
    summary.encoder && `Encoder: ${summary.encoder}`,
  ];
  byId("basis").append(make("h2", {}, "What the figures rest on"), make("ul", {}, ...facts.filter(Boolean).map((fact) => make("li", {}, fact))));
}

function drawExamples() {
  const across = isPaired ? PAIRS_ACROSS : EXAMPLES_ACROSS;
  const { title, members, captions } = examples(across * (hasMap ? 1 : ROWS_WITHOUT_A_MAP));
  byId("examples-title").textContent = title;
  byId("examples").style.setProperty("--across", hasMap ? Math.max(across, members.length) : across);
  byId("examples").append(...members.map((row, at) => figure(members, at, "large", ...captions(row))));
  byId("clearest").hidden = !members.length;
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

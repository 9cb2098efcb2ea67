// Every row by class, and the filters, which the map obeys too.

const PAGE = 24;
const filters = byId("filters").elements;
const everyGroup = [...grouped(rows, groupOf, classes).keys()];
const searchable = (text) => text.normalize().toLowerCase();

function tile(members, at) {
  const row = members[at];
  const amount = row.source === "person" || !row.label ? "" : percent(measure(row, filters.label.value));
  return figure(members, at, "small", row.name, [amount, row.status !== "ok" && row.status, row.note].filter(Boolean).join(" · "));
}

function section(name, members) {
  const tiles = make("div", { className: "tiles" });
  const more = make("button", { onclick: () => extend(10 * PAGE) });
  function extend(count) {
    const from = tiles.children.length;
    tiles.append(...members.slice(from, from + count).map((_, step) => tile(members, from + step)));
    const left = members.length - tiles.children.length;
    Object.assign(more, { hidden: !left, textContent: `Show more (${number(left)} left)` });
  }
  extend(filters.label.value && !FIRST_CLASS ? 10 * PAGE : PAGE);
  return make("section", {}, make("h2", {}, `${name} · ${number(members.length)}`), tiles, more);
}

function classButton(name) {
  const onclick = () => {
    filters.label.value = filters.label.value === name ? FIRST_CLASS : name;
    applyFilters();
  };
  return make("button", { onclick, value: name, title: FIRST_CLASS ? `Rank by ${name}` : `Show only ${name}` }, swatch(colours.get(name)), name);
}

function drawMap(visible) {
  const [paint, { label, status, search, least }] = [rows.map(() => null), filters];
  for (const row of visible) paint[row.at] = markColour(row, label.value);
  map.paint(paint);
  byId("extent").replaceChildren(
    ...mapKey(label.value, least.value, [status.value, search.value && `“${search.value}”`]),
    `${counted(visible.filter((row) => row.place).length, "position")}, in WGS 84. North is up. `,
    everyGroup.includes(UNLABELLED) ? "Grey has no label. " : "",
    `A ring or a pie sums up the ${unit}s near it. `,
    make("span", { className: "on-screen" }, `Click it to zoom in, or a ${unit} to open it.`),
  );
}

function applyFilters() {
  const [search, status, least, chosen] = [searchable(filters.search.value), filters.status.value, filters.least.valueAsNumber, filters.label.value];
  const order = Number(filters.order.value);
  const visible = rows.filter((row) => sectionOf(row, chosen) !== null
    && (!status || row.status === status)
    && 100 * measure(row, chosen) >= least
    && (!search || searchable([row.path, ...row.attributes].join("\n")).includes(search)));
  const groups = [...grouped(visible, (row) => sectionOf(row, chosen), everyGroup)].filter(([, members]) => members.length);
  byId("groups").replaceChildren(...groups.map(([name, members]) => section(name, members.sort((a, b) => order * (measure(a, chosen) - measure(b, chosen))))));
  for (const button of byId("classes").children) button.ariaPressed = String(button.value === chosen);
  filters.shown.value = least;
  byId("total").textContent = `${number(visible.length)} of ${counted(rows.length, unit)}`;
  if (map) drawMap(visible);
}

for (const [status, members] of grouped(rows, (row) => row.status, ["ok", "unsure", "unknown", "unreadable"])) {
  filters.status.append(new Option(`${status} (${number(members.length)})`, status));
}
const choices = FIRST_CLASS ? classes : everyGroup;
filters.label.append(...choices.map((name) => new Option(name, name)));
filters.label.value = FIRST_CLASS;
byId("classes").append(...choices.map(classButton));
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("locate").onclick = () => {
  byId("viewer").close();
  byId("map").scrollIntoView({ block: "center" });
  map.goTo(viewed.members[viewed.at].at);
};
applyFilters();
map?.fit();

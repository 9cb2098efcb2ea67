// Every row by class, and the filters, which the map obeys too.

const PAGE = 24;
const filters = byId("filters").elements;
const everyGroup = [...grouped(rows, groupOf, classes).keys()];
const searchable = (text) => text.normalize().toLowerCase();

function tile(members, at) {
  const row = members[at];
  const confidence = row.source === "person" || !row.label ? "" : percent(row.confidence);
  return figure(members, at, "small", row.name, [confidence, row.status !== "ok" && row.status, row.note].filter(Boolean).join(" · "));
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
  extend(filters.label.value ? 10 * PAGE : PAGE);
  return make("section", {}, make("h2", {}, `${name} · ${number(members.length)}`), tiles, more);
}

function classButton(name) {
  const onclick = () => {
    filters.label.value = filters.label.value === name ? "" : name;
    applyFilters();
  };
  return make("button", { onclick, value: name, title: `Show only ${name}` }, swatch(colours.get(name)), name);
}

function drawMap(visible) {
  const paint = rows.map(() => null);
  for (const row of visible) paint[row.at] = colours.get(row.label) ?? NO_CLASS;
  map.paint(paint);
  const { label, status, search, least } = filters;
  const only = [label.value, status.value, search.value && `“${search.value}”`, least.value > 0 && `confidence from ${least.value}%`].filter(Boolean);
  byId("extent").replaceChildren(
    only.length ? make("b", {}, `Only ${only.join(", ")}. `) : "",
    `${counted(visible.filter((row) => row.place).length, "position")}, in WGS 84. North is up. `,
    everyGroup.includes(UNLABELLED) ? "Grey has no label. " : "",
    `A ring or a pie sums up the ${unit}s near it. `,
    make("span", { className: "on-screen" }, `Click it to zoom in, or a ${unit} to open it.`),
  );
}

function applyFilters() {
  const [search, status, least, chosen] = [searchable(filters.search.value), filters.status.value, filters.least.valueAsNumber, filters.label.value];
  const order = Number(filters.order.value);
  const visible = rows.filter((row) => (!chosen || groupOf(row) === chosen)
    && (!status || row.status === status)
    && 100 * row.confidence >= least
    && (!search || searchable([row.path, ...row.attributes].join("\n")).includes(search)));
  const groups = [...grouped(visible, groupOf, everyGroup)].filter(([, members]) => members.length);
  byId("groups").replaceChildren(...groups.map(([name, members]) => section(name, members.sort((a, b) => order * (a.confidence - b.confidence)))));
  for (const button of byId("classes").children) button.ariaPressed = String(button.value === chosen);
  filters.shown.value = least;
  byId("total").textContent = `${number(visible.length)} of ${counted(rows.length, unit)}`;
  if (map) drawMap(visible);
}

for (const [status, members] of grouped(rows, (row) => row.status, ["ok", "unsure", "unknown", "unreadable"])) {
  filters.status.append(new Option(`${status} (${number(members.length)})`, status));
}
filters.label.append(...everyGroup.map((name) => new Option(name, name)));
byId("classes").append(...everyGroup.map(classButton));
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("locate").onclick = () => {
  byId("viewer").close();
  byId("map").scrollIntoView({ block: "center" });
  map.goTo(viewed.members[viewed.at].at);
};
applyFilters();
map?.fit();

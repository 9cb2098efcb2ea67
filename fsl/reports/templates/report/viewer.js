// Opening a row large, and the small figures that lead there.

const SHORTFALLS = {
  small: "This page had room only for a small picture. The file has it in full.",
  map: "This picture is cut from the map, which may be coarser than the file.",
};
let viewed = null;

// A frame's or a tile's name says where in its file it is. A building's would repeat its coordinates.
const whereabouts = ({ path, name }) => (unit === "building" ? path : path.replace(/[^/\\]*$/, "") + name);

// The arrows step through `members`.
async function view(members, at) {
  const row = members[at];
  viewed = { members, at };
  byId("verdict").replaceChildren(...verdict(row));
  byId("previous").disabled = at === 0;
  byId("next").disabled = at === members.length - 1;
  byId("locate").hidden = !row.place;
  byId("large").replaceChildren();
  if (!byId("viewer").open) byId("viewer").showModal();
  const picture = await pictureOf(row, "large");
  if (viewed.members[viewed.at] !== row) return;
  const lines = [
    row.status !== "ok" && `${row.status}: ${row.note}`,
    [whereabouts(row), row.place && coordinates(...row.place), row.id].filter(Boolean).join(" · "),
    row.area && `${number(Math.round(row.area))} m²`,
    row.attributes.join(" · "),
    picture ? SHORTFALLS[picture.size] : row.label && "This page had no room for its picture. The file has it.",
  ];
  byId("large").replaceChildren(picture ? shown(picture, row) : "");
  byId("details").replaceChildren(...lines.filter(Boolean).map((line) => make("div", {}, line)));
}

function figure(members, at, size, ...captions) {
  const [row, frame] = [members[at], make("div", { className: "picture" })];
  const onclick = () => view(members, at);
  const onkeydown = (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    onclick();
  };
  pictureOf(row, size).then((picture) => picture && frame.append(shown(picture, row)));
  return make(
    "figure", { className: `tile ${row.status}`, title: row.path, tabIndex: 0, role: "button", onclick, onkeydown },
    frame, make("figcaption", {}, make("div", {}, ...captions.slice(0, -1)), make("div", { className: "soft" }, captions.at(-1))),
  );
}

byId("previous").onclick = () => view(viewed.members, viewed.at - 1);
byId("next").onclick = () => view(viewed.members, viewed.at + 1);
byId("close").onclick = () => byId("viewer").close();
// A button that gets disabled loses the focus, so the keys are heard on the whole page.
document.onkeydown = ({ key }) => {
  if (byId("viewer").open) byId({ ArrowLeft: "previous", ArrowRight: "next" }[key])?.click();
};

// The report's data, which `situation.py` writes as blocks of JSON, and each row's picture.

const block = (id) => JSON.parse(byId(id)?.textContent ?? "null");
const [summary, ground] = [block("summary"), block("ground")];
const { classes, unit } = summary;
const rows = block("rows").map(([path, name, label, confidence, clarity, status, note, source, place, attributes, id, shares, area], at) => (
  { at, path, name, label, confidence, clarity, status, note, source, place, attributes, id, shares, area }
));
const colours = new Map(summary.colours ?? classColours(classes));
const isPaired = Boolean(ground.before);
const UNLABELLED = "(unreadable)";
const groupOf = (row) => row.label ?? UNLABELLED;
const sorted = rows.filter((row) => row.label);
const FEW_CLASSES = 6; // So many fit on one sheet in a single column, as test prints showed.

function grouped(members, keyOf, keys = []) {
  const groups = new Map(keys.map((key) => [key, []]));
  for (const row of members) (groups.get(keyOf(row)) ?? groups.set(keyOf(row), []).get(keyOf(row))).push(row);
  return groups;
}

const CUT_SIDE = 256;
const decoded = new Map(); // The map's pictures, by overlay.

// The square around a place, cut from the map's pictures, or null where they have none of it.
async function cutFrom(raster, { x, y }, half) {
  const canvas = make("canvas", { width: CUT_SIDE, height: CUT_SIDE });
  const scale = CUT_SIDE / (2 * half);
  let found = false;
  for (const overlay of raster?.overlays ?? []) {
    const [west, south, east, north] = overlay.bounds;
    const [width, height] = [lonSpan(west, east) / 360, worldY(south) - worldY(north)];
    const [left, top] = [worldX(lonNear(west, 360 * x - 180)) - x + half, worldY(north) - y + half];
    if (left > 2 * half || top > 2 * half || left + width < 0 || top + height < 0) continue;
    if (!decoded.has(overlay)) decoded.set(overlay, make("img", { src: overlay.image }));
    await decoded.get(overlay).decode();
    canvas.getContext("2d").drawImage(decoded.get(overlay), left * scale, top * scale, width * scale, height * scale);
    found = true;
  }
  return found ? canvas.toDataURL("image/jpeg") : null;
}

// The best picture of at most that `size`. A tile or a building for whose own there was no room is
// cut from the map.
async function pictureOf(row, size) {
  const kept = block(`${size}-${row.at}`) ?? block(`small-${row.at}`);
  if (kept) return kept;
  if (!row.label || !(row.place?.length > 2)) return null;
  const place = project(row.place);
  const half = 2 * place.reach;
  const [after, before] = await Promise.all([ground.after, ground.before].map((raster) => cutFrom(raster, place, half)));
  const scale = 1 / (2 * half);
  return after && { after, before, size: "map", outline: outlinePath(place, { scale, left: place.x * scale - 0.5, top: place.y * scale - 0.5 }) };
}

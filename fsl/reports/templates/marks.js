// Drawing samples and the grid of coordinates on a canvas. One element for each of 50,000 outlines
// would stall a browser.

const MICRODEGREES = 1e6;
// These sizes, in pixels, were chosen by eye on real flights and on xBD's buildings.
const [SMALLEST_OUTLINE, DOT_RADIUS, RING_RADIUS, LARGEST_RADIUS, GRID_SPACING] = [3, 6, 9, 14, 130];
const FEW_PLACES = 300; // So few are gathered only where they touch, which lets flight lines show.
const FEW_GROUPS = 100; // More are drawn small and without numbers, or they would hide the ground.
const LABEL_ROOM = 90; // Nearer to a corner, a label would be cut off or lie under a control.

// Web Mercator, with the world as the unit square.
const worldX = (lon) => lon / 360 + 0.5;
const worldY = (lat) => 0.5 - Math.atanh(Math.sin((Math.max(-85, Math.min(85, lat)) * Math.PI) / 180)) / (2 * Math.PI);
// The same meridian within half a turn of another, so that a survey may straddle 180 degrees.
const lonNear = (lon, other) => lon - 360 * Math.round((lon - other) / 360);
const lonSpan = (west, east) => east - west + (east < west ? 360 : 0);

const degrees = (value, digits, [above, below]) => `${Math.abs(value).toFixed(digits)}° ${value < 0 ? below : above}`;
const latitude = (lat, digits = 5) => degrees(lat, digits, "NS");
const longitude = (lon, digits = 5) => degrees(lonNear(lon, 0), digits, "EW");
const coordinates = (lat, lon) => `${latitude(lat)}, ${longitude(lon)}`;

// A place, as `page_data.py` writes it, on the world's square. `reach` is its outline's half width.
function project([lat, ownLon, ...offsets], nearLon = ownLon) {
  const lon = lonNear(ownLon, nearLon);
  const [x, y] = [worldX(lon), worldY(lat)];
  let reach = 0;
  const rings = offsets.map((ring) => ring.map((offset, at) => {
    const value = at % 2 ? worldY(lat + offset / MICRODEGREES) : worldX(lon + offset / MICRODEGREES);
    reach = Math.max(reach, Math.abs(value - (at % 2 ? y : x)));
    return value;
  }));
  return { x, y, reach, rings };
}

// A view has the world's `scale` in pixels, its own `left` and `top` in those, and its size.
function outlinePath({ rings }, { scale, left, top }) {
  return rings.map((ring) => `M${ring.map((value, at) => (value * scale - (at % 2 ? top : left)).toFixed(3)).join(" ")}Z`).join("");
}

// Outlines are drawn as they are once one of the usual size can be seen. The rest are gathered into
// groups, since dots that covered each other would show whichever class came last.
function layOut(places, colours, view, usualReach) {
  const smallest = 2 * usualReach * view.scale >= SMALLEST_OUTLINE ? 0 : LARGEST_RADIUS;
  const [outlines, groups, cells] = [[], [], new Map()];
  const cell = LARGEST_RADIUS * (places.length > FEW_PLACES ? 2 : 1);
  const cellKey = (x, y) => Math.floor(x / cell) * 4096 + Math.floor(y / cell);
  places.forEach((place, row) => {
    if (!place || !colours[row]) return;
    const [x, y, reach] = [place.x * view.scale - view.left, place.y * view.scale - view.top, place.reach * view.scale];
    const margin = reach + cell;
    if (x < -margin || y < -margin || x > view.width + margin || y > view.height + margin) return;
    if (reach > smallest) {
      outlines.push({ x, y, reach, rows: [row], path: new Path2D(outlinePath(place, view)) });
      return;
    }
    let [group, nearest] = [null, cell];
    for (let step = 0; step < 9; step++) {
      for (const other of cells.get(cellKey(x + cell * ((step % 3) - 1), y + cell * (Math.floor(step / 3) - 1))) ?? []) {
        const distance = Math.hypot(other.x - x, other.y - y);
        if (distance < nearest) [group, nearest] = [other, distance];
      }
    }
    if (!group) {
      groups.push(group = { x, y, rows: [] });
      cells.set(cellKey(x, y), [...cells.get(cellKey(x, y)) ?? [], group]);
    }
    group.rows.push(row);
  });
  const largest = Math.max(...groups.map(({ rows }) => rows.length));
  const isCrowded = groups.length > FEW_GROUPS && places.length > FEW_PLACES;
  const radius = (size) => {
    if (isCrowded) return DOT_RADIUS * Math.max(0.6, 1.4 * Math.sqrt(size / largest));
    return size === 1 ? DOT_RADIUS : Math.min(LARGEST_RADIUS, RING_RADIUS + Math.log2(size) / 2);
  };
  for (const group of groups) {
    const mean = (axis) => (sum(group.rows.map((row) => places[row][axis])) / group.rows.length) * view.scale;
    const isRing = !isCrowded && group.rows.length > 1;
    Object.assign(group, { x: mean("x") - view.left, y: mean("y") - view.top, reach: radius(group.rows.length), isRing });
  }
  return { outlines, groups };
}

function drawOutline(pen, { path, reach }, colour) {
  // A small outline is all colour, and a large one lets the ground show through.
  const isLarge = reach > LARGEST_RADIUS;
  const opacity = Math.max(0.22, Math.min(0.9, 4 / reach));
  Object.assign(pen, { fillStyle: colour, strokeStyle: colour, lineWidth: isLarge ? 4 : 1, globalAlpha: opacity });
  pen.fill(path, "evenodd");
  pen.globalAlpha = 1;
  pen.save();
  if (isLarge) pen.clip(path, "evenodd"); // Tiles share their edges, so each keeps to its own side.
  pen.stroke(path);
  pen.restore();
}

// One sample is a dot. Several are a pie of their classes' shares, or a ring around their number.
function drawGroup(pen, { x, y, reach, rows, isRing }, colours) {
  const sector = (radius, colour, from = 0, to = 1) => {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.moveTo(x, y);
    pen.arc(x, y, radius, 2 * Math.PI * (from - 0.25), 2 * Math.PI * (to - 0.25));
    pen.fill();
  };
  const sizes = new Map();
  for (const row of rows) sizes.set(colours[row], 1 + (sizes.get(colours[row]) ?? 0));
  sector(reach + 1, "white");
  let done = 0;
  for (const [colour, size] of [...sizes].sort()) sector(reach, colour, done / rows.length, (done += size) / rows.length);
  if (!isRing) return;
  sector(0.58 * reach, "white");
  Object.assign(pen, { fillStyle: "#1c2430", font: "9px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  pen.fillText(rows.length < 1000 ? rows.length : `${Math.round(rows.length / 1000)}k`, x, y + 0.5, 1.1 * reach);
}

// Lines of latitude and longitude at round values, so that a printed map has coordinates too.
function drawGrid(pen, bounds, view) {
  function lines(from, to, pixels) {
    const rough = ((to - from) * GRID_SPACING) / pixels;
    const power = Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].find((factor) => factor * 10 ** power >= rough) * 10 ** power;
    const first = Math.ceil(from / step);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => [(first + at) * step, digits]);
  }
  function label(text, x, y) {
    Object.assign(pen, { strokeStyle: "#fffe", lineWidth: 3, lineJoin: "round", fillStyle: "#1c2430" });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
  Object.assign(pen, { font: "10px system-ui, sans-serif", textAlign: "left", textBaseline: "bottom" });
  for (const [lon, digits] of lines(bounds.getWest(), bounds.getEast(), view.width)) {
    const x = worldX(lon) * view.scale - view.left;
    pen.fillStyle = "#7d889655";
    pen.fillRect(x, 0, 1, view.height);
    if (x < view.width - LABEL_ROOM) label(longitude(lon, digits), x + 3, view.height - 3);
  }
  for (const [lat, digits] of lines(bounds.getSouth(), bounds.getNorth(), view.height)) {
    const y = worldY(lat) * view.scale - view.top;
    pen.fillStyle = "#7d889655";
    pen.fillRect(0, y, view.width, 1);
    if (y > LABEL_ROOM && y < view.height - LABEL_ROOM / 2) label(latitude(lat, digits), 3, y - 1);
  }
}

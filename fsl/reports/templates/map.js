// The map of both pages: a survey's samples by class, over the user's own rasters.

const WORLD_PIXELS = 256; // The world is this wide at zoom 0.
const [CLOSEST_FIT, CLOSEST_ZOOM] = [20, 23]; // At these, a pixel is about 15 cm and 2 cm.
const FINGER = 8; // A click may miss a mark by this many pixels.

class SurveyMap {
  #places = [];
  #colours = [];
  #marks = [];
  #current = null;
  #lon = 0;
  #usualReach = 0;
  #canvas = make("canvas", {});
  #pen = this.#canvas.getContext("2d");
  #buttons = make("div", { className: "map-buttons" });
  #readout = make("div", { className: "readout" });
  #hideMarks = false;
  #fitted = null; // The view that `fit` last gave.
  #rasters = [];

  // `open` is called with the rows under a click.
  constructor(element, open) {
    element.classList.add("map");
    this.leaflet = L.map(element, {
      attributionControl: false, trackResize: false, zoomAnimation: false, fadeAnimation: false, zoomSnap: 0.25, minZoom: 1, maxZoom: CLOSEST_ZOOM,
    }).setView([0, 0], 1);
    this.leaflet.createPane("marks").append(this.#canvas);
    L.control.scale({ imperial: false, maxWidth: 140 }).addTo(this.leaflet);
    for (const [control, position] of [[this.#buttons, "topright"], [this.#readout, "bottomright"]]) {
      L.DomEvent.disableClickPropagation(control);
      Object.assign(L.control({ position }), { onAdd: () => control }).addTo(this.leaflet);
    }
    this.setRasters({});
    this.leaflet.on("zoom moveend", () => this.#draw());
    this.leaflet.on("mousemove", ({ latlng, containerPoint }) => {
      this.#readout.textContent = coordinates(latlng.lat, latlng.lng);
      element.classList.toggle("over-mark", Boolean(this.#markAt(containerPoint)));
    });
    this.leaflet.on("click", ({ containerPoint }) => {
      const rows = this.#markAt(containerPoint)?.rows;
      if (!rows) return;
      // A group that no zoom would part, as the frames of a hovering drone, is opened instead.
      const bounds = this.#boundsOf(rows);
      if (rows.length === 1 || this.leaflet.getZoom() === CLOSEST_ZOOM || bounds.getNorthWest().equals(bounds.getSouthEast())) open(rows);
      else this.leaflet.setView(bounds.getCenter(), Math.max(this.leaflet.getZoom() + 1, this.#zoomFor(bounds)), { animate: false });
    });
    new ResizeObserver(() => element.clientWidth && (this.leaflet.getBounds().equals(this.#fitted) ? this.fit() : this.#resize())).observe(element);
  }

  // A place for each row, or null where it has none.
  setPlaces(places) {
    this.#lon = places.find(Boolean)?.[1] ?? 0;
    this.#places = places.map((place) => place && project(place, this.#lon));
    const reaches = Float64Array.from(this.#places.filter((place) => place?.reach), ({ reach }) => reach).sort();
    this.#usualReach = reaches[reaches.length >> 1] ?? 0;
  }

  // `after` and `before` are each either `{ tiles, zoom }` or `{ overlays }`.
  setRasters({ after, before }) {
    this.#rasters.forEach((layer) => layer.remove());
    const layers = this.#rasters = [after, before].filter(Boolean).map((raster) => this.#layerOf(raster));
    const toggle = (text, title, onchange) => make("button", {
      title, ariaPressed: "false",
      onclick: ({ target }) => onchange((target.ariaPressed = String(target.ariaPressed === "false")) === "true"),
    }, text);
    const showBefore = (on) => {
      layers[Number(!on)].remove();
      layers[Number(on)].addTo(this.leaflet);
    };
    const hideMarks = (on) => {
      this.#hideMarks = on;
      this.#draw();
    };
    this.#hideMarks = false;
    layers[0]?.addTo(this.leaflet);
    this.#buttons.replaceChildren(
      after && before ? toggle("Before", "Show the ground before the event", showBefore) : "",
      after ? toggle("Hide marks", "Show only the ground", hideMarks) : "",
      make("button", { onclick: () => this.fit() }, "Show all"),
    );
  }

  // A colour for each row, or null to leave it out. The `current` row gets a ring.
  paint(colours, current = null) {
    [this.#colours, this.#current] = [colours, current];
    this.#draw();
  }

  // Outlines that have no class may lie far outside the survey, so they do not widen the view.
  fit() {
    const shown = [...this.#places.keys()].filter((row) => this.#places[row] && this.#colours[row]);
    const sorted = shown.filter((row) => this.#colours[row] !== NO_CLASS);
    if (shown.length) this.#frame(this.#boundsOf(sorted.length ? sorted : shown));
    this.#fitted = this.leaflet.getBounds();
  }

  goTo(row) {
    this.#frame(this.#boundsOf([row]).pad(3));
    this.paint(this.#colours, row);
  }

  // A function that shows the present ground again, once the map has another size.
  keepView() {
    const bounds = this.leaflet.getBounds();
    if (bounds.equals(this.#fitted)) return () => this.fit();
    return () => {
      this.#resize();
      this.leaflet.fitBounds(bounds, { animate: false });
    };
  }

  #resize() {
    this.leaflet.invalidateSize({ animate: false });
  }

  #zoomFor(bounds) {
    return this.leaflet.getBoundsZoom(bounds, false, [4 * LARGEST_RADIUS, 4 * LARGEST_RADIUS]);
  }

  #frame(bounds) {
    this.#resize();
    this.leaflet.setView(bounds.getCenter(), Math.min(CLOSEST_FIT, this.#zoomFor(bounds)), { animate: false });
  }

  #boundsOf(rows) {
    const box = L.bounds([]);
    for (const { x, y, reach } of rows.map((row) => this.#places[row])) box.extend([x - reach, y - reach]).extend([x + reach, y + reach]);
    return L.latLngBounds([box.min, box.max].map((corner) => this.leaflet.unproject(corner.multiplyBy(WORLD_PIXELS), 0)));
  }

  #layerOf({ tiles, zoom, overlays }) {
    if (tiles) return L.tileLayer(tiles, { maxNativeZoom: zoom, maxZoom: CLOSEST_ZOOM });
    return L.layerGroup(overlays.map(({ image, bounds: [west, south, east, north] }) => {
      const left = lonNear(west, this.#lon);
      return L.imageOverlay(image, [[south, left], [north, left + lonSpan(west, east)]], { pane: "tilePane" });
    }));
  }

  #markAt({ x, y }) {
    const away = (mark) => Math.hypot(mark.x - x, mark.y - y);
    const isHit = (mark) => (mark.path
      ? away(mark) < FINGER || (away(mark) < 2 * mark.reach && this.#pen.isPointInPath(mark.path, x * this.#density, y * this.#density, "evenodd"))
      : away(mark) < mark.reach + FINGER);
    return this.#marks.filter(isHit).sort((a, b) => away(a) - away(b))[0];
  }

  // Two pixels to each are enough for print.
  get #density() {
    return Math.max(2, devicePixelRatio);
  }

  #draw() {
    const { leaflet } = this;
    const [{ x: width, y: height }, { x: left, y: top }] = [leaflet.getSize(), leaflet.getPixelBounds().min];
    if (!width || !height) return;
    const view = { scale: WORLD_PIXELS * 2 ** leaflet.getZoom(), left, top, width, height };
    Object.assign(this.#canvas, { width: width * this.#density, height: height * this.#density });
    Object.assign(this.#canvas.style, { width: `${width}px`, height: `${height}px` });
    L.DomUtil.setPosition(this.#canvas, leaflet.containerPointToLayerPoint([0, 0]));
    const pen = this.#pen;
    pen.scale(this.#density, this.#density);
    const { outlines, groups } = layOut(this.#hideMarks ? [] : this.#places, this.#colours, view, this.#usualReach);
    for (const outline of outlines) drawOutline(pen, outline, this.#colours[outline.rows[0]]);
    drawGrid(pen, leaflet.getBounds(), view);
    for (const group of groups) drawGroup(pen, group, this.#colours);
    this.#marks = [...outlines, ...groups];
    const current = this.#marks.find(({ rows }) => rows.includes(this.#current));
    for (const [strokeStyle, lineWidth] of current ? [["white", 5], ["black", 2]] : []) {
      Object.assign(pen, { strokeStyle, lineWidth }).beginPath();
      pen.arc(current.x, current.y, 1.3 * current.reach + 4, 0, 2 * Math.PI);
      pen.stroke();
    }
    this.#readout.textContent = coordinates(leaflet.getCenter().lat, leaflet.getCenter().lng);
  }
}

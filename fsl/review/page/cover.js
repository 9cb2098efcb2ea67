// Cover maps: the overlay on the frame, the points in it, and clicks that choose a point.

import { api } from "./api.js";
import { act, addPart, app, classNames, colours, current, redraw } from "./app.js";
import { openDetour } from "./line.js";

const box = byId("pictures");
let asked = null; // The frame and the revision of the latest request.
let overlay = null; // Its reply, with its `frame` and its `canvas`.

const image = () => byId("photo");

export function toggleCover() {
  if (app.survey?.cover) byId("bare").ariaPressed = String(box.classList.toggle("bare"));
}

// The next key does not wait for the overlay, and a late reply is dropped.
function refresh() {
  const [photo, { cover, revision }] = [current(), app.survey];
  const key = cover && photo && `${photo.frame} ${revision}`;
  if (!key || key === asked) return;
  asked = key;
  api(`photos/${photo.id}/overlay`).then(async (reply) => {
    const canvas = reply.mask && await coverCanvas(reply.mask, reply.classes.map((name) => colours().get(name)));
    if (asked === key) act(() => { overlay = { ...reply, canvas, frame: photo.frame }; }, { background: true });
  }, () => { asked = null; });
}

// A point's id ends in its pixel. Marks are placed in the picture's own pixels, as the SVG has them.
function mark(id, kind, colour) {
  const [[left, top, right, bottom], [, x, y]] = [current().window, id.split("-").map(Number)];
  const [across, down] = [(x + 0.5 - left) / (right - left), (y + 0.5 - top) / (bottom - top)];
  const dot = document.createElementNS("http://www.w3.org/2000/svg", "path");
  const { naturalWidth: width, naturalHeight: height } = image();
  const radius = Math.max(width, height) / 70; // A ring leaves the point itself in sight.
  const ring = `m${-radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
  const arms = [[1, 0], [-1, 0], [0, 1], [0, -1]].map(([dx, dy]) => `M${across * width + dx * radius} ${down * height + dy * radius}l${2 * dx * radius} ${2 * dy * radius}`);
  dot.setAttribute("d", `M${across * width} ${down * height}${kind === "due" ? ring + arms.join("") : "h0"}`);
  dot.setAttribute("class", kind);
  dot.dataset.point = id;
  if (colour) dot.style.stroke = colour;
  return dot;
}

function drawMarks(labels) {
  const [svg, photo] = [box.querySelector("svg"), current()];
  redraw(svg, [photo.id, labels, classNames(), image().naturalWidth], () => (!image().naturalWidth ? [] : [
    ...Object.entries(labels).flatMap(([id, name]) => [mark(id, "rim"), mark(id, "given", colours().get(name))]),
    mark(photo.id, "due"),
  ]));
}

function draw() {
  document.body.classList.toggle("cover", Boolean(app.survey.cover));
  if (!app.survey.cover) return;
  const photo = current();
  const own = photo && overlay?.frame === photo.frame ? overlay : null;
  redraw(byId("shares"), [own?.shares, classNames()], () => (own?.shares ? shareList(own.classes, own.shares, colours()) : []));
  if (!photo?.window) return;
  const old = box.querySelector("canvas");
  if (old !== own?.canvas) {
    old?.remove();
    if (own?.canvas) image().after(own.canvas);
  }
  image().onload = draw;
  drawMarks(own?.labels ?? {});
}

// The picture keeps its shape within its element, so a click may fall beside it.
function pixelAt({ offsetX, offsetY }, [left, top, right, bottom]) {
  const { clientWidth, clientHeight, naturalWidth, naturalHeight } = image();
  const scale = Math.min(clientWidth / naturalWidth, clientHeight / naturalHeight);
  const across = 0.5 + (offsetX - clientWidth / 2) / (scale * naturalWidth);
  const down = 0.5 + (offsetY - clientHeight / 2) / (scale * naturalHeight);
  if (!(across > 0 && across < 1 && down > 0 && down < 1)) return null;
  return [Math.floor(left + across * (right - left)), Math.floor(top + down * (bottom - top))];
}

// A click on one of the person's own dots chooses that point, so that its label can be changed.
box.addEventListener("click", (event) => {
  const photo = current();
  if (!app.survey.cover || !photo?.window) return;
  const pixel = event.target === image() && pixelAt(event, photo.window);
  const id = event.target.dataset.point ?? (pixel && [photo.id.split("-")[0], ...pixel].join("-"));
  if (id) act(async () => openDetour(await api(`photos/${id}`), app.detour?.from ?? "label"));
});

addPart({ refresh, draw });
byId("bare").onclick = toggleCover;

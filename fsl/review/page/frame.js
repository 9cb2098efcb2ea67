// The frame that shows a sample large, under an overlay, and zooms into it.

import { pictureOf } from "./api.js";

const ZOOM = 3;
const box = byId("pictures");
box.style.setProperty("--zoom", ZOOM);
let shown = null;

const images = () => [...box.querySelectorAll("img")];
const windows = () => [...box.querySelectorAll(".window")];
const sources = (size) => ({ before: shown.before && pictureOf(shown, size, "before"), after: pictureOf(shown, size) });

// Each photo gets new elements, since an old one would show the last picture while the next loads.
export function showInFrame(photo) {
  if (photo?.id === shown?.id) return;
  if (photo?.frame && photo.frame === shown?.frame) { // It is another point in the same picture.
    byId("photo").dataset.id = (shown = photo).id;
    return;
  }
  shown = photo;
  box.classList.remove("zoomed");
  box.replaceChildren(photo ? panes({ ...sources("large"), outline: photo.outline }, photo.name) : "");
  if (!photo) return;
  Object.assign(images().at(-1), { id: "photo" }).dataset.id = photo.id;
  for (const one of windows()) {
    one.onscroll = () => windows().forEach((other) => other !== one && other.scrollTo(one.scrollLeft, one.scrollTop));
  }
}

// Whether a picture failed to load. It is then asked for again, as the server or card may be back.
export function retryFrame() {
  const failed = images().filter((image) => image.complete && !image.naturalWidth);
  for (const image of failed) image.setAttribute("src", image.getAttribute("src"));
  return failed.length > 0;
}

// Zoom in on a point of the picture's window, by default the one that is due or else its middle, or zoom out again.
export function toggleZoom(point) {
  if (!shown || !box.classList.toggle("zoomed")) return;
  const [{ clientWidth: width, clientHeight: height }] = windows();
  const due = box.querySelector(".due")?.getBoundingClientRect();
  const { left, top } = windows()[0].getBoundingClientRect();
  const [x, y] = point ?? (due ? [(due.x + due.width / 2 - left) / ZOOM, (due.y + due.height / 2 - top) / ZOOM] : [width / 2, height / 2]);
  Object.values(sources("zoom")).filter(Boolean).forEach((source, place) => { images()[place].src = source; });
  for (const one of windows()) one.scrollTo(ZOOM * x - width / 2, ZOOM * y - height / 2);
}

box.onclick = ({ target, offsetX, offsetY }) => target.matches("img") && !shown.frame && toggleZoom([offsetX, offsetY]);

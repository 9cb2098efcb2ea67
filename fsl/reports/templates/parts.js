// What the review page and the saved report both show. Text always goes in as text, never as HTML.

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString();
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Okabe and Ito's colours, which colour-blind readers can tell apart, with the warm ones first.
const PALETTE = ["#d55e00", "#e69f00", "#f0e442", "#cc79a7", "#009e73", "#56b4e9"];
const [CALM, NO_CLASS] = ["#0072b2", "#9aa3ad"];
const UNHARMED = /^((no|non|not)[-_ ]|(undamaged|unaffected|intact|normal|none|ok|fine|good|safe|clear|dry)$)/i;
const HARMED = /damag|destr|collaps|flood|fire|burn|block/i;

// Colours go by the names alone, so both pages agree. A reader takes red for damage and blue for
// none, so names that plainly mean either come first for those.
function classColours(classes) {
  const names = [...classes].sort().sort((a, b) => HARMED.test(b) - HARMED.test(a));
  const calm = names.find((name) => UNHARMED.test(name));
  const others = names.filter((name) => name !== calm);
  const palette = calm ? PALETTE : [PALETTE[0], CALM, ...PALETTE.slice(1)];
  // Beyond the palette, steps of the golden angle keep the hues apart.
  const colours = new Map(others.map((name, place) => [name, palette[place] ?? `hsl(${(137.5 * place) % 360} 55% 38%)`]));
  return calm ? colours.set(calm, CALM) : colours;
}

function swatch(colour = NO_CLASS) {
  const dot = make("i", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

// What stands between backticks is a command.
function cautionBoxes(cautions) {
  const pieces = (text) => text.split("`").map((piece, at) => (at % 2 ? make("code", {}, piece) : piece));
  return cautions.map((text) => make("p", { className: "caution" }, ...pieces(text)));
}

// Each class's count as a bar on the scale of the whole survey, with its interval if it has one.
function countRows(counts, colours) {
  const total = sum(counts.map(({ count }) => count)) || 1;
  const span = (tag, from, to) => {
    const bar = make(tag, {});
    Object.assign(bar.style, { left: `${(100 * from) / total}%`, width: `${(100 * (to - from)) / total}%` });
    return bar;
  };
  const share = (row, name) => {
    const [value, low, high] = ["", "_low", "_high"].map((end) => Math.round(100 * row[name + end]));
    return row[name] == null ? "" : `${name} ${value}% (${low} to ${high})`;
  };
  return counts.map((row) => {
    const [bar, checked] = [span("i", 0, row.count), "low" in row];
    bar.style.background = colours.get(row.label);
    return make(
      "div", { className: "count" },
      make("span", {}, swatch(colours.get(row.label)), row.label),
      make("span", {}, make("b", {}, number(row.count)), checked ? ` (${number(row.low)} to ${number(row.high)})` : ""),
      make("div", { className: "interval" }, row.count ? bar : "", checked ? span("u", row.low, row.high) : ""),
      make("small", { className: "soft" }, [share(row, "recall"), share(row, "precision")].filter(Boolean).join(", ")),
    );
  });
}

// A picture under an SVG overlay. `outline` is a path in fractions of the picture's sides.
function overlaid(src, outline, alt) {
  const image = make("img", { src, alt, draggable: false });
  const [overlay, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", outline ?? "");
  overlay.append(path);
  image.addEventListener("load", () => {
    overlay.setAttribute("viewBox", `0 0 ${image.naturalWidth} ${image.naturalHeight}`);
    path.setAttribute("transform", `scale(${image.naturalWidth} ${image.naturalHeight})`);
  });
  return make("div", { className: "overlaid" }, image, overlay);
}

const COVER_OPACITY = 0.5;

// A mask whose levels of grey are places in `colours`, as a canvas to lay over its picture.
// Edges between classes are opaque, so they show on any ground.
async function coverCanvas(mask, colours) {
  const image = make("img", { src: mask });
  await image.decode();
  const { naturalWidth: width, naturalHeight: height } = image;
  const canvas = make("canvas", { width, height, className: "cover" });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const inks = colours.map((colour) => {
    context.fillStyle = colour ?? NO_CLASS;
    context.fillRect(0, 0, 1, 1);
    return context.getImageData(0, 0, 1, 1).data;
  });
  context.drawImage(image, 0, 0);
  const [{ data: places }, tinted] = [context.getImageData(0, 0, width, height), new ImageData(width, height)];
  for (let at = 0; at < places.length; at += 4) {
    if (!inks[places[at]]) continue;
    const across = (at + 4) % (4 * width) ? places[at + 4] : places[at];
    const isEdge = across !== places[at] || (places[at + 4 * width] ?? places[at]) !== places[at];
    tinted.data.set(inks[places[at]], at);
    tinted.data[at + 3] = 255 * (isEdge ? 1 : COVER_OPACITY);
  }
  context.putImageData(tinted, 0, 0);
  return canvas;
}

// Shares as words, the largest first, without those too small to see.
function shareList(names, shares, colours) {
  const largest = names.map((name, place) => [name, shares[place]]).sort((a, b) => b[1] - a[1]);
  return largest.filter(([, share]) => share >= 0.005)
    .map(([name, share]) => make("span", { className: "share" }, swatch(colours.get(name)), `${name} ${percent(share)}`));
}

// A sample's picture, beside the same ground before the event where there is such a picture.
function panes({ after, before, outline }, alt) {
  const pane = (src, when) => make(
    "div", { className: "pane" },
    make("div", { className: "window" }, overlaid(src, outline, before ? `${alt}, ${when.toLowerCase()}` : alt)),
    before ? make("span", { className: "when" }, when) : "",
  );
  return make("div", { className: "panes" }, before ? pane(before, "Before") : "", pane(after, "After"));
}

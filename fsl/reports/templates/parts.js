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

// A sample's picture, beside the same ground before the event where there is such a picture.
function panes({ after, before, outline }, alt) {
  const pane = (src, when) => make(
    "div", { className: "pane" },
    make("div", { className: "window" }, overlaid(src, outline, before ? `${alt}, ${when.toLowerCase()}` : alt)),
    before ? make("span", { className: "when" }, when) : "",
  );
  return make("div", { className: "panes" }, before ? pane(before, "Before") : "", pane(after, "After"));
}

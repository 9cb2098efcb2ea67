// What the page knows, and the one queue in which it changes.

export const app = {
  survey: null, // The server's latest state.
  view: "label", // Or "gallery" or "map".
  line: [], // The photo that is due, then the next ones.
  errand: null, // Search results or random checks, while they take the suggestions' place.
  detour: null, // A `photo` that was opened `from` the gallery or the map.
};

export const current = () => (app.view === "label" ? app.detour?.photo ?? app.line[0] : undefined);
export const classNames = () => app.survey?.classes.map(({ name }) => name) ?? [];
export const colours = () => new Map(app.survey.colours ?? classColours(classNames()));

const parts = [];
let work = Promise.resolve();
let problem = null;

// After every action, a part may `refresh` itself from the server, and then it may `draw`.
export function addPart(part) {
  parts.push(part);
}

// Actions run strictly in turn, so quick keys neither overtake each other nor get lost.
// One in the `background` leaves a refusal on show, unless its cause has passed.
export function act(action, { background = false } = {}) {
  work = work.then(async () => {
    try {
      await action();
      for (const part of parts) await part.refresh?.();
      if (!background || problem?.passing) problem = null;
    } catch (error) {
      problem = { text: error.message, passing: background || error.passing };
    }
    const text = problem?.text ?? app.survey?.failure;
    Object.assign(byId("message"), { textContent: text, hidden: !text });
    if (app.survey) parts.forEach((part) => part.draw?.());
  }).catch(reportError);
  return work;
}

export function onClick(id, action) {
  byId(id).onclick = () => act(action);
}

// Children are replaced only when `content` changes, or a click, a selection or the focus could be lost.
const drawn = new WeakMap();
export function redraw(element, content, children) {
  const key = JSON.stringify(content);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  element.replaceChildren(...children());
}

// The review page. Each module adds its part; the tabs come first, so that the others can measure theirs.

import "./status.js";
import "./labelling.js";
import "./cover.js";
import "./gallery.js";
import "./mapping.js";
import "./classes.js";
import "./stopping.js";
import "./results.js";
import "./keys.js";
import { api } from "./api.js";
import { act, app } from "./app.js";
import { isShort, refreshGuess, take } from "./line.js";

const [EAGER, IDLE] = [200, 1000]; // Milliseconds between polls, while news is expected and otherwise.

async function poll() {
  await act(async () => {
    take(await api("state"));
    await refreshGuess();
  }, { background: true });
  const expecting = app.survey?.learning || (isShort() && !app.survey?.complete);
  setTimeout(poll, expecting ? EAGER : IDLE);
}

poll();

// Asking the server.

// `status` is the HTTP status, or 0 if no reply came.
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  // Whether the same request may well succeed later.
  get passing() {
    return this.status === 0 || this.status === 503;
  }
}

export async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(`api/${path}`, body && post);
    text = await response.text();
  } catch {
    throw new Refusal("The server does not answer, so nothing more is saved. Start `fsl review` again.", 0);
  }
  if (response.ok) return JSON.parse(text);
  const detail = response.headers.get("Content-Type") === "application/json" && JSON.parse(text).detail;
  throw new Refusal(typeof detail === "string" ? detail : `The server failed: ${response.statusText}.`, response.status);
}

export const pictureOf = (photo, size, when = "after") => `api/photos/${photo.id}/${size}.jpg?when=${when}`;

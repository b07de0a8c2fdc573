// A list of messages in the order of their times, for the chat page and for transcripts.

import { actionButton, api, attempt, build, element, when } from "./common.js";

export function bubbles(content) {
  const parts = content.bubbles?.map((nodes) => nodes.map(build)) ?? [content.text];
  return parts.map((part) => element("div", { class: "bubble", dir: "auto" }, part));
}

export class Messages {
  #shown = new Map();
  #loads = 0;

  /** `press` sends a button's command, and `about` gives more for the line under a message. Both are optional. */
  constructor(list, earlierButton, { press, about }) {
    Object.assign(this, { list, earlierButton, press, about });
  }

  /** Shows the latest page at `url`. Returns it, or nothing if a later call has taken over. */
  load(url) {
    this.#shown.clear();
    this.list.replaceChildren();
    this.earlierButton.hidden = true;
    return this.#page(new URL(url, location), ++this.#loads);
  }

  async #page(url, load) {
    const page = await api(url);
    if (load !== this.#loads) return;
    page.messages.forEach((message) => this.addMessage(message));
    // A note that has come through the socket meanwhile is the newer.
    page.notes.filter((note) => !this.#shown.has(note.id)).forEach((note) => this.addNote(note));
    url.searchParams.set("before", page.before);
    this.earlierButton.hidden = !page.before;
    this.earlierButton.onclick = () => attempt(() => this.#page(url, load));
    return page;
  }

  addMessage(message) {
    const { id, at, role, mode, author } = message;
    if (role === "marker") return this.#place(id, at, "marker", `New conversation · ${when(at)}`);
    const about = element("div", { class: "about" }, author && element("bdi", {}, author), when(at), this.about?.(message));
    this.#place(id, at, role === "assistant" && mode !== "chat" ? "assistant whole" : role, bubbles(message), about);
  }

  addNote(note) {
    const buttons = (this.press ? note.buttons : []).map(({ label, command }) => actionButton(label, () => this.press(command)));
    const row = buttons.length && element("div", { class: "buttons" }, buttons);
    this.#place(note.id, note.at, row ? "note asking" : "note", bubbles(note), row);
  }

  #place(id, at, kind, ...children) {
    const node = element("div", { class: `message ${kind}`, "data-at": at }, ...children);
    this.#shown.get(id)?.remove();
    this.#shown.set(id, node);
    let before = this.list.lastElementChild;
    while (before && Number(before.dataset.at) > at) before = before.previousElementSibling;
    if (before) before.after(node);
    else this.list.prepend(node);
  }
}

// The chat page. It shows only what the server has stored, so every open tab shows the same.

import { api, attempt, byId, complain, element } from "./common.js";
import { Messages, bubbles } from "./messages.js";

const RECONNECT_MS = 1000;
const [text, scroller] = [byId("text"), byId("scroller")];
const messages = new Messages(byId("log"), byId("earlier"), { press: post });
const previews = new Map();
let state = null;

const chatName = () => new URLSearchParams(location.hash.slice(1)).get("chat") || "main";
const chatUrl = () => `/api/chats/${encodeURIComponent(chatName())}/messages`;
const scrollToEnd = () => (scroller.scrollTop = scroller.scrollHeight);

function post(words) {
  return api(chatUrl(), { text: words, mode: byId("mode").value || null, wait: false });
}

function showLive() {
  const { running = [], waiting = [] } = state ?? {};
  const writing = running.filter((turn) => !turn.asking).map(({ turn_id }) => {
    const preview = previews.get(turn_id);
    return preview?.bubbles.length
      ? element("div", { class: "message preview" }, bubbles(preview))
      : element("div", { class: "message thinking", role: "img", "aria-label": "Writing" }, bubbles({ text: "" }));
  });
  const queued = waiting.map((words) =>
    element("div", { class: "message user waiting" }, bubbles({ text: words }), element("div", { class: "about" }, "Waiting")),
  );
  byId("live").replaceChildren(...writing, ...queued);
  if (!running.length && document.activeElement === byId("stop")) text.focus();
  byId("stop").hidden = !running.length;
  byId("empty").hidden = !state || Boolean(scroller.querySelector(".message"));
}

function hear(event) {
  if (event.chat !== chatName()) return;
  const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  if (event.type === "preview") previews.set(event.turn_id, event);
  if (event.type === "note") messages.addNote(event);
  if (event.type === "message_persisted") messages.addMessage(event);
  if (event.type === "state") {
    state = event;
    for (const id of previews.keys()) if (!state.running.some((turn) => turn.turn_id === id)) previews.delete(id);
  }
  if (event.role === "assistant" && state) state.running = state.running.filter((turn) => turn.turn_id !== event.turn_id);
  if (event.role === "user") state?.waiting.shift();
  showLive();
  if (following) scrollToEnd();
}

async function load() {
  byId("name").value = chatName();
  state = null;
  showLive();
  const page = await messages.load(chatUrl());
  if (!page) return;
  state ??= page; // unless the socket has brought a newer one
  showLive();
  scrollToEnd();
  const { chats } = await api("/api/chats?search=web:");
  byId("names").replaceChildren(...chats.map(({ chat }) => element("option", {}, chat.slice("web:".length))));
}

function connect() {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/events`);
  socket.onopen = () => attempt(load); // only now, so that nothing falls between the history and the events
  socket.onmessage = ({ data }) => hear(JSON.parse(data));
  socket.onclose = async () => {
    complain("Not connected. Trying again…");
    await api(`${chatUrl()}?limit=1`).catch(() => {}); // a socket does not say that the login has ended
    setTimeout(connect, RECONNECT_MS);
  };
}

function setText(words) {
  text.value = words;
  fitText();
}

function fitText() {
  text.style.height = "auto";
  text.style.height = `${text.scrollHeight}px`;
}

let sending = Promise.resolve();
byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const words = text.value;
  if (!words.trim()) return;
  setText("");
  text.focus();
  scrollToEnd();
  // One after another, so that they keep their order. What was not stored goes back into the box.
  sending = sending.then(async () => {
    if (!(await attempt(() => post(words)))) setText([words, text.value].filter(Boolean).join("\n"));
  });
});
text.addEventListener("input", fitText);
text.addEventListener("keydown", (event) => {
  const onPhone = matchMedia("(pointer: coarse)").matches;
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && !onPhone) {
    event.preventDefault();
    byId("composer").requestSubmit();
  }
});
byId("stop").addEventListener("click", () => attempt(() => post("/stop")));
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !byId("stop").hidden) byId("stop").click();
});
byId("name").addEventListener("change", ({ target }) => {
  location.hash = new URLSearchParams({ chat: target.value.trim().replaceAll(" ", "-") });
  text.focus();
});
addEventListener("hashchange", () => attempt(load));
connect();

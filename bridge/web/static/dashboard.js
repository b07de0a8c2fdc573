import { charts } from "./charts.js";
import { actionButton, api, attempt, byId, element, when } from "./common.js";
import { Messages } from "./messages.js";

const OVERVIEW_MS = 5000;
const CHARTS_MS = 30000;
const WAITS = { waiting: "waits for a turn", control: "command", running: "running", asking: "waits for approval", paused: "paused", pending: "being delivered" };

const transcript = new Messages(byId("log"), byId("earlier"), { about: ({ turn_id }) => turn_id && fateLink(turn_id) });
const drawn = new Map();

const link = (label, action) => element("button", { class: "link", onclick: () => attempt(action) }, label);
const fateLink = (id) => link(id, () => showFate(id));
const chatLink = (chat) => link(chat, () => showTranscript(chat));

/** Redraws only on a change, so that a refresh takes neither the focus nor a selection. */
function draw(id, data, make) {
  const key = JSON.stringify(data);
  if (drawn.get(id) !== key) byId(id).replaceChildren(...make(data));
  drawn.set(id, key);
}

function drawRows(id, items, nothing, make) {
  draw(id, items, () => (items.length ? items.map(make) : [element("li", { class: "muted" }, nothing)]));
}

function row(title, details, ...buttons) {
  const dotted = details.filter(Boolean).flatMap((detail) => [" · ", detail]).slice(1);
  return element("li", {}, element("div", {}, title, element("div", { class: "muted" }, dotted)), buttons.some(Boolean) && element("span", {}, buttons));
}

function change(label, path, attributes) {
  return actionButton(label, () => api(path, {}).finally(showOverview), attributes);
}

function drawHealth(causes) {
  draw("health", causes, () => [
    element("h2", { class: causes.length ? "bad" : "good" }, causes.length ? "Needs attention" : "Healthy"),
    ...causes.map((cause) => element("p", {}, cause)),
  ]);
}

async function showOverview() {
  const { causes, platforms, counts, waiting, failed, pairing = [] } = await api("/api/overview");
  drawHealth(Object.values(causes));
  drawRows("platforms", platforms, "", ({ name, trouble }) =>
    element("li", { title: trouble ?? "" }, element("span", { class: trouble ? "bad" : "good", "aria-hidden": true }, "● "), `${name}: ${trouble ? "not receiving" : "connected"}`),
  );
  byId("counts").textContent = `messages ${counts.messages} · turns ${counts.turns} · sends ${counts.sends}`;
  drawRows("waiting", waiting, "Nothing is waiting.", ({ kind, id, chat, state, since }) =>
    row(`${kind}: ${WAITS[state] ?? state}`, [`since ${when(since)}`, chatLink(chat), id && fateLink(id)]),
  );
  drawRows("failed", failed, "Nothing has failed.", ({ kind, turn_id, chat, reason, at }) => {
    const retry = turn_id && change("Retry", `/api/turns/${turn_id}/${kind === "turn" ? "retry" : "resend"}`);
    const cause = kind === "turn" ? reason.replaceAll("_", " ") : reason;
    return row(`${kind}: ${cause}`, [when(at), chatLink(chat), turn_id && fateLink(turn_id)], retry);
  });
  byId("pairing-card").hidden = !pairing.length;
  drawRows("pairing", pairing, "", ({ code, account, name, requested_at }) => {
    const path = `/api/pairing/${encodeURIComponent(code)}`;
    const buttons = [change("Approve", `${path}/approve`, { class: "primary" }), change("Reject", `${path}/reject`)];
    return row(element("bdi", {}, name || account), [account, `code ${code}`, when(requested_at)], ...buttons);
  });
}

async function showCharts() {
  const figures = await api("/api/charts");
  draw("charts", [figures, byId("scale").value], (data) => charts(...data));
}

async function showChats() {
  const { chats } = await api(`/api/chats?${new URLSearchParams(new FormData(byId("find-chats")))}`);
  drawRows("chats", chats, "No chat was found.", (found) =>
    row(chatLink(found.chat), [found.private ? "private" : "group", `active ${when(found.active_at)}`]),
  );
}

async function showTranscript(chat) {
  await transcript.load(`/api/transcript?${new URLSearchParams({ chat })}`);
  byId("transcript-title").textContent = chat;
  byId("transcript").showModal();
  byId("log").lastElementChild?.scrollIntoView();
}

async function showFate(id) {
  const { fates } = await api(`/api/fate?${new URLSearchParams({ id })}`);
  const told = fates.map((lines) => element("ol", {}, lines.map((line) => element("li", {}, line))));
  const nothing = "Nothing is on record. Either it never reached the bot, or it is older than what is kept.";
  byId("fate-id").textContent = id;
  byId("fate-lines").replaceChildren(...(told.length ? told : [element("p", {}, nothing)]));
  byId("fate").showModal();
}

function keepFresh(show, milliseconds) {
  let timer;
  async function refresh() {
    if (!document.hidden) await show().catch((error) => drawHealth([error.message]));
    clearTimeout(timer);
    timer = setTimeout(refresh, milliseconds);
  }
  document.addEventListener("visibilitychange", refresh);
  refresh();
}

function onSubmit(id, action) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(() => action(event.target));
  });
}

onSubmit("find-chats", showChats);
onSubmit("find-fate", (form) => showFate(form.wanted.value));
byId("scale").addEventListener("change", () => attempt(showCharts));
keepFresh(showOverview, OVERVIEW_MS);
keepFresh(showChats, CHARTS_MS);
keepFresh(showCharts, CHARTS_MS);

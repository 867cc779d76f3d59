// Users' text only ever becomes a text node, never markup.

const REFRESH_MILLISECONDS = 5000;
const MOST_BUTTONS = 8;
const HEADLINE_SCORES = ["auc", "accuracy", "rmse", "mae", "r2"];

const find = (id) => document.getElementById(id);
let status, formVersion;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function figure(value) {
  if (typeof value !== "number") return typeof value === "string" ? value : JSON.stringify(value ?? null);
  const whole = Number.isInteger(value) || Math.abs(value) >= 1000;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const note = (tone, text) => make("p", { className: `note ${tone}` }, text);
const stat = (name, value, remark = "") =>
  make("div", {}, make("dt", {}, name), make("dd", { className: "value" }, value), make("dd", {}, remark));

function table(header, rows) {
  const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const body = make("tbody", {}, ...rows.map((row) => line("td", row)));
  return make("table", { className: "listing" }, make("thead", {}, line("th", header)), body);
}

function sized(element, side, share) {
  element.style[side] = `${100 * share}%`;
  return element;
}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const answer = await response.json();
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.detail), { status: response.status });
}

function showVerdict({ predictions, score, drift }) {
  let [tone, text] = ["plain", "No labels have been scored yet, so the live score is unknown."];
  if (!predictions) text = "No rows have been served yet.";
  else if (score?.alarm) [tone, text] = ["bad", `The live ${score.metric} is clearly worse than was promised.`];
  else if (drift?.alarm) [tone, text] = ["warning", drift.verdict];
  else if (score && !score.own) text = "This version has too few labels to be judged yet.";
  else if (score) {
    const promised = score.promised[score.metric];
    text = `The live ${score.metric} is ${figure(score.value)} on ${figure(score.rows)} labelled rows`;
    text += promised ? `, against ${figure(promised.value)} promised.` : ".";
  }
  Object.assign(find("verdict"), { className: `verdict ${tone}`, textContent: text });
}

function showVolume(volume) {
  const most = Math.max(1, ...volume.map((hour) => hour.predictions));
  const bars = volume.map(({ hour, predictions, labels }) => {
    const title = `${new Date(hour).toLocaleString()}: ${figure(predictions)} rows, ${figure(labels)} labelled`;
    const labelled = sized(make("i"), "height", labels / (predictions || 1));
    return sized(make("i", { title }, labelled), "height", predictions / most);
  });
  find("volume").replaceChildren(...bars);
}

function showScore({ score }) {
  if (!score) return find("score").replaceChildren(note("plain", "Send labels to /feedback, or give some below."));
  const brief = (estimate) => (estimate?.value == null ? "" : figure(estimate.value));
  const rows = [...new Set([score.metric, ...HEADLINE_SCORES])]
    .filter((name) => score.live[name]?.value != null)
    .map((name) => {
      const live = score.live[name];
      const interval = `${figure(live.low)} to ${figure(live.high)}`;
      return [name, brief(live), interval, brief(score.promised[name]), brief(score.guessing[name])];
    });
  const earlier = score.own ? "" : ", earlier versions' included";
  find("score").replaceChildren(
    table(["", "live", "95% interval", "promised", "guessing"], rows),
    make("figcaption", {}, `Of the answers given for the last ${figure(score.rows)} labelled rows${earlier}.`),
  );
}

function showDrift(drift) {
  if (!drift) return find("drift").replaceChildren(note("plain", "There is not enough to compare yet."));
  const moved = drift.columns.filter((shift) => shift.moved);
  const rows = moved.map((shift) => [shift.column, figure(shift.distance), figure(shift.effect), shift.change]);
  find("drift").replaceChildren(
    note(drift.alarm ? "warning" : "good", `${drift.verdict} ${drift.predictions?.change ?? ""}`),
    ...(rows.length ? [table(["column", "distance", "effect on predictions", "change"], rows)] : []),
  );
}

function showStatus() {
  const { model, predictions, labels, actions, warnings } = status;
  document.title = document.querySelector("h1").textContent = `Predicting ${model.target}`;
  const since = new Date(model.since).toLocaleString();
  find("version").textContent = `${model.kind}, version ${model.version}, in service since ${since}.`;
  find("warnings").replaceChildren(...[model.refused, ...warnings].filter(Boolean).map((own) => note("warning", own)));
  find("stats").replaceChildren(
    stat("predictions", figure(predictions)),
    stat("labels", figure(labels)),
    ...Object.entries(actions).map(([name, { recent_share, limit }]) =>
      stat(name, percent(recent_share), limit == null ? "of recent rows" : `limit ${percent(limit)}`),
    ),
  );
  showVerdict(status);
  showVolume(status.volume);
  showScore(status);
  showDrift(status.drift);
}

async function showForm() {
  const cells = (await ask("openapi.json")).components.schemas.Row.properties;
  const typed = new FormData(find("trial"));
  const fields = Object.entries(cells).map(([name, { examples: given, "x-kind": kind, "x-decimal": mark }], place) => {
    // A field is sent as text, and read as the training file was: with decimal commas, 1.234 is over a thousand.
    const examples = given.map((cell) => (typeof cell === "number" ? String(cell).replace(".", mark) : String(cell)));
    const value = typed.get(name) ?? examples[0] ?? "";
    if (kind === "text") return make("label", {}, name, make("textarea", { name, value, rows: 2 }));
    const options = examples.map((example) => make("option", { value: example }));
    const input = make("input", { name, value, autocomplete: "off" });
    input.setAttribute("list", `levels-${place}`);
    return make("label", {}, name, input, make("datalist", { id: `levels-${place}` }, ...options));
  });
  find("fields").replaceChildren(...fields);
}

function showAnswer({ predictions: [{ id, explains, base, reasons, effect_rest, ...answer }], warnings }) {
  const stats = Object.entries(answer).map(([name, value]) => stat(name, figure(value)));
  const parts = [...warnings.map((text) => note("warning", text)), make("dl", { className: "stats" }, ...stats)];
  if (reasons?.length) {
    const most = Math.abs(reasons[0].effect);
    const bars = reasons.flatMap(({ reason, effect }) => [
      make("span", {}, reason),
      sized(make("i", { className: effect < 0 ? "below" : "" }), "width", Math.abs(effect) / most),
      make("span", { className: "number" }, `${effect > 0 ? "+" : ""}${figure(effect)}`),
    ]);
    parts.push(make("h3", {}, `What moves ${explains} from its usual ${figure(base)}`));
    parts.push(make("div", { className: "bars" }, ...bars));
  }
  find("answer").replaceChildren(...parts);
}

async function tryRow(event) {
  event.preventDefault();
  const row = Object.fromEntries([...new FormData(event.target)].map(([name, text]) => [name, text || null]));
  try {
    showAnswer(await ask("predict", { rows: [row], record: false, reasons: status.model.explains ? 8 : 0 }));
  } catch (error) {
    find("answer").replaceChildren(note("bad", error.message));
  }
}

function waitingRow({ id, row, answer }) {
  const { classes } = status.model;
  const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const pairs = (values, write) =>
    Object.entries(values).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, write(value))));
  const outcome = make("small", { role: "status" });
  const typed = make("input", { required: true, ariaLabel: "Label", placeholder: "label" });
  const buttons = classes.length <= MOST_BUTTONS ? classes.map((label) => make("button", {}, written(label))) : [];
  const form = make("form", {}, ...(buttons.length ? buttons : [typed, make("button", {}, "Save")]), outcome);
  const cells = make("dl", { className: "cells" }, ...pairs(row, written));
  const answered = make("dl", { className: "cells" }, ...pairs(answer, figure));
  const card = make("div", { className: "waiting" }, cells, answered, form);
  // A labelled row stays in view, so that a slip can be corrected.
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      const text = /^[[{]/.test(typed.value) ? JSON.parse(typed.value) : typed.value;
      const label = buttons.length ? classes[buttons.indexOf(event.submitter)] : text;
      await ask("feedback", { labels: [{ id, label }] });
      for (const button of buttons) button.ariaPressed = button === event.submitter;
      card.classList.add("done");
      outcome.textContent = "Saved.";
      refresh();
    } catch (error) {
      outcome.textContent = `Not saved. ${error.message}`;
    }
  };
  return card;
}

async function showQueue(asked) {
  const { action, waiting, rows } = await ask(asked == null ? "review" : `review?action=${encodeURIComponent(asked)}`);
  const options = ["", ...Object.keys(status.actions)].map((value) => make("option", { value }, value || "any answer"));
  find("action").replaceChildren(...options);
  find("action").value = action ?? "";
  find("waiting").textContent = `${figure(waiting)} waiting.`;
  find("queue").replaceChildren(...rows.map(waitingRow));
}

function showTrouble(error) {
  const locked = error.status === 401;
  const text = locked ? "That token is wrong." : `Cannot reach the server: ${error.message}`;
  Object.assign(find("trouble"), { hidden: locked && !sessionStorage.token, textContent: text });
  find("unlock").hidden = !locked;
}

async function refresh() {
  try {
    status = await ask("status?wait=true");
    showStatus();
    if (formVersion === undefined) await showQueue();
    if (formVersion !== status.model.version) await showForm();
    formVersion = status.model.version;
    find("trouble").hidden = find("unlock").hidden = true;
    find("content").hidden = false;
  } catch (error) {
    showTrouble(error);
  }
}

find("trial").addEventListener("submit", tryRow);
find("action").onchange = find("reload").onclick = () => showQueue(find("action").value).catch(showTrouble);
find("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = new FormData(event.target).get("token");
  refresh();
};
setInterval(() => document.hidden || !find("unlock").hidden || refresh(), REFRESH_MILLISECONDS);
refresh();

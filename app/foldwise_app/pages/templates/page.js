// Text from files and from the server enters the page only as text nodes and values, never as HTML.
"use strict";

const $ = (selector) => document.querySelector(selector);
const element = (tag, text = "") => Object.assign(document.createElement(tag), { textContent: text });
const options = (values) => values.map((value) => new Option(value, value));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

const form = $("#form");
const fileOf = new WeakMap();
let pendingReading = new AbortController();
let working = false;

// Resolves to the answer, or rejects with a problem document.
async function ask(path, init) {
  // fetch refuses a relative path while the page's own address holds a password.
  const url = new URL(path, location.origin + location.pathname);
  // The header shows that this is the service's own page, also behind a proxy that rewrites Host.
  const response = await fetch(url, { ...init, headers: { "X-Requested-With": "foldwise" } }).catch(() => {
    throw { detail: "The request did not get through. Check the server, and add again any file that has changed." };
  });
  const answer = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  if (!response.ok) throw { ...answer, status: response.status };
  return answer;
}

function submission() {
  const body = new FormData();
  for (const item of $("#files").children) {
    const file = fileOf.get(item);
    body.append(item.querySelector("select").value, file, item.querySelector("input").value || file.name);
  }
  const given = [...form.elements]
    .filter((field) => field.name && field.value.trim())
    .map(({ name, value, dataset }) => [name, dataset.shape ? value.split("\n").filter(Boolean) : value]);
  body.append("options", JSON.stringify(Object.fromEntries(given)));
  return body;
}

function showState(text, share) {
  $("#actions").hidden = $("#problem").hidden && !text && !$("#files").children.length;
  $("#state").textContent = text;
  $("#run").disabled = working;
  $("progress").hidden = !text;
  if (share) $("progress").value = share;
  else $("progress").removeAttribute("value");
}

function showProblem({ detail, code, option, choices }) {
  const field = option && form.elements[option];
  $("#problem").hidden = false;
  $("#problem p").textContent = detail;
  $("#remedy").hidden = !field;
  if (field) offerRemedy(field, choices ?? [], /^(unknown|invalid)_/.test(code));
  showState("");
}

// Lets the user set, right under the message, the option that would settle it.
function offerRemedy(field, choices, mistyped) {
  const control = choices.length ? element("select") : field.cloneNode(true);
  if (choices.length) {
    control.append(...options(choices));
    control.multiple = field.dataset.shape === "list" && choices.length > 1;
  }
  $("#remedy code").textContent = field.name;
  $("#remedy span").replaceChildren(control);
  $("#remedy").onsubmit = (event) => {
    event.preventDefault();
    const chosen = control.multiple ? [...control.selectedOptions].map((each) => each.value) : [control.value];
    const kept = choices.length && field.dataset.shape && !mistyped ? [field.value] : [];
    // A select holds its default as an empty value, and no other value that it doesn't list.
    if (field.options && ![...field.options].some((each) => each.value === chosen[0])) field.append(...options(chosen));
    field.value = [...kept, ...chosen].filter(Boolean).join("\n");
    field.closest("details").open = true;
    read();
  };
}

function showReading({ reading, models }) {
  const some = (names) => names.slice(0, 12).join(", ") + (names.length > 12 ? ` and ${names.length - 12} more` : "");
  const sizes = ["model", "row", "fold", "group", "repeat"].filter((noun) => reading[`${noun}s`]);
  const columns = Object.keys(reading.columns);
  const roles = [...new Set(Object.values(reading.columns))].filter((role) => role !== "model");
  const facts = [
    ["Size", sizes.map((noun) => count(reading[`${noun}s`], noun)).join(", ")],
    ["Measure", `${reading.measure}, ${reading.higher_is_better ? "higher" : "lower"} is better`],
    ["Models", some(models)],
    ...roles.map((role) => [
      `${role[0].toUpperCase()}${role.slice(1).replaceAll("_", " ")} column`,
      some(columns.filter((name) => reading.columns[name] === role).map((name) => name || "(unnamed)")),
    ]),
    ...reading.notes.map((note) => ["Note", note]),
  ];
  $("#reading dl").replaceChildren(...facts.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
  $("#models").replaceChildren(...options(models));
  $("#columns").replaceChildren(...options(columns));
  $("#reading").hidden = false;
}

async function read() {
  if (working) return;
  pendingReading.abort();
  const { signal } = (pendingReading = new AbortController());
  const any = $("#files").children.length > 0;
  $("#problem").hidden = true;
  $("#options").hidden = !any;
  if (!any) $("#reading").hidden = true;
  showState(any ? "Reading…" : "");
  if (!any) return;
  try {
    const answer = await ask("v1/readings", { method: "POST", body: submission(), signal });
    if (signal.aborted) return;
    showReading(answer);
    showState("");
  } catch (problem) {
    if (signal.aborted) return;
    $("#reading").hidden = true;
    showProblem(problem);
  }
}

// Follows a job to its report. `started` resolves to the job.
async function follow(started) {
  pendingReading.abort();
  working = form.inert = $("#problem").hidden = true;
  showState("Sending…");
  let problem;
  try {
    const job = await finished(await started);
    if (job.status === "succeeded") location.assign(`v1/jobs/${job.id}/report`);
    else problem = job.error ?? { detail: "The job was cancelled." };
  } catch (refusal) {
    problem = refusal;
  }
  working = form.inert = false;
  $("#cancel").hidden = true;
  history.replaceState(null, "", location.pathname);
  if (problem) showProblem(problem);
  else showState("");
}

async function finished(job) {
  const path = `v1/jobs/${job.id}`;
  history.replaceState(null, "", `?job=${job.id}`);
  $("#cancel").onclick = () => ask(`${path}/cancel`, { method: "POST" }).catch(showProblem);
  while (job.status === "queued" || job.status === "running") {
    $("#cancel").hidden = false;
    showState(job.status === "queued" ? "Queued" : `Running, ${Math.floor(100 * job.progress)}%`, job.progress);
    try {
      job = await ask(`${path}?wait=0.5`);
    } catch (problem) {
      // The job outlives a restart of the server, so keep asking.
      if (problem.status < 500) throw problem;
      showState("Waiting for the server…");
      await pause(2);
    }
  }
  return job;
}

function add(files) {
  for (const file of files) {
    const item = $("#file").content.firstElementChild.cloneNode(true);
    fileOf.set(item, file);
    item.querySelector("input").value = file.name;
    item.querySelector("span").textContent = `${Math.ceil(file.size / 1000).toLocaleString("en")} kB`;
    item.querySelector("button").onclick = () => {
      item.remove();
      read();
    };
    $("#files").append(item);
  }
  read();
}

form.onsubmit = (event) => event.preventDefault();
form.onchange = ({ target }) => {
  if (target.type !== "file") return read();
  add(target.files);
  target.value = "";
};
$("#run").onclick = () => follow(ask("v1/comparisons?wait=0.5", { method: "POST", body: submission() }));

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (form.hidden || working || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", type === "dragover");
    if (type === "drop") add(event.dataTransfer.files);
  });
}

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

const followed = new URLSearchParams(location.search).get("job");
if (followed) follow(ask(`v1/jobs/${encodeURIComponent(followed)}`));

// Calls to the server, and forms that make them.

// Storage is per origin. A cookie would also go to every other port of this host.
const tokenKey = "forklab.token";

// path`/minds/${name}` escapes what is put into it.
const path = (parts, ...values) => parts.reduce((text, part, i) => text + encodeURIComponent(values[i - 1]) + part);
const filled = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value != null && value !== ""));
const withQuery = (address, params = {}) => `${address}?${new URLSearchParams(filled(params))}`.replace(/\?$/, "");

async function call(address, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem(tokenKey) ?? ""}` };
  const response = await fetch(`/api/v1${address}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is forklab serve still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

const get = async (address, params) => (await call(withQuery(address, params))).json();
const post = async (address, body = {}, params, signal) =>
  (await call(withQuery(address, params), { method: "POST", signal, body: body instanceof Blob ? body : JSON.stringify(filled(body)) })).json();

async function getAll(address) {
  const items = [];
  for (;;) {
    const page = await get(address, { offset: items.length, limit: 1000 });
    if (items.push(...page.items) >= page.total || page.items.length === 0) return items;
  }
}

const pagedFrom = (address, params, limit, noun, render) => paged(limit, noun, (offset) => get(address, { ...params, offset, limit }), render);

function saveFile(name, blob) {
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const download = async (address, name) => saveFile(name, await (await call(address)).blob());

// action is a button that waits for its work, and shows a failure.
function action(label, work, attributes) {
  const control = button(label, async (event) => {
    // The second click of a double click may land on the next page's button.
    if (event.detail > 1) return;
    control.disabled = true;
    try {
      await work();
    } catch (error) {
      modal(label, warning(error.message)).classList.add("small");
    }
    control.disabled = false;
  }, attributes);
  return control;
}

// form gives submit the values of its named controls, and keeps them if that fails.
function form(controls, label, submit, kind = "stacked") {
  const outcome = h(".outcome"), send = h("button.primary", label);
  const element = h(`form.${kind}`, controls, h(".controls", send), outcome);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (send.disabled) return;
    send.disabled = true;
    await whenReady(outcome, () => submit(Object.fromEntries(new FormData(element)), element));
    send.disabled = false;
  });
  return element;
}

function ask(title, about, controls, label, submit) {
  const dialog = modal(title, about && note(about), form(controls, label, async (values) => {
    await submit(values);
    dialog.close();
  }));
  dialog.classList.add("small");
  dialog.querySelector("input, select")?.focus();
}

const textField = (label, name, attributes) => field(label, h("input", { name, autocomplete: "off", ...attributes }));
const choiceField = (label, name, options, chosen, onchange) => field(label, select(options, chosen, onchange, { name }));
const checkField = (label, name) => h("label.controls", h("input", { type: "checkbox", name }), label);
const empty = (title, ...text) => h(".empty", h("strong", title), note(text));
const link = (address, ...text) => h("a", { href: `#${address}` }, text);
const pageHead = (title, about, ...actions) => h("header.masthead", h("h1", title), h(".controls.actions", actions), about && note(about));

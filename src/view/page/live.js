// Keeps the page fresh by fetching it again and amending the parts marked `data-live`.
"use strict";

const REFRESH_MS = 5000;
const PATIENCE_MS = 8000;
const TYPING_PAUSE_MS = 150;

let heardAt = Date.now();
/** @type {AbortController | undefined} */
let inFlight;
/** @type {number | undefined} */
let timer;
/** The option in `#steps` that is being read out, by its value. Without one, it is the newest.
 * @type {string | undefined} */
let chosenStep;
/** Nothing may move under a click. */
let isPressed = false;

/** @param {number} delayMs */
function refreshIn(delayMs) {
  inFlight?.abort();
  clearTimeout(timer);
  timer = setTimeout(refresh, delayMs);
}

async function refresh() {
  const request = (inFlight = new AbortController());
  const deadline = setTimeout(() => request.abort("too slow"), PATIENCE_MS);
  const fresh = await fetchPage(request.signal);
  clearTimeout(deadline);
  if (request.signal.aborted && request.signal.reason !== "too slow") return;
  if (fresh) heardAt = Date.now();
  if (fresh && !isPressed) show(fresh);
  // A press whose end was missed holds up only one refresh.
  isPressed = false;
  markUnreachable(!fresh);
  refreshIn(REFRESH_MS);
}

/**
 * Gives nothing for a proxy's error page or a login form, as for no answer.
 * @param {AbortSignal} signal
 * @returns {Promise<Document | null>}
 */
async function fetchPage(signal) {
  try {
    // Without any credentials in the address, which `fetch` refuses.
    const reply = await fetch(location.origin + location.pathname + location.search, { signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    return reply.ok && page.getElementById("as-of") ? page : null;
  } catch {
    return null;
  }
}

/** @param {Document} fresh */
function show(fresh) {
  const parts = [...fresh.querySelectorAll("[data-live]")];
  // A route has come or gone, so this is another kind of page now.
  if (parts.some((part) => !document.getElementById(part.id))) return location.reload();
  document.title = fresh.title;
  const focused = document.activeElement;
  resolveLinks(fresh);
  for (const part of parts) {
    const old = document.getElementById(part.id);
    if (old) amend(old, part);
  }
  // An element loses the focus when it is moved.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  readOut();
}

/**
 * Makes `old` like `fresh` with the fewest changes, so that the focus and any selected text stay.
 * @param {Node} old
 * @param {Node} fresh
 */
function amend(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old instanceof Text) return amendText(old, fresh.nodeValue ?? "");
  if (!(old instanceof Element && fresh instanceof Element)) return;
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const spare = [...old.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const place = spare.findIndex((one) => keyOf(one) === keyOf(child));
    const [twin] = place < 0 ? [] : spare.splice(place, 1);
    if (twin) amend(twin, child);
    return twin ?? child;
  });
  spare.forEach((child) => child.remove());
  children.forEach((child, place) => old.childNodes[place] === child || old.insertBefore(child, old.childNodes[place] ?? null));
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName} ${node.id} ${node.getAttribute("data-key")}` : node.nodeName;
}

/**
 * Replaces only the words that differ, as a selection survives that.
 * @param {Text} old
 * @param {string} text
 */
function amendText(old, text) {
  const [before, after] = [old.data, text].map((all) => all.split(/(?= )/));
  if (before.length !== after.length) return void (old.data = text);
  let offset = 0;
  after.forEach((word, place) => {
    if (word !== before[place]) old.replaceData(offset, before[place].length, word);
    offset += word.length;
  });
}

/** @returns {HTMLOptionElement[]} */
function steps() {
  return [...document.querySelectorAll("option")];
}

/** Shows the chosen step in the slider, the readout and every chart. */
function readOut() {
  const [all, slider, readout] = [steps(), document.getElementById("step"), document.getElementById("readout")];
  const chosen = all.find((step) => step.value === chosenStep);
  const step = chosen ?? all.at(-1);
  if (!(step && readout && slider instanceof HTMLInputElement)) return;
  slider.valueAsNumber = all.indexOf(step);
  slider.setAttribute("aria-valuetext", step.text);
  if (readout.firstChild instanceof Text) amendText(readout.firstChild, step.text);
  for (const cursor of document.querySelectorAll(".cursor")) {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, step.dataset.at ?? "");
    cursor.classList.toggle("shown", Boolean(chosen));
  }
}

/** @param {HTMLOptionElement | undefined} step */
function choose(step) {
  chosenStep = step === steps().at(-1) ? undefined : step?.value;
  readOut();
}

/** @param {PointerEvent} event */
function point({ target, clientX }) {
  const box = target instanceof Element && target.closest(".plot")?.getBoundingClientRect();
  if (!box) return;
  /** @param {HTMLOptionElement} step */
  const distance = (step) => Math.abs(box.left + (box.width * parseFloat(step.dataset.at ?? "")) / 100 - clientX);
  choose(steps().sort((one, other) => distance(one) - distance(other))[0]);
}

/**
 * A prefix may be written without its last slash.
 * @param {Document} page
 */
function resolveLinks(page) {
  const base = location.origin + location.pathname.replace(/\/$/, "");
  for (const link of page.querySelectorAll("a[data-beside]")) {
    link.setAttribute("href", `${base}/${link.getAttribute("href")}`);
  }
}

/** @param {boolean} isUnreachable */
function markUnreachable(isUnreachable) {
  const notice = document.getElementById("unreachable");
  if (!notice) return;
  const since = new Date(heardAt).toISOString().slice(11, 19);
  notice.textContent = `This page is stale: separatrix has not answered since ${since} UTC.`;
  notice.hidden = !isUnreachable;
  document.body.classList.toggle("stale", isUnreachable);
  if (isUnreachable) document.title = "Stale · separatrix";
}

/** @param {HTMLFormElement} form */
function search(form) {
  const query = new URLSearchParams();
  new FormData(form).forEach((value, name) => query.append(name, String(value)));
  history.replaceState(null, "", `?${query}`);
  refreshIn(TYPING_PAUSE_MS);
}

/**
 * The clipboard API needs HTTPS, and this page is often reached without it.
 * @param {HTMLElement} button
 */
function copy(button) {
  const text = document.getElementById(button.dataset.copies ?? "");
  if (!text) return;
  getSelection()?.selectAllChildren(text);
  button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
}

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  if (target.form) search(target.form);
  else choose(steps()[target.valueAsNumber]);
});
// The list follows each key already, and loading it again would drop the focus.
document.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", (event) => {
  isPressed = true;
  point(event);
});
for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => (isPressed = false));
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) copy(target);
});
// Timers stop while a laptop sleeps or a phone is locked.
document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));

resolveLinks(document);
readOut();
refreshIn(REFRESH_MS);

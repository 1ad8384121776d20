// Keeps the page fresh by fetching it again and swapping in the parts marked `data-live`.
"use strict";

const REFRESH_MS = 5000;
const PATIENCE_MS = 8000;
const TYPING_PAUSE_MS = 150;

let heardAt = Date.now();
/** @type {AbortController | undefined} */
let inFlight;
/** @type {number | undefined} */
let timer;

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
  if (fresh) {
    heardAt = Date.now();
    show(fresh);
  }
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
    if (old && old.innerHTML !== part.innerHTML) old.replaceChildren(...part.childNodes);
  }
  if (focused && !focused.isConnected) {
    const href = focused.getAttribute("href");
    const links = [...document.querySelectorAll("main a")];
    const twin = document.getElementById(focused.id) ?? links.find((link) => link.getAttribute("href") === href);
    if (twin instanceof HTMLElement) twin.focus({ preventScroll: true });
  }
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
  if (target instanceof HTMLInputElement && target.form) search(target.form);
});
document.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLButtonElement) copy(target);
});
// Timers stop while a laptop sleeps or a phone is locked.
document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));

resolveLinks(document);
refreshIn(REFRESH_MS);

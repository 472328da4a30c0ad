// @ts-check
// The server renders and escapes everything. This script only moves its nodes into the page.

const requestTimeout = 35000;
const slowestPoll = 30000;

/** The side pane, on the pages that have one. */
const pane = document.getElementById("pane");

/** What the server last sent for each live region, by id. @type {Map<string, string>} */
const served = new Map();

/** Counts the choices of a call, so that a reply to an earlier one is dropped. */
let choices = 0;

/** The ETag of the page as it is shown. */
let version = "";

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {HTMLElement[]}
 */
function all(selector, root = document) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * Unlike fetch, XMLHttpRequest parses HTML without a string reaching a sink that Trusted Types guards.
 * @param {URL | string} url
 * @param {string} [unless] an ETag
 * @returns {Promise<XMLHttpRequest>} the request, however it ended
 */
function load(url, unless) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "document";
    request.timeout = requestTimeout;
    if (unless) request.setRequestHeader("If-None-Match", unless);
    request.onloadend = () => resolve(request);
    request.send();
  });
}

/**
 * Shows times in the reader's zone, and marks the call that the pane shows.
 * @returns {void}
 */
function decorate() {
  for (const time of all("time:not([title])")) {
    const date = new Date(time.getAttribute("datetime") ?? "");
    time.title = time.textContent ?? "";
    time.textContent = new Date(date.getTime() - date.getTimezoneOffset() * 60000).toISOString().slice(0, 19).replace("T", " ");
  }
  for (const link of all(".chosen")) link.classList.remove("chosen");
  const shown = all("#pane [data-shows]")[0]?.dataset.shows;
  for (const link of all(`main [data-call="${shown}"]`)) link.classList.add("chosen");
}

/**
 * Puts a call, or the run for "0", in the pane.
 * @param {string} call
 * @returns {Promise<void>}
 */
async function choose(call) {
  if (!pane) return;
  const choice = ++choices;
  let content = document.querySelector(`#call-${call} article`)?.cloneNode(true);
  if (!content) {
    const url = new URL(location.href);
    url.searchParams.set("call", call);
    const part = new URL(url);
    part.searchParams.set("part", "pane");
    const request = await load(part);
    if (choice !== choices) return;
    content = request.responseXML?.querySelector("article") ?? undefined;
    if (!content) return location.assign(url);
    // Without this, a poll would go to the page that has the call.
    url.searchParams.set("page", String(currentPage()));
    history.replaceState(null, "", url);
    choices++;
  }
  pane.replaceChildren(content);
  served.set(pane.id, pane.innerHTML);
  pane.scrollTop = 0;
  decorate();
}

/** @returns {number} the page of the list that is shown, counted from 1 */
function currentPage() {
  const previous = document.querySelector("a[rel=prev]")?.getAttribute("href");
  return previous ? Number(new URLSearchParams(previous).get("page")) + 1 : 1;
}

/**
 * Replaces a region's content, and keeps the focus, the folds and what was typed.
 * @param {HTMLElement} region
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function replace(region, fresh) {
  const focusable = "a[href], summary, button, textarea";
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const place = all(focusable, region).indexOf(focused);
  const folds = [...region.querySelectorAll("details")];
  fresh.querySelectorAll("details").forEach((fold, i) => {
    if (folds[i]?.firstElementChild?.textContent === fold.firstElementChild?.textContent) fold.open = folds[i].open;
  });
  for (const field of region.querySelectorAll("textarea")) {
    const twin = /** @type {HTMLTextAreaElement | null} */ (fresh.ownerDocument.getElementById(field.id));
    if (twin) twin.value = field.value;
  }
  region.replaceChildren(...fresh.childNodes);
  if (place < 0 || focused.tagName === "BUTTON") return; // The button now there may decide something else.
  (focused.id ? document.getElementById(focused.id) : all(focusable, region)[place])?.focus({ preventScroll: true });
}

/**
 * Brings the live regions up to date.
 * @returns {Promise<boolean>} whether the server gave the page
 */
async function refresh() {
  const choice = choices;
  const request = await load(location.href, version);
  if (request.status === 304 || choice !== choices) return true;
  const page = request.status === 200 ? request.responseXML : null;
  if (!page?.body?.dataset.poll) return false;
  version = request.getResponseHeader("ETag") ?? "";
  document.title = page.title;
  document.body.dataset.poll = page.body.dataset.poll;
  const selection = getSelection();
  for (const fresh of all("[data-live]", page)) {
    const region = document.getElementById(fresh.id);
    const html = fresh.innerHTML;
    if (!region || served.get(fresh.id) === html) continue;
    if (selection && !selection.isCollapsed && selection.containsNode(region, true)) {
      version = ""; // It waits until the reader has let go of the text.
      continue;
    }
    served.set(fresh.id, html);
    replace(region, fresh);
  }
  decorate();
  return true;
}

/**
 * Polls while the page is visible, and less often while the server fails.
 * @returns {Promise<never>}
 */
async function follow() {
  for (let failures = 0; ; ) {
    const wait = Math.min(slowestPoll, Number(document.body.dataset.poll) * 2 ** failures);
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (document.hidden) continue;
    failures = (await refresh()) ? 0 : failures + 1;
    all("#offline")[0].hidden = failures === 0;
  }
}

/**
 * Goes to the next or previous row that selector matches.
 * @param {1 | -1} direction
 * @param {string} [selector]
 * @returns {void}
 */
function move(direction, selector = "*") {
  const rows = all("main [data-row]");
  if (direction < 0) rows.reverse();
  let from = rows.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  if (from < 0) from = rows.findIndex((row) => row.matches(".chosen"));
  const row = rows.slice(from + 1).find((row) => row.matches(selector));
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
  if (row?.dataset.call) choose(row.dataset.call);
}

/** @returns {void} */
function showKeys() {
  document.querySelector("dialog")?.showModal();
}

/** @type {Record<string, (() => unknown) | undefined>} */
const keys = {
  j: () => move(1),
  k: () => move(-1),
  e: () => move(1, "tr.failed *"),
  n: () => all("a[rel=next]")[0]?.click(),
  p: () => all("a[rel=prev]")[0]?.click(),
  u: () => all("#up")[0]?.click(),
  "/": () => all("input[type=search]")[0]?.focus(),
  "?": showKeys,
  Escape: () => choose("0"),
};
all("#tabs a").forEach((_, i) => (keys[i + 1] = () => all("#tabs a")[i].click()));

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("input, textarea")) {
    if (event.key === "Escape") target.blur();
    return;
  }
  const action = keys[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  if (target.closest("#keys")) return showKeys();
  const link = target.closest("a");
  if (!link) {
    const row = /** @type {HTMLElement | null | undefined} */ (target.closest("tr")?.querySelector("a[data-row]"));
    if (getSelection()?.isCollapsed) row?.click();
    return;
  }
  const call = link.dataset.call ?? link.getAttribute("href")?.match(/^#call-(\d+)$/)?.[1];
  if (!call || !pane) return;
  event.preventDefault();
  const row = link.matches("[data-row]") ? link : document.getElementById(`row-${call}`);
  row?.focus({ preventScroll: true });
  choose(call);
});

for (const region of all("[data-live]")) served.set(region.id, document.body.dataset.poll ? region.innerHTML : "");
decorate();
all("[data-row].chosen")[0]?.scrollIntoView({ block: "nearest" });
if (document.body.dataset.poll) follow();

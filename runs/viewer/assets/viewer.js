// @ts-check
// The server renders and escapes everything. This script only moves its nodes into the page.

const requestTimeout = 35000;
const slowestPoll = 30000;
/** How long a question that has just appeared takes no click. */
const arrivalPause = 700;

/** The side pane, on the pages that have one. */
const pane = document.getElementById("pane");

/** The end of the calls or turns, on the pages that have them. */
const end = document.getElementById("end");

/** What the server last sent for each live region, by id. @type {Map<string, string>} */
const served = new Map();

/** Counts the choices of a call and the answers, so that a page which was asked for before one is dropped. */
let choices = 0;

/** Whether the reader was at the end of the calls or turns before the last update. */
let atEnd = false;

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
 * @param {URLSearchParams} [form] what to post
 * @returns {Promise<XMLHttpRequest>} the request, however it ended
 */
function load(url, unless, form) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open(form ? "POST" : "GET", url);
    request.responseType = "document";
    request.timeout = requestTimeout;
    if (unless) request.setRequestHeader("If-None-Match", unless);
    request.onloadend = () => resolve(request);
    request.send(form);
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
 * Replaces a region's content, and keeps the focus and the folds.
 * @param {HTMLElement} region
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function replace(region, fresh) {
  const focusable = "a[href], summary";
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const place = all(focusable, region).indexOf(focused);
  const folds = [...region.querySelectorAll("details")];
  fresh.querySelectorAll("details").forEach((fold, i) => {
    if (folds[i]?.firstElementChild?.textContent === fold.firstElementChild?.textContent) fold.open = folds[i].open;
  });
  region.replaceChildren(...fresh.childNodes);
  if (place < 0) return;
  (focused.id ? document.getElementById(focused.id) : all(focusable, region)[place])?.focus({ preventScroll: true });
}

/**
 * Keeps what is typed into an answer for as long as the browser's tab lives.
 * @param {HTMLTextAreaElement} field
 * @param {"save" | "restore"} action
 * @returns {void}
 */
function draft(field, action) {
  const key = `tenon ${location.pathname} ${field.id}`;
  try {
    if (action === "restore") field.value = sessionStorage.getItem(key) ?? field.value;
    else if (field.value) sessionStorage.setItem(key, field.value);
    else sessionStorage.removeItem(key);
  } catch {
    // Storage is turned off or full. The text is still in the field.
  }
}

/**
 * Fixes the height of what stands above the questions, since a line that wraps there would move them.
 * @returns {void}
 */
function pinHeader() {
  if (!document.querySelector(".question form")) return;
  const parts = all("header, #facts");
  for (const part of parts) part.style.height = "";
  for (const part of parts) part.style.height = `${part.getBoundingClientRect().height}px`;
}

/**
 * Brings the questions up to date without moving one, since a click may be on its way to any of them.
 * None is removed, and new ones go at the end.
 * @param {Document} page
 * @returns {void}
 */
function updateQuestions(page) {
  const list = document.getElementById("questions");
  if (!list) return;
  const fresh = new Map(all("[data-question]", page).map((card) => [card.dataset.question, card]));
  for (const card of all(".question", list)) {
    const twin = fresh.get(card.dataset.question);
    for (const selector of [".verdict", ".said"]) {
      const [shown, next] = [card.querySelector(selector), twin?.querySelector(selector)];
      if (next && !next.isEqualNode(shown)) shown?.replaceWith(next.cloneNode(true));
    }
    const waits = Boolean(twin?.querySelector(".waiting"));
    const stale = !twin && card.querySelector(".waiting");
    if (stale) Object.assign(stale, { className: "badge verdict closed", textContent: "closed" });
    card.querySelector("fieldset")?.toggleAttribute("disabled", !waits);
    card.querySelector("textarea")?.toggleAttribute("readonly", !waits);
  }
  const hadNone = !list.firstElementChild;
  for (const card of all(".question", page)) {
    if (document.getElementById(card.id)) continue;
    card.inert = true;
    list.append(card);
    card.querySelectorAll("textarea").forEach((field) => draft(field, "restore"));
    setTimeout(() => (card.inert = false), arrivalPause);
  }
  if (hadNone) pinHeader();
}

/**
 * Sends an answer without leaving the page, so that a refusal loses nothing.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Promise<void>}
 */
async function answer(form, button) {
  const refusal = form.parentElement?.querySelector(".refusal");
  if (!refusal) return;
  const fields = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  refusal.textContent = "";
  // A saved answer is redirected to the run, which may have ended and been cleaned up by then.
  const request = await load(`${form.action}&answer`, "", fields);
  const page = request.responseXML;
  if (request.status === 404 && request.responseURL === form.action) {
    all(".said", form.parentElement ?? form)[0].textContent = "The answer is saved, and the run has since been deleted.";
  } else if (request.status !== 200 || !page?.body?.dataset.poll) {
    refusal.textContent = page?.querySelector(".notice")?.textContent ?? "The server did not confirm the answer. It is safe to send it again.";
  }
  choices++;
  await refresh();
}

/** @returns {boolean} whether the page has the latest calls or turns, and no call is being read */
function showsLatest() {
  return Boolean(end) && !document.querySelector("a[rel=next], #pane .close");
}

/** @returns {boolean} whether the page may scroll by itself, which it must not with a question on it */
function mayScroll() {
  return showsLatest() && !document.querySelector(".question") && Boolean(document.querySelector("#status .running, #turns"));
}

/**
 * Takes a reader who was at the end to the new end, or to the question or error at which the run has stopped.
 * @returns {void}
 */
function keepUp() {
  if (!atEnd || !showsLatest()) return;
  const stop = all(".question, #alerts .failed")[0];
  if (stop) atEnd = false;
  (stop ?? end)?.scrollIntoView({ block: stop ? "start" : "nearest" });
}

/**
 * Brings the live regions up to date.
 * @returns {Promise<boolean>} whether the server gave the page
 */
async function refresh() {
  const choice = choices;
  const url = new URL(location.href);
  if (showsLatest()) url.searchParams.set("page", "last");
  const request = await load(url, version);
  if (request.status === 304 || choice !== choices) return true;
  // The run of a reply is deleted once its thread has the turn.
  if (request.status === 404 && !document.querySelector("#pane .close")) all("#to-thread")[0]?.click();
  const page = request.status === 200 ? request.responseXML : null;
  if (!page?.body?.dataset.poll) return false;
  version = request.getResponseHeader("ETag") ?? "";
  document.title = page.title;
  document.body.dataset.poll = page.body.dataset.poll;
  const selection = getSelection();
  const screenEnd = Math.min(innerHeight, all("main")[0].getBoundingClientRect().bottom);
  atEnd = mayScroll() && Number(end?.getBoundingClientRect().top) <= screenEnd;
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
  updateQuestions(page);
  decorate();
  keepUp();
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
  const rows = all("main [data-row], .patch summary");
  if (direction < 0) rows.reverse();
  let from = rows.indexOf(/** @type {HTMLElement} */ (document.activeElement));
  if (from < 0) from = rows.findIndex((row) => row.matches(".chosen"));
  const row = rows.slice(from + 1).find((row) => row.matches(selector));
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
  if (row?.dataset.call) choose(row.dataset.call);
}

/**
 * Moves the focus to the pane, where the arrow keys scroll it, or back to the row that it shows.
 * @returns {void}
 */
function crossOver() {
  if (!pane?.contains(document.activeElement)) return pane?.focus();
  const row = all("main [data-row].chosen")[0] ?? all("main [data-row]")[0];
  if (row) row.focus();
  else pane.blur();
}

/** @returns {void} */
function showKeys() {
  document.querySelector("dialog")?.showModal();
}

/** @type {Record<string, (() => unknown) | undefined>} */
const keys = {
  j: () => move(1),
  k: () => move(-1),
  o: crossOver,
  a: () => all(".question:has(.waiting) textarea")[0]?.focus(),
  e: () => move(1, "tr.failed *"),
  n: () => all("a[rel=next]")[0]?.click(),
  p: () => all("a[rel=prev]")[0]?.click(),
  u: () => all("#up")[0]?.click(),
  "/": () => all("input[type=search]")[0]?.focus(),
  "?": showKeys,
  Escape: () => choose("0"),
};
all("#tabs a").slice(0, 9).forEach((_, i) => (keys[i + 1] = () => all("#tabs a")[i].click()));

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
  if (target.closest(".close")) return void choose("0");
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

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.closest(".question")) return;
  event.preventDefault();
  answer(form, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) draft(target, "save");
});

let width = innerWidth;
addEventListener("resize", () => {
  if (width !== innerWidth) pinHeader();
  width = innerWidth;
});

document.querySelectorAll("textarea").forEach((field) => draft(field, "restore"));
for (const region of all("[data-live]")) served.set(region.id, document.body.dataset.poll ? region.innerHTML : "");
decorate();
pinHeader();
all("[data-row].chosen")[0]?.scrollIntoView({ block: "nearest" });
if (document.body.dataset.poll) {
  atEnd = mayScroll();
  keepUp();
  document.addEventListener("load", keepUp, true); // A picture has no height until then.
  follow();
}

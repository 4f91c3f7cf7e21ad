// What the server's pages cannot do alone: draw charts, stay live, and hold a file between requests.

const LIVE_EVERY_MS = 5000;

/**
 * @template {Element} T
 * @param {new () => T} kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {T}
 */
function one(kind, parent, selector) {
  const found = parent.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page lacks ${selector}`);
  return found;
}

/** @param {string} html */
function parsed(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * This page's workspace goes along, since another tab may have changed the browser's.
 * @param {string} address
 */
function inWorkspace(address) {
  const url = new URL(address, location.href);
  const workspace = document.body.dataset.workspace;
  if (workspace) url.searchParams.set("workspace", workspace);
  return url;
}

/** @param {HTMLElement} chart */
async function draw(chart) {
  // The page had no chart when it came, and so no library.
  if (!("Plotly" in window)) return location.reload();
  const theme = getComputedStyle(document.documentElement);
  /** @type {(key: string, value: unknown) => unknown} */
  const coloured = (_, value) => (typeof value === "string" && value.startsWith("--") ? theme.getPropertyValue(value).trim() : value);
  const figure = JSON.parse(one(HTMLScriptElement, chart, "script").text, coloured);
  const canvas = one(HTMLDivElement, chart, "div");
  const isNew = !canvas.hasChildNodes();
  const plot = await Plotly.react(canvas, figure.data, figure.layout, { displayModeBar: false, responsive: true, showTips: false, doubleClick: false });
  const opens = chart.dataset.opens;
  if (!isNew || !opens) return;
  plot.on("plotly_click", (click) => location.assign(`${opens}?at=${encodeURIComponent(click.points[0].x)}`));
  plot.on("plotly_relayout", (change) => {
    if (!change["xaxis.range[0]"]) return;
    const url = new URL(location.href);
    url.searchParams.delete("range");
    url.searchParams.set("from", change["xaxis.range[0]"]);
    url.searchParams.set("to", change["xaxis.range[1]"]);
    history.pushState(null, "", url);
    refresh();
  });
}

/** @param {ParentNode} parent */
function drawAll(parent) {
  for (const chart of parent.querySelectorAll("figure.chart")) draw(/** @type {HTMLElement} */ (chart));
}

/**
 * Block by block, so that a chart keeps its canvas and nothing is taken from under the keyboard.
 * @param {Element} shown
 * @param {Element} fresh
 */
function update(shown, fresh) {
  const [blocks, freshBlocks] = [[...shown.children], [...fresh.children]];
  if (blocks.map((block) => block.tagName).join() !== freshBlocks.map((block) => block.tagName).join()) {
    shown.querySelectorAll(".chart > div").forEach((canvas) => Plotly.purge(canvas));
    shown.replaceChildren(...freshBlocks);
    return drawAll(shown);
  }
  blocks.forEach((block, index) => {
    const next = freshBlocks[index];
    if (block instanceof HTMLElement && block.matches(".chart")) {
      const [script, { text }] = [one(HTMLScriptElement, block, "script"), one(HTMLScriptElement, next, "script")];
      if (script.text === text || block.matches(":active")) return;
      script.text = text;
      draw(block);
    } else if (block.outerHTML !== next.outerHTML) {
      const focused = [...block.querySelectorAll("a, button")].find((control) => control === document.activeElement);
      const scrolled = block.scrollLeft;
      block.replaceWith(next);
      next.scrollLeft = scrolled;
      if (focused instanceof HTMLAnchorElement) [...next.querySelectorAll("a")].find((link) => link.href === focused.href)?.focus();
    }
  });
}

async function refresh() {
  const address = location.href;
  const response = await fetch(address).catch(() => null);
  if (response?.redirected) return location.reload();
  one(HTMLElement, document, "#offline").hidden = Boolean(response?.ok);
  if (!response?.ok) return;
  const fresh = parsed(await response.text()).querySelectorAll("[data-live]");
  const shown = document.querySelectorAll("[data-live]");
  if (address !== location.href) return;
  if (fresh.length !== shown.length) return location.reload();
  shown.forEach((part, index) => {
    if (!part.querySelector("button:focus-visible")) update(part, fresh[index]);
  });
}

async function stayLive() {
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(stayLive, LIVE_EVERY_MS);
}

/** @param {HTMLFormElement} form */
function passwordsOf(form) {
  return [...form.elements].flatMap((control) => (control instanceof HTMLInputElement && control.type === "password" ? [control.name] : []));
}

/** @param {HTMLElement} area */
function takeFiles(area) {
  const zone = one(HTMLElement, area, ".dropzone");
  const chooser = one(HTMLInputElement, area, "input");
  const answer = one(HTMLElement, area, ".panels");

  /** @param {FormData} [fields] */
  async function send(fields) {
    const file = chooser.files?.[0];
    if (!file) return;
    const url = inWorkspace(area.dataset.address ?? "");
    fields?.forEach((value, name) => value && url.searchParams.set(name, String(value)));
    url.searchParams.set("fileName", file.name);
    area.setAttribute("aria-busy", "true");
    const response = await fetch(url, { method: "POST", body: file }).catch(() => null);
    area.removeAttribute("aria-busy");
    if (!response) return answer.replaceChildren("The file could not be sent. If it has changed, choose it again.");
    // The session has ended. Loading this page anew leads to the sign-in page, and back.
    if (response.redirected) return location.reload();
    answer.replaceChildren(...parsed(await response.text()).querySelectorAll(".banner, .panel"));
    answer.querySelector(".banner")?.classList.add("panel");
    /** @type {HTMLElement | null} */ (answer.querySelector("[aria-invalid]"))?.focus();
  }

  chooser.addEventListener("change", () => send());
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    chooser.files = event.dataTransfer?.files ?? null;
    send();
  });
  answer.addEventListener("submit", (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    // Its fields go into the address, since the body is the file.
    if (passwordsOf(form).length > 0) return;
    event.preventDefault();
    send(new FormData(form, event.submitter));
  });
}

// An address ends up in logs and in the history, so a form with a password is always posted.
document.addEventListener(
  "submit",
  (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (passwordsOf(form).length === 0) return;
    form.setAttribute("method", "post");
    event.submitter?.removeAttribute("formmethod");
  },
  { capture: true },
);

// A script's `form.submit()` fires no submit event, but it does fire this one.
document.addEventListener(
  "formdata",
  (event) => {
    const form = /** @type {HTMLFormElement} */ (event.target);
    if (form.getAttribute("method")?.toLowerCase() === "post") return;
    for (const name of passwordsOf(form)) /** @type {FormDataEvent} */ (event).formData.delete(name);
  },
  { capture: true },
);

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.dataset.question && !confirm(form.dataset.question)) event.preventDefault();
  if (form.getAttribute("method") === "post") form.setAttribute("action", inWorkspace(form.getAttribute("action") ?? "").href);
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.matches("[data-copy]") || !target.previousElementSibling) return;
  // Without https there is no clipboard, and the text is only selected.
  getSelection()?.selectAllChildren(target.previousElementSibling);
  navigator.clipboard?.writeText(target.previousElementSibling.textContent ?? "").then(() => (target.textContent = "Copied"));
});

const zoneField = document.querySelector("#create-timeZone");
if (zoneField instanceof HTMLInputElement) zoneField.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
const importArea = document.querySelector(".import");
if (importArea instanceof HTMLElement) takeFiles(importArea);
drawAll(document);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawAll(document));
addEventListener("popstate", refresh);
if (document.querySelector(".panel[data-live]")) setTimeout(stayLive, LIVE_EVERY_MS);

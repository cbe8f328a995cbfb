// The page is whole without this script, which adds filters, paging, the chart's readout and the theme switch.
"use strict";

const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (value) => value.toLocaleString("en");
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// Long lists stay hidden until they are paged, so that the browser never lays out thousands of rows.
root.classList.add("js", "loading");

function wordsOf(item) {
  const walker = document.createTreeWalker(item, NodeFilter.SHOW_TEXT);
  const parts = [];
  while (walker.nextNode()) {
    // A label such as "Steps" is on every row, and would match them all.
    if (walker.currentNode.parentNode.tagName !== "DT") parts.push(walker.currentNode.data);
  }
  return folded(parts.join(" "));
}

class List {
  constructor(element) {
    this.page = this.limit = Number(element.dataset.page);
    this.items = [...element.querySelector("[data-items]").children];
    this.search = element.querySelector("input[type=search]");
    this.selects = all("select", element);
    this.footer = element.querySelector(".more");
    this.words = new Map();
    this.search?.addEventListener("input", () => this.filter());
    for (const select of this.selects) select.addEventListener("change", () => this.filter());
    for (const button of all("button", this.footer)) {
      button.addEventListener("click", () => this.extend(button.dataset.more === "all"));
    }
    this.filter();
  }

  text(item) {
    if (!this.words.has(item)) this.words.set(item, wordsOf(item));
    return this.words.get(item);
  }

  filter() {
    const terms = folded(this.search?.value ?? "").split(/\s+/).filter(Boolean);
    const chosen = this.selects.filter((select) => select.value);
    this.found = this.items.filter(
      (item) =>
        chosen.every((select) => item.dataset[select.dataset.key].split(" ").includes(select.value)) &&
        terms.every((term) => this.text(item).includes(term)),
    );
    this.limit = this.page;
    this.draw();
  }

  // `linked` is a row that a link led to. It is shown without the thousands that may come before it.
  draw(linked) {
    const shown = new Set(this.found.slice(0, this.limit));
    if (linked) shown.add(linked);
    const found = new Set(this.found);
    for (const item of this.items) {
      item.hidden = !found.has(item);
      item.classList.toggle("later", !shown.has(item));
    }
    const filtered = found.size < this.items.length;
    this.footer.firstElementChild.textContent = found.size
      ? `Showing ${number(shown.size)} of ${number(found.size)}${filtered ? " that match" : ""}`
      : "Nothing matches";
    for (const button of all("button", this.footer)) button.hidden = shown.size === found.size;
    this.footer.hidden = !this.search && shown.size === found.size;
  }

  extend(wholly) {
    const first = this.found[this.limit];
    this.limit = wholly ? Infinity : this.limit + 4 * this.page;
    this.draw();
    focus(first);
  }

  choose(values) {
    if (this.search) this.search.value = "";
    for (const select of this.selects) select.value = values[select.dataset.key] ?? "";
    this.filter();
  }

  reveal(item) {
    if (item.hidden) this.choose({});
    if (item.classList.contains("later")) this.draw(item);
    item.querySelector("details:not(.pictures *)")?.setAttribute("open", "");
    item.scrollIntoView();
    focus(item);
  }
}

function focus(item) {
  const target = item.querySelector("summary") ?? item;
  if (target === item) item.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function wireLists() {
  const paged = all("[data-page]").filter((element) => element.querySelector("[data-items]"));
  const lists = new Map(paged.map((element) => [element, new List(element)]));
  root.classList.remove("loading");

  const features = lists.get(document.getElementById("features"));
  const follow = (hash) => {
    const target = document.getElementById(hash.slice(1));
    if (target?.parentElement.matches("[data-items]")) lists.get(target.closest("[data-page]")).reveal(target);
    else target?.scrollIntoView();
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link) return;
    const { show, showPhase } = link.dataset;
    if (show || showPhase) features?.choose({ state: show, phase: showPhase });
    // A second click on the same link changes no hash.
    if (link.hash === location.hash) follow(link.hash);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || !features) return;
    if (event.target.matches("input[type=search], select")) return;
    event.preventDefault();
    features.search.focus();
  });
  addEventListener("hashchange", () => follow(location.hash));
  follow(location.hash);
}

function wireChart(chart, { axes, points }) {
  const { xs, top } = axes[chart.dataset.axis];
  const readout = document.getElementById("readout");
  const [line, dot] = chart.querySelector(".cursor").children;
  let at = points.length - 1;
  const show = (index) => {
    at = Math.max(0, Math.min(points.length - 1, index));
    const [time, passing, total, commit, subject] = points[at];
    for (const name of ["x1", "x2"]) line.setAttribute(name, `${xs[at]}%`);
    dot.setAttribute("cx", `${xs[at]}%`);
    dot.setAttribute("cy", `${100 - (passing / top) * 100}%`);
    const when = time.slice(0, 16).replace("T", " ");
    readout.textContent = `${number(passing)} of ${number(total)} · ${when} · ${commit} ${subject}`;
  };
  const point = (event) => {
    const box = chart.querySelector(".grid").getBoundingClientRect();
    const x = ((event.clientX - box.left) / box.width) * 100;
    show(xs.reduce((best, own, index) => (Math.abs(own - x) <= Math.abs(xs[best] - x) ? index : best), 0));
  };
  chart.addEventListener("pointermove", point);
  chart.addEventListener("pointerdown", point);
  chart.addEventListener("focus", () => show(at));
  chart.addEventListener("keydown", (event) => {
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    show(to);
  });
  show(at);
}

document.addEventListener("DOMContentLoaded", () => {
  wireLists();
  const data = JSON.parse(document.getElementById("points")?.textContent ?? "null");
  for (const chart of all(".chart")) wireChart(chart, data);
  document.getElementById("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  });
});

// The frame of the page: its views, its selection, its theme.
import { comparisonTitle, comparisonViews } from "./comparison";
import { distributions } from "./distributions";
import { button, el, having, tip } from "./dom";
import { events } from "./events";
import { moment, show } from "./format";
import { overview, warnings } from "./overview";
import { profile } from "./profile";
import { has } from "./sections";
import { seriesView } from "./series";
import { get, go, onChange, selection } from "./state";
import { timeline } from "./timeline";
import { report } from "./trace";

const isComparison = has("comparison");
const views = (
  isComparison ? comparisonViews : [overview, timeline, distributions, seriesView, profile, events]
).filter((view) => view.isOffered());
const title = isComparison ? comparisonTitle() : report().file;
const darkness = matchMedia("(prefers-color-scheme: dark)");
let tidy: (() => void) | undefined;

function chips(): HTMLElement[] {
  const { from, to, hasRange, process } = selection(),
    step = (to - from) / 1000;
  const chip = (text: string, act: () => void): HTMLElement =>
    having(button(`${text} ✕`, act, "button.chip"), { title: "Drop this" });
  return [
    ...(hasRange
      ? [
          chip(`${moment(from, step)} to ${moment(to, step)} (${show(to - from, "ns")})`, () =>
            go({ from: null, to: null }),
          ),
        ]
      : []),
    ...(process ? [chip(`${process.comm} ${process.pid} and below`, () => go({ process: null }))] : []),
  ];
}

/** Elements are made anew, so the focus goes to the one that is named as the last was. */
function nameOf(element: Element | null): string {
  return element && element !== document.body
    ? element.tagName + (element.ariaLabel ?? element.textContent)
    : "";
}

function render(): void {
  const view = views.find((v) => v.name === get("view")) ?? views[0],
    focused = nameOf(document.activeElement);
  const isDark = get("theme") ? get("theme") === "dark" : darkness.matches,
    main = el(`main.${view.name}`);
  const scrolled = document.querySelector(`main.${view.name}`)?.scrollTop ?? 0;
  tidy?.();
  tip.hidden = true;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  document.title = `${title} · Kerf`;
  const tabs = views.map((v, i) =>
    having(
      button(v.title, () => go({ view: v.name })),
      { title: `Key ${i + 1}`, "aria-current": String(v === view) },
    ),
  );
  const alarm =
    warnings().length > 0 &&
    view !== views[0] &&
    button("⚠ Incomplete", () => go({ view: null }), "button.chip.alarm");
  frame.replaceChildren(
    el(
      "header",
      el("h1", el("b", "kerf"), title),
      el("nav", ...tabs),
      having(
        button(isDark ? "Light" : "Dark", () => go({ theme: isDark ? "light" : "dark" })),
        { "aria-label": "Theme" },
      ),
    ),
    el("div.selection", alarm, ...(isComparison ? [] : chips()), el("code.command", view.command())),
    main,
  );
  tidy = view.draw(main);
  main.scrollTop = scrolled;
  const controls = [...frame.querySelectorAll<HTMLElement>("button, input, select, [tabindex]")];
  if (focused) controls.find((control) => nameOf(control) === focused)?.focus({ preventScroll: true });
}

const frame = el("div.frame");
document.body.append(frame, tip);
onChange(render);
darkness.addEventListener("change", render);
addEventListener("resize", render);
addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLSelectElement || (event.target as HTMLInputElement).type === "search")
    return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const view = /^[1-9]$/.test(event.key) ? views.at(Number(event.key) - 1) : undefined,
    search = frame.querySelector<HTMLElement>("[type=search]");
  if (view) go({ view: view.name });
  else if (event.key === "Escape") go({ from: null, to: null, process: null });
  else if (event.key === "/" && search) search.focus();
  else return;
  event.preventDefault();
});
render();

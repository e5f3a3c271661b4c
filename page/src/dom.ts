// Making elements. Text only ever becomes a text node.
import { count } from "./format";

export type Child = Node | string | false | null | undefined;

const PAGE_ROWS = 200;

/** A tag may have classes, as in "p.note". */
export function el(tag: string, ...children: Child[]): HTMLElement {
  const [name, ...classes] = tag.split("."),
    element = document.createElement(name);
  element.classList.add(...classes);
  element.append(
    ...children.filter((child): child is Node | string => typeof child === "string" || child instanceof Node),
  );
  return element;
}

export function having<T extends HTMLElement>(element: T, attributes: Record<string, string>): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function button(label: Child, act: () => void, tag = "button"): HTMLElement {
  const element = el(tag, label);
  element.onclick = act;
  return element;
}

export function link(label: Child, act: () => void): HTMLElement {
  return button(label, act, "button.link");
}

/** Kerf's sentences have code between backticks. */
export function prose(text: string): HTMLElement {
  return el("span", ...text.split("`").map((part, i) => (i % 2 ? el("code", part) : part)));
}

export function choice(
  label: string,
  options: string[],
  chosen: string,
  act: (option: string) => void,
): HTMLElement {
  const select = document.createElement("select");
  select.append(...options.map((option) => new Option(option, option, false, option === chosen)));
  select.onchange = () => act(select.value);
  return el("label", `${label} `, having(select, { "aria-label": label }));
}

export function searchBox(label: string, text: string, act: (text: string) => void): HTMLElement {
  const input = Object.assign(document.createElement("input"), {
    type: "search",
    value: text,
    placeholder: label,
  });
  input.oninput = () => act(input.value);
  return having(input, { "aria-label": label });
}

export function toggle(label: string, isOn: boolean, act: (isOn: boolean) => void): HTMLElement {
  const input = Object.assign(document.createElement("input"), { type: "checkbox", checked: isOn });
  input.onchange = () => act(input.checked);
  return el("label", having(input, { "aria-label": label }), ` ${label}`);
}

export function facts(pairs: [string, Child][]): HTMLElement {
  return el(
    "dl",
    ...pairs.filter(([, value]) => value).map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/** A share from 0 to 1 as a bar behind its text. */
export function meter(share: number, text: string): HTMLElement {
  const element = el("span.meter", text);
  element.style.setProperty("--share", `${100 * share}%`);
  return element;
}

/** A title that starts with # is of numbers, and one with ~ takes the room that is left. Rows come a page at a time. */
export function table<T>(
  titles: string[],
  items: T[],
  cells: (item: T) => Child[],
  first = PAGE_ROWS,
): HTMLElement {
  const classes = titles.map((title) => (title[0] === "#" ? ".number" : title[0] === "~" ? ".wide" : ""));
  const body = el("tbody"),
    more = button("", () => extend(PAGE_ROWS));
  function extend(rows: number): void {
    const shown = body.children.length,
      left = items.length - shown - rows;
    body.append(
      ...items
        .slice(shown, shown + rows)
        .map((item) => el("tr", ...cells(item).map((c, i) => el(`td${classes[i]}`, c)))),
    );
    more.textContent = `Show more (${count(left)} left)`;
    more.hidden = left <= 0;
  }
  extend(first);
  const head = el(
    "thead",
    el("tr", ...titles.map((title, i) => el(`th${classes[i]}`, title.replace(/^[#~]/, "")))),
  );
  return el("div.table", el("table", head, body), more);
}

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** One of so many colours, the same for the same name. */
export function hueOf(name: string, hues: number): number {
  let hash = 7;
  for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
  return hash % hues;
}

/** Sizes a canvas for the screen, and clears it. */
export function prepare(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
  const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  }
  const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return Object.assign(pen, {
    font: "12px system-ui, sans-serif",
    textBaseline: "middle",
    textAlign: "left",
  });
}

/** As much of a text as fits. */
export function write(pen: CanvasRenderingContext2D, text: string, x: number, y: number, room: number): void {
  if (room < 22) return;
  const start = text.slice(0, room / 3),
    width = pen.measureText(start).width;
  pen.fillText(
    width <= room && start === text
      ? text
      : `${start.slice(0, start.length * Math.min(1, (room - 12) / width))}…`,
    x,
    y,
  );
}

export const tip = el("div.tip");

export function showTip(at: { clientX: number; clientY: number }, rows: string[] | undefined): void {
  tip.hidden = !rows;
  if (!rows) return;
  tip.replaceChildren(...rows.map((row) => el("div", row)));
  tip.style.left = `${Math.max(0, Math.min(at.clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${at.clientY + (at.clientY + tip.offsetHeight + 24 > innerHeight ? -tip.offsetHeight - 8 : 18)}px`;
}

// The time line: two panes on one axis, which mouse and keys zoom, pan and select in.
import { button, colour, el, facts, having, prepare, showTip } from "./dom";
import { moment, show } from "./format";
import { briefKey, isBrief, isOpen, upperRows, type Paint, type Row } from "./lanes";
import { LABELS, Pane } from "./pane";
import { abouts } from "./sections";
import { lowerRows } from "./series_rows";
import { command, get, getNumber, go, remember, selection, type View } from "./state";
import { processes, report, values, type Process } from "./trace";

const RULER = 24,
  LEAST_SPAN = 100,
  DRAG_PIXELS = 4;
const HELP =
  "Ctrl+wheel or W, S: zoom · drag or A, D: pan · drag on the axis or Shift+drag: select · arrows, Enter: rows";

function details(process: Process): HTMLElement {
  return el(
    "aside",
    el("code", process.command ?? process.comm),
    facts([
      ["pid", String(process.pid)],
      ["start", moment(process.start)],
      ["elapsed", show(process.length, "ns")],
      ["CPU", show(process.cpu, "ns")],
      ["waited for a CPU", show(process.runq, "ns")],
      ["peak memory", show(process.memory, "bytes")],
      ["read", show(process.read, "bytes")],
      ["written", show(process.written, "bytes")],
      ["status", process.status],
    ]),
    button("Select this process", () => go({ process: process.place })),
  );
}

class Timeline {
  private readonly panes = [new Pane("upper", "Processes, threads and CPUs"), new Pane("lower", "Series")];
  private readonly ruler = having(document.createElement("canvas"), { class: "ruler" });
  private readonly aside = having(el("div"), { "aria-live": "polite" });
  private readonly flipped = new Set(get("flip").split(",").filter(Boolean));
  private readonly chosen = selection();
  private readonly hues = [0, 1, 2, 3, 4, 5].map((n) => colour(`hue${n}`));
  private readonly colours = Object.fromEntries(
    [
      "text",
      "faint",
      "line",
      "panel",
      "chosen",
      "accent",
      "band",
      "path",
      "wait",
      "alarm",
      "on-hue",
      "veil",
    ].map((name) => [name, colour(name)]),
  );
  private left = 0;
  private right = 1;
  private brush: [number, number] | undefined;
  private frame = 0;

  constructor(into: HTMLElement) {
    const [upper, lower] = this.panes,
      isThinned = [...values().values()].some((v) => v.stride > 1);
    into.append(
      el(
        "div.tools",
        button("Zoom in", () => this.zoom(0.5)),
        button("Zoom out", () => this.zoom(2)),
        button("All", () => this.showAll()),
        button("Select what is in view", () => this.select(this.left, this.right)),
        el("span.legend.path", "critical path"),
        report().losses.length > 0 && el("span.legend.lost", "events lost"),
        el("span.note", isThinned ? `Short spans are thinned out. ${HELP}` : HELP),
      ),
      this.ruler,
      upper.element,
      this.aside,
      lower.element,
    );
    lower.setRows(lowerRows());
    lower.element.hidden = !lower.rows.length;
    lower.element.style.flexBasis = `min(28%, ${lower.height + 2}px)`;
    this.showRow(processes().list.at(getNumber("row") ?? Infinity));
    this.look(getNumber("left") ?? report().from, getNumber("right") ?? report().to);
    this.listen(this.ruler, undefined);
    for (const pane of this.panes) {
      this.listen(pane.canvas, pane);
      pane.element.onscroll = () => this.redraw();
      pane.element.onkeydown = (event) => this.press(event, pane);
    }
    upper.element.focus({ preventScroll: true });
    this.draw();
  }

  stop(): void {
    cancelAnimationFrame(this.frame);
  }

  private get width(): number {
    return Math.max(this.panes[0].element.clientWidth - LABELS, 50);
  }

  /** How far in time the pointer may miss a thing. */
  private get slack(): number {
    return (2 * (this.right - this.left)) / this.width;
  }

  private timeAt(event: MouseEvent): number {
    return (
      this.left +
      ((event.clientX - this.ruler.getBoundingClientRect().left - LABELS) * (this.right - this.left)) /
        this.width
    );
  }

  private showRow(process: Process | undefined): void {
    for (let above = process; above; above = above.parent) {
      if (!isOpen(above, this.flipped)) this.flip(String(above.place));
      if (isBrief(above) && !this.flipped.has(briefKey(above.parent))) this.flip(briefKey(above.parent));
    }
    this.panes[0].setRows(upperRows(this.flipped));
    if (!process) return;
    this.aside.replaceChildren(details(process));
    this.panes[0].reveal(
      Math.max(
        this.panes[0].rows.findIndex((row) => row.process === process),
        0,
      ),
      true,
    );
  }

  private flip(key: string): void {
    if (!this.flipped.delete(key)) this.flipped.add(key);
    remember({ flip: [...this.flipped].join(",") });
  }

  private fold(row: Row): void {
    if (row.key === undefined) return;
    this.flip(row.key);
    this.panes[0].setRows(upperRows(this.flipped));
  }

  private choose(pane: Pane, place: number, process = pane.rows[place].process): void {
    this.aside.replaceChildren(process ? details(process) : "");
    pane.reveal(place);
    remember({ row: process?.place ?? null });
  }

  private look(left: number, right: number): void {
    const { from, to } = report(),
      span = Math.min(Math.max(right - left, LEAST_SPAN), to - from);
    this.left = Math.min(Math.max(left, from), to - span);
    this.right = this.left + span;
  }

  private move(left: number, right: number): void {
    this.look(left, right);
    remember({ left: Math.round(this.left), right: Math.round(this.right) });
    this.redraw();
  }

  private showAll(): void {
    this.move(report().from, report().to);
  }

  private zoom(factor: number, about = (this.left + this.right) / 2): void {
    factor = Math.max(factor, LEAST_SPAN / (this.right - this.left));
    this.move(about - (about - this.left) * factor, about + (this.right - about) * factor);
  }

  private pan(share: number): void {
    const by = share * (this.right - this.left);
    this.move(this.left + by, this.right + by);
  }

  private select(one: number, other: number): void {
    const [from, to] = [Math.max(Math.min(one, other), report().from), Math.max(one, other)];
    go({ from: Math.floor(from), to: Math.max(Math.ceil(to), Math.floor(from) + 1) });
  }

  private press(event: KeyboardEvent, pane: Pane): void {
    const row = pane.rows[pane.cursor] as Row | undefined;
    const step = (by: number): void =>
      this.choose(pane, Math.min(Math.max(pane.cursor + by, 0), pane.rows.length - 1));
    const acts: Record<string, (() => void) | false | undefined> = {
      w: () => this.zoom(0.7),
      s: () => this.zoom(1 / 0.7),
      a: () => this.pan(-0.15),
      d: () => this.pan(0.15),
      0: () => this.showAll(),
      r: () => this.select(this.left, this.right),
      ArrowDown: pane.rows.length > 0 && (() => step(1)),
      ArrowUp: row && (() => step(-1)),
      ArrowLeft: () => (row?.key && row.isOpen ? this.fold(row) : this.pan(-0.15)),
      ArrowRight: () => (row?.key && !row.isOpen ? this.fold(row) : this.pan(0.15)),
      Enter: row && (() => (row.process ? go({ process: row.process.place }) : this.fold(row))),
    };
    const act =
      acts[
        { "+": "w", "=": "w", "-": "s" }[event.key] ??
          (event.key.length > 1 ? event.key : event.key.toLowerCase())
      ];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.redraw();
    act();
  }

  private listen(canvas: HTMLCanvasElement, pane: Pane | undefined): void {
    let drag: { x: number; time: number; selects: boolean; hasMoved: boolean } | undefined;
    canvas.addEventListener(
      "wheel",
      (event) => {
        if (event.ctrlKey || event.metaKey || !pane)
          this.zoom(Math.exp(Math.max(-100, Math.min(100, event.deltaY)) / 250), this.timeAt(event));
        else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
          this.pan((event.deltaX || event.deltaY) / this.width);
        else return;
        event.preventDefault();
      },
      { passive: false },
    );
    canvas.onpointerdown = (event) => {
      // A context menu would swallow the end of the drag.
      if (event.button) return;
      drag = {
        x: event.clientX,
        time: this.timeAt(event),
        selects: event.shiftKey || !pane,
        hasMoved: false,
      };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const [place, y] = pane?.find(event.offsetY) ?? [0, 0],
        row = drag ? undefined : pane?.rows.at(place),
        time = this.timeAt(event);
      showTip(event, row && (event.offsetX < LABELS ? [row.label] : row.describe?.(time, this.slack, y)));
      if (!drag || !(drag.hasMoved ||= Math.abs(event.clientX - drag.x) > DRAG_PIXELS)) return;
      if (drag.selects) this.brush = [drag.time, time];
      else this.pan((drag.time - time) / (this.right - this.left));
      this.redraw();
    };
    canvas.onpointerleave = (event) => showTip(event, undefined);
    canvas.onpointercancel = () => {
      drag = this.brush = undefined;
      this.redraw();
    };
    canvas.onpointerup = (event) => {
      const [place, y] = pane?.find(event.offsetY) ?? [0, 0],
        row = drag?.hasMoved ? undefined : pane?.rows.at(place);
      drag = undefined;
      if (this.brush) return this.select(...this.brush);
      if (row && event.offsetX < LABELS) this.fold(row);
      if (row && pane) this.choose(pane, place, row.processAt?.(this.timeAt(event), this.slack, y));
      this.redraw();
    };
  }

  private redraw(): void {
    this.stop();
    this.frame = requestAnimationFrame(() => this.draw());
  }

  private ticks(): [ticks: number[], step: number] {
    const least = ((this.right - this.left) * 110) / this.width,
      power = 10 ** Math.floor(Math.log10(least));
    const step = Math.max(1, power * ([1, 2, 5].find((n) => n * power >= least) ?? 10)),
      first = Math.ceil(this.left / step);
    return [
      Array.from({ length: Math.floor(this.right / step) - first + 1 }, (_, i) => (first + i) * step),
      step,
    ];
  }

  private overlay(look: Omit<Paint, "pen">, pen: CanvasRenderingContext2D, height: number): void {
    const shade = (from: number, to: number, ink: string, alpha: number): void => {
      const [a, b] = [Math.max(look.x(from), 0), Math.min(look.x(to), look.width)];
      Object.assign(pen, { fillStyle: look.colours[ink], globalAlpha: alpha });
      if (b >= a) pen.fillRect(a, 0, Math.max(b - a, 1), height);
    };
    const [from, to] = this.brush?.toSorted((a, b) => a - b) ?? [this.chosen.from, this.chosen.to],
      mark = getNumber("mark");
    for (const tick of this.ticks()[0]) shade(tick, tick, "text", 0.07);
    for (const loss of report().losses) shade(loss[0], loss[1], "alarm", 0.3);
    if (mark !== null) for (const edge of [mark, getNumber("until") ?? mark]) shade(edge, edge, "accent", 1);
    shade(-Infinity, from, "veil", 0.6);
    shade(to, Infinity, "veil", 0.6);
  }

  private draw(): void {
    const { left, right, width, hues, colours } = this,
      [ticks, step] = this.ticks();
    const look = {
      left,
      right,
      width,
      hues,
      colours,
      x: (time: number) => ((time - left) * width) / (right - left),
    };
    const isDimmed = ({ process }: Row): boolean =>
      !!process && !this.chosen.hasProcess(process.pid, process.start);
    for (const pane of this.panes)
      pane.draw(look, isDimmed, (pen, height) => this.overlay(look, pen, height));
    const pen = prepare(this.ruler, LABELS + width, RULER);
    pen.fillStyle = colours.faint;
    pen.fillText(`${show(right - left, "ns")} in view`, 16, 13);
    pen.translate(LABELS, 0);
    for (const tick of ticks) pen.fillText(moment(tick, step), look.x(tick) + 4, 13);
    this.overlay(look, pen, RULER);
  }
}

export const timeline: View = {
  name: "timeline",
  title: "Time line",
  isOffered: () =>
    processes().list.length > 0 ||
    lowerRows().length > 0 ||
    abouts("values").some((measure) => measure.startsWith("duration(")),
  command: () => command("tree"),
  draw(into) {
    const line = new Timeline(into);
    return () => line.stop();
  },
};

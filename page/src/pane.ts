// Rows on a canvas that scrolls, of which only those in sight are painted.
import { el, having, prepare, write } from "./dom";
import type { Paint, Row } from "./lanes";

export const LABELS = 230;
const MOST_INDENTS = 10;

export class Pane {
  readonly canvas = document.createElement("canvas");
  readonly element: HTMLElement;
  rows: Row[] = [];
  cursor = -1;
  private tops: number[] = [0];
  private readonly filler = el("div", this.canvas);

  constructor(name: string, label: string) {
    this.element = having(el(`div.pane.${name}`, this.filler), {
      tabindex: "0",
      role: "application",
      "aria-label": label,
    });
  }

  get height(): number {
    return this.tops[this.rows.length];
  }

  setRows(rows: Row[]): void {
    this.rows = rows;
    this.tops = [0];
    for (const row of rows) this.tops.push(this.tops[this.tops.length - 1] + row.height);
    this.filler.style.height = `${this.height}px`;
  }

  /** The row at a height on the canvas, and how far down in it that is. */
  find(y: number): [place: number, within: number] {
    let low = 0,
      high = this.rows.length;
    for (y += this.element.scrollTop; low < high;) {
      const middle = (low + high) >> 1;
      if (this.tops[middle + 1] <= y) low = middle + 1;
      else high = middle;
    }
    return [low, y - this.tops[low]];
  }

  reveal(place: number, isCentred = false): void {
    const { scrollTop, clientHeight } = this.element,
      top = this.tops[(this.cursor = place)];
    this.element.scrollTop = isCentred
      ? top - clientHeight / 4
      : Math.min(top, Math.max(scrollTop, this.tops[place + 1] - clientHeight));
  }

  draw(
    look: Omit<Paint, "pen">,
    isDimmed: (row: Row) => boolean,
    overlay: (pen: CanvasRenderingContext2D, height: number) => void,
  ): void {
    const height = Math.min(this.element.clientHeight, this.height),
      pen = prepare(this.canvas, LABELS + look.width, height);
    for (
      let [i, y] = [this.find(0)[0], -this.find(0)[1]];
      i < this.rows.length && y < height;
      y += this.rows[i++].height
    ) {
      const row = this.rows[i],
        indent = 4 + 10 * Math.min(row.depth, MOST_INDENTS);
      pen.save();
      pen.translate(0, y);
      pen.fillStyle = look.colours[i === this.cursor ? "chosen" : row.isHeading ? "panel" : "line"];
      if (i === this.cursor || row.isHeading) pen.fillRect(0, 0, LABELS + look.width, row.height);
      else if (!row.process || row.height > 30) pen.fillRect(0, row.height - 1, LABELS + look.width, 0.5);
      pen.globalAlpha = isDimmed(row) ? 0.35 : 1;
      pen.fillStyle = look.colours[row.process?.hasFailed ? "alarm" : "text"];
      if (row.key !== undefined) pen.fillText(row.isOpen ? "▾" : "▸", indent, 11);
      write(pen, row.label, indent + 12, 11, LABELS - indent - 16);
      pen.fillStyle = look.colours.faint;
      write(pen, row.note ?? "", indent + 12, 25, LABELS - indent - 16);
      pen.translate(LABELS, 0);
      pen.beginPath();
      pen.rect(0, 0, look.width, row.height);
      pen.clip();
      row.paint?.({ ...look, pen });
      pen.restore();
    }
    pen.translate(LABELS, 0);
    overlay(pen, height);
  }
}

// Every shot as a square. Only the squares in view are drawn, so 300 models cost no more than 30.
import { clamp } from "../static/renderer.js";

const CELL_SIZES = { least: 10, scrolled: 16, most: 30 };
const LONGEST_HEADING = 70;

export class Matrix {
  constructor(box, { parties, matrix }, colours, onPick) {
    Object.assign(this, { box, parties, matrix, colours, canvas: box.querySelector("canvas"), game: 0, picked: [] });
    box.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(box.parentElement);
    this.canvas.addEventListener("click", (event) => {
      const pair = this.#under(event);
      if (pair) onPick(...pair);
    });
    this.canvas.addEventListener("mousemove", (event) => {
      const pair = this.#under(event);
      this.canvas.title = pair ? `${parties[pair[0]]} → ${parties[pair[1]]}: ${this.#look(...pair).label}` : "";
    });
  }

  show(game, picked) {
    Object.assign(this, { game, picked });
    this.#draw();
  }

  #look(shooter, target) {
    return lookOf(this.matrix, this.parties.length, this.game, shooter, target);
  }

  #under({ offsetX, offsetY }) {
    const { heading, cell, box, parties } = this;
    const pair = [offsetY + box.scrollTop, offsetX + box.scrollLeft].map((at) => Math.floor((at - heading) / cell));
    return Math.min(offsetX, offsetY) >= heading && Math.max(...pair) < parties.length && this.#look(...pair)
      ? pair
      : null;
  }

  #draw() {
    const { box, canvas, parties, colours } = this;
    const context = canvas.getContext("2d");
    const font = (weight, size) => (context.font = `${weight} ${size}px system-ui, sans-serif`);
    font(600, 9);
    const heading = Math.min(Math.max(...parties.map((id) => context.measureText(id).width)), LONGEST_HEADING) + 5;
    const fitting =
      (Math.min(box.offsetWidth, parseFloat(getComputedStyle(box).maxHeight)) - heading - 1) / parties.length;
    const cell = fitting < CELL_SIZES.least ? CELL_SIZES.scrolled : Math.min(fitting, CELL_SIZES.most);
    const side = Math.floor(heading + cell * parties.length);
    Object.assign(this, { heading, cell });
    Object.assign(canvas.parentElement.style, { width: `${side}px`, height: `${side}px` });
    const [width, height] = [Math.min(box.clientWidth, side), Math.min(box.clientHeight, side)];
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    context.scale(devicePixelRatio, devicePixelRatio);

    const inView = (scroll, room) =>
      parties.map((_, i) => [i, heading + i * cell - scroll]).filter(([, at]) => at > heading - cell && at < room);
    const [rows, columns] = [inView(box.scrollTop, height), inView(box.scrollLeft, width)];
    Object.assign(context, { textAlign: "center", textBaseline: "middle", fillStyle: colours.page });
    context.fillRect(0, 0, width, height);
    font(700, clamp(cell * 0.62, 7, 14));
    for (const [shooter, y] of rows) {
      for (const [target, x] of columns) {
        const look = this.#look(shooter, target);
        if (!look) continue;
        Object.assign(context, { fillStyle: look.colour }).fillRect(x + 0.5, y + 0.5, cell - 1, cell - 1);
        Object.assign(context, { fillStyle: look.ink }).fillText(look.symbol, x + cell / 2, y + cell / 2);
      }
    }
    const [y, x] = [box.scrollTop, box.scrollLeft].map((scroll, end) => heading + this.picked[end] * cell - scroll);
    Object.assign(context, { strokeStyle: colours.ink, lineWidth: 2 }).strokeRect(x - 0.5, y - 0.5, cell + 1, cell + 1);

    [rows, columns].forEach((lines, end) => {
      context.save();
      if (end) context.transform(0, -1, 1, 0, 0, heading);
      Object.assign(context, { fillStyle: colours.paper }).fillRect(0, 0, heading, Math.max(width, height));
      for (const [index, at] of lines.filter(([, at]) => at >= heading - 1)) {
        const picked = index === this.picked[end];
        font(picked ? 700 : 400, 9);
        Object.assign(context, { fillStyle: picked ? colours.ink : colours.muted, textAlign: end ? "left" : "right" });
        context.fillText(parties[index], end ? 3 : heading - 3, at + cell / 2, heading - 4);
      }
      context.restore();
    });
  }
}

/** The look of one square, or undefined where there is no shot. */
export function lookOf(matrix, count, game, shooter, target) {
  return matrix.looks[matrix.cells[game][shooter * count + target]];
}

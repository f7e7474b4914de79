// The marks of a shot on an SVG. True sight is orange and solid; the rules are blue and broken.
import { clamp, plus } from "../static/renderer.js";

export const VIEW_WIDTH = 392;
const TAG_FONT = "600 10px system-ui, sans-serif";
const TAG_HEIGHT = 14;
const LONGEST_TAG = 38;
const TAG_GAPS = [4, 12, 24, 40, 60, 85];
const TAG_WAYS = Array.from({ length: 16 }, (_, i) => [-Math.sin((i * Math.PI) / 8), -Math.cos((i * Math.PI) / 8)]);
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: TAG_FONT });

export const pathOf = (points) => `M${points.map((point) => point.map((value) => value.toFixed(2))).join(" ")}`;
export const boxRing = ([left, top, right, bottom]) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];
export const boundsOf = (points) =>
  [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => pick(...points.map((point) => point[axis]))));
const overlap = (a, b) => a[0] < b[2] + 2 && b[0] < a[2] + 2 && a[1] < b[3] + 2 && b[1] < a[3] + 2;

export class Sketch {
  #tags = [];
  #avoided = [];

  constructor(svg, height, colours) {
    Object.assign(this, { svg, height, colours });
    svg.setAttribute("viewBox", `0 0 ${VIEW_WIDTH} ${height}`);
    svg.replaceChildren();
    this.hatch = `${svg.closest("figure").id}-hatch`;
    const pattern = this.add("pattern", { id: this.hatch, width: 6, height: 6, patternUnits: "userSpaceOnUse" });
    pattern.append(this.add("path", { d: "M-1 2l5 5M2-1l5 5", stroke: colours.rule, "stroke-width": 0.7 }));
  }

  add(name, attributes, text = "") {
    const element = document.createElementNS(this.svg.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return this.svg.appendChild(element);
  }

  area(ring, fill, more = {}) {
    this.add("path", { d: `${pathOf(ring)}Z`, fill, ...more });
  }

  /** A cased line lies on a wider white one, so that it shows on any photo. */
  line(points, stroke, width, { cased, dash = 0, ...more } = {}) {
    const d = pathOf(points);
    if (cased) this.add("path", { d, stroke: this.colours.paper, "stroke-width": width + 1.8, opacity: 0.85 });
    this.add("path", { d, stroke, "stroke-width": width, "stroke-dasharray": dash, ...more });
  }

  text([x, y], text, fill, more = {}) {
    this.add("text", { x, y, dy: "0.35em", fill, "font-size": 9.5, ...more }, text);
  }

  ray(shot, at) {
    const { ray, paper } = this.colours;
    const [start, end] = shot.ray_mm.map(at);
    const stop = shot.stop_mm ? at(shot.stop_mm) : end;
    if (shot.stop_mm) this.line([stop, end], ray, 1.1, { dash: 2 });
    this.line([start, stop], ray, 1.8, { cased: true, class: "true-ray" });
    if (shot.stop_mm) {
      const cross = [
        [-4, -4],
        [4, 4],
        [0, 0],
        [-4, 4],
        [4, -4],
      ].map((arm) => plus(stop, arm));
      this.line(cross, ray, 2.2, { cased: true, class: "ray-stop" });
    } else this.add("circle", { cx: end[0], cy: end[1], r: 3.2, fill: ray, stroke: paper });
    this.avoidLine(start, end);
  }

  ruled(ring) {
    this.area(ring, this.colours.paper, { opacity: 0.3 });
    this.area(ring, `url(#${this.hatch})`, { stroke: this.colours.rule, "stroke-width": 1.4, class: "rule-blocker" });
  }

  /** Tags keep off this box where they can. */
  avoid(box) {
    this.#avoided.push(box);
  }

  avoidLine(start, end) {
    for (let step = 0; step <= 40; step++) {
      const point = plus(start, plus(end, start, -1), step / 40);
      this.avoid([...point, ...point]);
    }
  }

  /** A tag that points at a spot from beyond a radius. An optional one is left out if there is no free room. */
  tag(spot, radius, words, fill, optional = false) {
    const text = words.length > LONGEST_TAG ? `${words.slice(0, LONGEST_TAG - 1)}…` : words;
    const half = [ruler.measureText(text).width / 2 + 4, TAG_HEIGHT / 2];
    const options = TAG_GAPS.flatMap((gap) =>
      TAG_WAYS.map((way) => {
        const centre = plus(spot, way, radius + gap).map((value, axis) => {
          const beside = value + half[axis] * clamp(2 * way[axis], -1, 1);
          return clamp(beside, half[axis] + 2, [VIEW_WIDTH, this.height][axis] - half[axis] - 2);
        });
        const box = [...plus(centre, half, -1), ...plus(centre, half)];
        const meets = (boxes) => boxes.some((other) => overlap(box, other));
        return { centre, box, cost: gap + 150 * meets(this.#avoided) + 1000 * meets(this.#tags) };
      }),
    );
    const { centre, box, cost } = options.reduce((best, option) => (option.cost < best.cost ? option : best));
    if (optional && cost > TAG_GAPS[1]) return;
    this.#tags.push(box);
    const ink = fill === this.colours.paper ? this.colours.ink : this.colours.paper;
    const root = spot.map((value, axis) => clamp(value, box[axis] + 3, box[axis + 2] - 3));
    const reach = Math.max(Math.hypot(...plus(root, spot, -1)), 0.01);
    const [dx, dy] = plus(root, spot, -1).map((value) => value / reach);
    const tip = plus(spot, [dx, dy], Math.min(0.85 * radius, reach));
    const rim = { stroke: ink, "stroke-width": 0.6, "stroke-opacity": 0.7 };
    this.area([tip, plus(root, [-dy, dx], 2.2), plus(root, [dy, -dx], 2.2)], fill, rim);
    this.add("rect", { x: box[0], y: box[1], width: 2 * half[0], height: TAG_HEIGHT, rx: 3, fill, ...rim });
    this.text(centre, text, ink, { style: `font:${TAG_FONT}`, "text-anchor": "middle", class: "label" });
  }
}

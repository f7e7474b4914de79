// Which part of a table or photo is on the screen.

import { add, clamp, scaled, subtract, turned } from "./geometry.js";

const MARGIN_PX = 12;
const MOST_ZOOM = 24;

export class Viewport {
  /** `upward` is for tables, whose +Y is up the screen; a photo's is down. */
  constructor({ upward }) {
    this.flip = upward ? -1 : 1;
    this.size = this.screen = [1, 1];
    this.turn = 0;
    this.fit();
  }

  get wholeScale() {
    const [width, height] = this.turn % 180 ? [...this.size].reverse() : this.size;
    return Math.max(
      Math.min((this.screen[0] - 2 * MARGIN_PX) / width, (this.screen[1] - 2 * MARGIN_PX) / height),
      1e-4,
    );
  }

  /** The SVG transform from the table or photo to the screen. */
  get transform() {
    const [x, y] = this.toScreen([0, 0]);
    return `translate(${x} ${y}) rotate(${this.turn}) scale(${this.scale} ${this.flip * this.scale})`;
  }

  fit() {
    Object.assign(this, { whole: true, scale: this.wholeScale, centre: scaled(this.size, 0.5) });
  }

  /** Until someone zooms, the whole stays in view as the room for it changes. */
  update(changes) {
    Object.assign(this, changes);
    if (this.whole) this.fit();
  }

  toScreen(point) {
    const [x, y] = scaled(subtract(point, this.centre), this.scale);
    return add(turned([x, this.flip * y], this.turn), scaled(this.screen, 0.5));
  }

  fromScreen(pixel) {
    const [x, y] = scaled(turned(subtract(pixel, scaled(this.screen, 0.5)), -this.turn), 1 / this.scale);
    return add([x, this.flip * y], this.centre);
  }

  /** Zoom by a factor, and carry what was at one pixel to another. */
  carry(from, to, factor = 1) {
    const held = this.fromScreen(from);
    this.scale = clamp(this.scale * factor, this.wholeScale, this.wholeScale * MOST_ZOOM);
    const centre = add(this.centre, subtract(held, this.fromScreen(to)));
    this.centre = centre.map((value, axis) => clamp(value, 0, this.size[axis]));
    this.whole = false;
    if (this.scale <= this.wholeScale) this.fit();
  }

  closeIn(centre, span) {
    const scale = clamp(Math.min(...this.screen) / span, this.wholeScale, this.wholeScale * MOST_ZOOM);
    Object.assign(this, { centre, scale, whole: false });
  }
}

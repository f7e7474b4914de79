// The table in 3D. One finger or the mouse turns it; two fingers, the wheel or the other button zoom and slide it.
import { Camera, Renderer, axesOf, clamp, plus } from "./renderer.js";

const ORBIT_SLOPE = 0.3;
const TURN_PER_PIXEL = 0.008;
const TILTS = [-1.55, -0.02];
const NEAREST_MM = 60;
const NAMING_PIXELS_PER_MM = 0.42; // from further off, tags would bury the table
const KEY_MOVES = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };
const KEY_ZOOMS = { "+": 0.8, "=": 0.8, "-": 1.25 };

export class TableView {
  #pointers = new Map();
  #listening = new AbortController();
  #resizing = new ResizeObserver(() => this.redraw());
  #frame = 0;
  #shot = null;

  /** The canvas takes its size from CSS. `onChange` hears when the renderer has something new to draw. */
  constructor(canvas, onChange = () => {}) {
    this.canvas = canvas;
    this.renderer = new Renderer(() => {
      this.redraw();
      onChange();
    });
    Object.assign(canvas.style, { touchAction: "none", cursor: "grab" });
    canvas.tabIndex = 0;
    const on = (name, act) => canvas.addEventListener(name, act, { signal: this.#listening.signal, passive: false });
    on("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    });
    on("pointermove", (event) => this.#drag(event));
    on("pointerup", (event) => this.#pointers.delete(event.pointerId));
    on("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    on("contextmenu", (event) => event.preventDefault());
    on("dblclick", () => this.reset());
    on("wheel", (event) => {
      event.preventDefault();
      this.#zoom(Math.exp(clamp(event.deltaY * (event.deltaMode ? 0.05 : 0.0015), -0.3, 0.3)));
    });
    on("keydown", (event) => {
      if (event.key in KEY_MOVES) this.#turn(...KEY_MOVES[event.key]);
      else if (event.key in KEY_ZOOMS) this.#zoom(KEY_ZOOMS[event.key]);
      else return;
      event.preventDefault();
    });
    this.#resizing.observe(canvas);
  }

  /** Show the shapes that `shapes_document` gives. The viewpoint stays if the table's size does. */
  show(shapes) {
    const resized = String(this.renderer.shapes?.size_mm) !== String(shapes.size_mm);
    this.renderer.load(shapes);
    if (resized) this.reset();
    this.redraw();
  }

  /** Mark a shot, given as {shooter, target, ray_mm, stop_mm}, or none. */
  showShot(shot) {
    this.#shot = shot;
    this.redraw();
  }

  /** Stand a model at [x, y, z] until the next `show`. */
  place(id, place_mm) {
    const thing = this.renderer.things.get(id);
    if (thing) thing.offset = plus(place_mm, thing.place_mm, -1);
    this.redraw();
  }

  reset() {
    if (!this.renderer.shapes) return;
    const [width, depth] = this.renderer.shapes.size_mm;
    this.orbit = { centre: [width / 2, depth * 0.45, 0], turn: Math.PI / 2, tilt: -0.85, zoom: 1 };
    this.redraw();
  }

  dispose() {
    this.#listening.abort();
    this.#resizing.disconnect();
    cancelAnimationFrame(this.#frame);
    this.renderer.gl?.getExtension("WEBGL_lose_context")?.loseContext();
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.orbit && this.canvas.clientWidth && this.canvas.clientHeight) this.#draw();
    });
  }

  /** How far off the whole table just fits. */
  get #fitting_mm() {
    const [width, depth] = this.renderer.shapes.size_mm;
    const aspect = this.canvas.clientWidth / this.canvas.clientHeight;
    return Math.max(width / aspect, depth * 0.88) / 2 / ORBIT_SLOPE + depth * 0.36;
  }

  #drag(event) {
    if (!this.#pointers.has(event.pointerId) || !this.orbit) return;
    const before = this.#pointers.get(event.pointerId);
    const now = [event.clientX, event.clientY];
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    const [dx, dy] = plus(now, before, -1);
    this.#pointers.set(event.pointerId, now);
    if (other) {
      const apart = (point) => Math.max(Math.hypot(...plus(point, other, -1)), 1);
      this.#zoom(apart(before) / apart(now));
      this.#slide(dx / 2, dy / 2);
    } else if (event.shiftKey || event.buttons > 1) this.#slide(dx, dy);
    else this.#turn(dx, dy);
  }

  #turn(dx, dy) {
    if (!this.orbit) return;
    this.orbit.turn -= dx * TURN_PER_PIXEL;
    this.orbit.tilt = clamp(this.orbit.tilt - dy * TURN_PER_PIXEL, ...TILTS);
    this.redraw();
  }

  #zoom(factor) {
    if (!this.orbit) return;
    this.orbit.zoom = clamp(this.orbit.zoom * factor, NEAREST_MM / this.#fitting_mm, 2);
    this.redraw();
  }

  #slide(dx, dy) {
    const { orbit } = this;
    const { right, forward } = axesOf(orbit.turn, 0);
    const perPixel = (2 * ORBIT_SLOPE * orbit.zoom * this.#fitting_mm) / this.canvas.clientHeight;
    const away = (dy * perPixel) / Math.max(Math.sin(-orbit.tilt), 0.3);
    const [x, y] = plus(plus(orbit.centre, right, -dx * perPixel), forward, away);
    const [width, depth] = this.renderer.shapes.size_mm;
    orbit.centre = [clamp(x, 0, width), clamp(y, 0, depth), 0];
    this.redraw();
  }

  #draw() {
    const { centre, turn, tilt, zoom } = this.orbit;
    const distance = zoom * this.#fitting_mm;
    const camera = new Camera({
      eye: plus(centre, axesOf(turn, tilt).forward, -distance),
      turn,
      tilt,
      slope: ORBIT_SLOPE,
      width: this.canvas.clientWidth,
      height: this.canvas.clientHeight,
      near: distance / 10,
      far: distance + 2 * Math.hypot(...this.renderer.shapes.size_mm),
    });
    const context = this.renderer.paint(this.canvas, camera);
    if (!context) return;
    if (this.#shot?.ray_mm) this.#drawRay(context, camera);
    this.#drawTags(context, camera);
  }

  #drawRay(context, camera) {
    const { ray, paper } = this.renderer.shapes.colours;
    const { ray_mm, stop_mm } = this.#shot;
    const stroke = (points, width, dash = []) => {
      if (points.includes(null)) return;
      context.beginPath();
      points.forEach((point) => context.lineTo(...point));
      context.setLineDash(dash);
      for (const [strokeStyle, lineWidth] of [
        [paper, width + 1.6],
        [ray, width],
      ]) {
        Object.assign(context, { strokeStyle, lineWidth, lineCap: "round" }).stroke();
      }
    };
    // Drawn in steps, so that the part in front of a camera that stands over the ray still shows.
    const steps = (from, to) =>
      Array.from({ length: 33 }, (_, i) => camera.project(plus(from, plus(to, from, -1), i / 32))).filter(Boolean);
    if (stop_mm) stroke(steps(stop_mm, ray_mm[1]), 1, [1, 5]);
    stroke(steps(ray_mm[0], stop_mm ?? ray_mm[1]), 2);
    const stop = stop_mm && camera.project(stop_mm);
    for (const arm of stop
      ? [
          [4, 4],
          [4, -4],
        ]
      : [])
      stroke([plus(stop, arm, -1), plus(stop, arm)], 2.2);
  }

  /** The shot's two models first; then, from close by, any other whose tag has room. */
  #drawTags(context, camera) {
    const { ink, paper } = this.renderer.shapes.colours;
    const parts = new Map([
      [this.#shot?.shooter, " shooter"],
      [this.#shot?.target, " target"],
    ]);
    const things = [...this.renderer.things.values()];
    const taken = [];
    const roomy = camera.height / (2 * camera.slope * this.orbit.zoom * this.#fitting_mm) > NAMING_PIXELS_PER_MM;
    Object.assign(context, { font: "600 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    for (const thing of things.sort((a, b) => parts.has(b.id) - parts.has(a.id) || b.model - a.model)) {
      const top = camera.project(plus(plus(thing.place_mm, thing.offset), [0, 0, thing.height_mm]));
      const leading = parts.has(thing.id);
      if (!top || !(leading || roomy)) continue;
      const text = thing.id + (parts.get(thing.id) ?? "");
      const half = context.measureText(text).width / 2 + 3;
      let [x, y] = [top[0], top[1] - 11];
      const crowded = () =>
        taken.some(([tx, ty, other]) => Math.abs(tx - x) < half + other + 6 && Math.abs(ty - y) < 20);
      if (leading && crowded()) y = taken[0][1] - 20;
      if (crowded()) continue;
      taken.push([x, y, half]);
      Object.assign(context, { fillStyle: leading ? ink : paper, globalAlpha: leading ? 1 : 0.75 });
      context.fillRect(x - half, y - 7, 2 * half, 14);
      Object.assign(context, { fillStyle: leading ? paper : ink, globalAlpha: 1 }).fillText(text, x, y + 0.5);
    }
  }
}

// Tools that add to the table. A tool takes the board's taps until it is put down.

import { recall, remember } from "../core/catalogue.js";
import { button, iconButton, row } from "../core/controls.js";
import { h } from "../core/dom.js";
import { add, bearing, listed, subtract, tidy, turned } from "../core/geometry.js";
import { counted } from "../core/words.js";
import { step } from "../table/session.js";
import { isModel } from "../table/things.js";
import { baseField } from "./fields.js";

const WALL_THICKNESS_MM = 8;
const DRAWN = {
  building: { noun: "building", height_mm: 75 },
  wall: { noun: "wall", height_mm: 25 },
  wood: { noun: "wood", height_mm: 0 },
  water: { noun: "pond", height_mm: 0 },
};

export const prompt = (title, hint, ...buttons) =>
  h(".prompt", h("div", h("h2", title), hint && h("p.hint", hint)), buttons);

export const corners = (view, points, name) =>
  points.map((point) =>
    h("circle.corner", { class: name, r: name ? 5 : 8, transform: `translate(${view.toScreen(point)})` }),
  );

export class Tool {
  constructor(mode) {
    Object.assign(this, { mode, session: mode.session, board: mode.screen.board });
  }

  draw() {
    this.mode.screen.draw();
  }

  buttons(text, finish, ready) {
    return row(
      button("Cancel", () => this.mode.use(null)),
      button(text, finish, { look: "primary", disabled: !ready }),
    );
  }

  marks() {
    return {};
  }
}

export class AddModels extends Tool {
  base = recall("base", "round 32");

  async tap(thing, point) {
    const facing_deg =
      90 *
      Math.round(
        bearing(
          point,
          this.session.scene.table.size_mm.map((side) => side / 2),
        ) / 90,
      );
    const fields = { base: this.base, facing_deg: (facing_deg + 360) % 360 };
    if (await this.session.edit("Add a model", step("add_model", [tidy(point)], fields))) remember("base", this.base);
  }

  sheet() {
    return [
      prompt(
        "Tap where each model stands",
        null,
        button("Done", () => this.mode.use(null), { look: "primary" }),
      ),
      baseField(this.base, (base) => ((this.base = base), this.draw())),
    ];
  }
}

export class DrawPiece extends Tool {
  points = [];

  constructor(mode, kind) {
    super(mode);
    this.kind = kind;
  }

  /** Two taps are enough: the ends of a wall, or opposite corners of anything else. */
  get footprint() {
    const [a, b] = this.points;
    if (this.points.length !== 2) return this.points;
    if (this.kind !== "wall") return [a, [b[0], a[1]], b, [a[0], b[1]]];
    const half = turned([0, WALL_THICKNESS_MM / 2], bearing(a, b));
    return [subtract(a, half), subtract(b, half), add(b, half), add(a, half)].map(tidy);
  }

  tap(thing, point) {
    if (this.points.length > 2 && this.board.near(point, this.points[0], 12)) return this.finish();
    this.points.push(tidy(point));
    if (this.kind === "wall" && this.points.length === 2) this.finish();
    this.draw();
  }

  async finish() {
    const { noun, height_mm } = DRAWN[this.kind];
    const adding = step("add_piece", [this.footprint], { kind: this.kind, height_mm });
    if (await this.session.edit(`Draw a ${noun}`, adding)) this.mode.selectNewest("terrain");
    else if (this.kind === "wall") this.points = [];
  }

  marks() {
    return {
      ground: h("polygon.draft", { points: listed(this.footprint) }),
      above: corners(this.board.view, this.points),
    };
  }

  sheet() {
    const back = iconButton("undo", "Take back the last corner", () => (this.points.pop(), this.draw()), {
      disabled: !this.points.length,
    });
    if (this.kind === "wall")
      return [prompt("Tap the two ends of the wall"), row(button("Cancel", () => this.mode.use(null)))];
    return [
      prompt(`Tap round the ${DRAWN[this.kind].noun}`, "Or just two opposite corners.", back),
      this.buttons("Done", () => this.finish(), this.points.length > 1),
    ];
  }
}

export class FormUnit extends Tool {
  constructor(mode, members = [], id = undefined) {
    super(mode);
    Object.assign(this, { members, id });
  }

  tap(thing) {
    if (!isModel(thing)) return;
    this.members = this.members.includes(thing.id)
      ? this.members.filter((id) => id !== thing.id)
      : [...this.members, thing.id];
    this.draw();
  }

  changed() {
    this.members = this.members.filter((id) => this.session.find(id));
  }

  async finish() {
    const [first] = this.members;
    const forming = step("form_unit", [this.members], { id: this.id });
    if (await this.session.edit("Form a unit", forming)) this.mode.select(this.session.unitOf(first).id);
  }

  marks() {
    return { roles: Object.fromEntries(this.members.map((id) => [id, "selected"])) };
  }

  sheet() {
    return [
      prompt("Tap the unit’s models", "The first one leads, unless you pick another."),
      this.buttons(`Group ${counted(this.members.length, "model")}`, () => this.finish(), this.members.length),
    ];
  }
}

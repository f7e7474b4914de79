// Tools that change the footprint of the selected piece.

import { h } from "../core/dom.js";
import { add, distance, edges, least, listed, middle, subtract, tidy } from "../core/geometry.js";
import { toast } from "../core/notices.js";
import { counted } from "../core/words.js";
import { REACH_PX } from "../table/board.js";
import { step } from "../table/session.js";
import { isPiece } from "../table/things.js";
import { Tool, corners, prompt } from "./tools.js";

const SAME_CORNER_PX = 14;
const ROOM_FOR_A_CORNER_PX = 44;

class PieceTool extends Tool {
  constructor(mode, piece) {
    super(mode);
    this.piece = piece;
  }

  /** Work begun on one footprint must not be saved over another. */
  changed() {
    if (this.saving || String(this.session.find(this.piece.id).footprint_mm) === String(this.piece.footprint_mm))
      return;
    toast(`${this.piece.id} was changed while you were working on it. Start again.`, { fault: true });
    this.mode.use(null);
  }

  async save(label, edit) {
    this.saving = true;
    if (await this.session.edit(label, edit)) this.mode.select(this.piece.id);
    this.saving = false;
  }

  marks() {
    return { roles: { [this.piece.id]: "selected" } };
  }
}

export class Reshape extends PieceTool {
  constructor(mode, piece) {
    super(mode, piece);
    this.points = [...piece.footprint_mm];
    this.board.closeIn(piece);
  }

  /** One handle for each run of corners that a finger could not tell apart at this zoom. */
  get handles() {
    const runs = [];
    this.points.forEach((at, index) => {
      const run = [runs.at(-1), runs[0]].find((each) => each && this.board.near(each.at, at, SAME_CORNER_PX));
      if (run) run.indices.push(index);
      else runs.push({ at, indices: [index] });
    });
    return runs;
  }

  /** The middle of each edge that is long enough to take a new corner, with where in the list that would go. */
  get middles() {
    const long = ([a, b]) => !this.board.near(a, b, ROOM_FOR_A_CORNER_PX);
    return edges(this.points).flatMap((edge, index) =>
      long(edge) ? [{ at: middle(...edge), indices: [index + 1], fresh: true }] : [],
    );
  }

  handleAt(point) {
    return least([...this.handles, ...this.middles], ({ at }) => distance(at, point) * this.board.view.scale, REACH_PX);
  }

  tap(thing, point) {
    const handle = this.handleAt(point);
    const left = this.points.filter((_, index) => !handle?.indices.includes(index));
    if (!handle?.fresh && left.length >= 3) this.points = left;
    this.draw();
  }

  grab(point) {
    const [handle, before] = [this.handleAt(point), this.points];
    if (!handle) return null;
    const points = [...before];
    if (handle.fresh) points.splice(handle.indices[0], 0, handle.at);
    const move = (pixel) => {
      const shift = subtract(this.board.view.fromScreen(pixel), point);
      this.points = points.map((at, index) => (handle.indices.includes(index) ? tidy(add(at, shift)) : at));
      this.draw();
    };
    return { move, end() {}, cancel: () => (this.points = before) };
  }

  marks() {
    const shown = (handles, name) =>
      corners(
        this.board.view,
        handles.map(({ at }) => at),
        name,
      );
    return {
      ground: h("polygon.draft", { points: listed(this.points) }),
      above: [shown(this.middles, "fresh"), shown(this.handles)],
    };
  }

  sheet() {
    const { id } = this.piece;
    const finish = () => this.save(`Reshape ${id}`, step("reshape", [id, this.points]));
    return [
      prompt("Drag the corners", "Small dots add a corner. A tap drops one."),
      this.buttons("Done", finish, true),
    ];
  }
}

export class Split extends PieceTool {
  points = [];

  constructor(mode, piece) {
    super(mode, piece);
    this.board.closeIn(piece);
  }

  tap(thing, point) {
    this.points = [...this.points.slice(-1), tidy(point)];
    this.draw();
  }

  marks() {
    return {
      ...super.marks(),
      ground: h("polyline.cut", { points: listed(this.points) }),
      above: corners(this.board.view, this.points),
    };
  }

  sheet() {
    const { id } = this.piece;
    const finish = () => this.save(`Split ${id}`, step("split", [id, this.points]));
    return [
      prompt("Tap the two ends of the cut", `One on each side of ${id}.`),
      this.buttons("Split", finish, this.points.length === 2),
    ];
  }
}

export class Merge extends PieceTool {
  others = [];

  tap(first, point, things) {
    const thing = things.find((each) => isPiece(each) && each.id !== this.piece.id);
    if (!thing) return;
    this.others = this.others.includes(thing.id)
      ? this.others.filter((id) => id !== thing.id)
      : [...this.others, thing.id];
    this.draw();
  }

  marks() {
    return { roles: Object.fromEntries([this.piece.id, ...this.others].map((id) => [id, "selected"])) };
  }

  sheet() {
    const { id } = this.piece;
    const finish = () => this.save(`Merge into ${id}`, step("merge", [id, ...this.others]));
    return [
      prompt(`Tap the pieces to join to ${id}`),
      this.buttons(`Merge ${counted(this.others.length + 1, "piece")}`, finish, this.others.length),
    ];
  }
}

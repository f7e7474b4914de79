// Dragging a thing on the board: a ghost follows the finger, and the edit is sent when it lifts.

import { add, bearing, clamp, subtract, tidy } from "../core/geometry.js";
import { toast } from "../core/notices.js";
import { step } from "./session.js";
import { displaced } from "./things.js";

/** `ghostAt(point)` gives the thing as it would be, and `save(ghost)` makes the edit. */
function drag(screen, thing, ghostAt, save, { follow, dropped } = {}) {
  const { board, session } = screen;
  let ghost = null;
  const done = (saved) => {
    if (board.ghost === ghost) board.ghost = null;
    if (ghost) dropped?.(saved);
    screen.draw();
  };
  return {
    move(pixel) {
      board.ghost = ghost = ghostAt(board.view.fromScreen(pixel));
      follow?.(ghost);
      board.draw();
    },
    async end() {
      if (!ghost) return;
      if (JSON.stringify(session.find(thing.id)) === JSON.stringify(thing)) return done(await save(ghost));
      toast(`Someone else changed ${thing.id} while you were dragging it, so your change was not made.`, {
        fault: true,
      });
      done(false);
    },
    cancel: () => done(false),
  };
}

export function moving(screen, thing, from, watchers) {
  const size = screen.session.scene.table.size_mm;
  const ghostAt = (point) => {
    const centre = add(thing.centre_mm, subtract(point, from)).map((value, axis) =>
      clamp(value, 0.1, size[axis] - 0.1),
    );
    return displaced(thing, subtract(tidy(centre), thing.centre_mm));
  };
  const save = (ghost) => screen.session.edit(`Move ${thing.id}`, step("move", [thing.id], { to_mm: ghost.centre_mm }));
  return drag(screen, thing, ghostAt, save, watchers);
}

export function turning(screen, thing, from) {
  let degrees = 0;
  const ghostAt = (point) => {
    degrees = Math.round(bearing(thing.centre_mm, point) - bearing(thing.centre_mm, from));
    return displaced(thing, [0, 0], degrees);
  };
  return drag(screen, thing, ghostAt, () => screen.session.edit(`Turn ${thing.id}`, step("turn", [thing.id, degrees])));
}

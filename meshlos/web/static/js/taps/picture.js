// The photo being marked: placing and adjusting marks under a magnifier.

import { url } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { add, clamp, distance, least, listed, scaled, subtract } from "../core/geometry.js";
import { listenTo } from "../core/gestures.js";
import { Viewport } from "../core/viewport.js";

const LOUPE_PX = 132;
const MAGNIFIED = 4;
const GEARING = 0.35; // a sliding finger moves the mark this much less, for a steady aim
const CLOSE_UP_SHARE = 0.14; // of the photo
const GRAB_PX = 20;
// How far a mark is likely to be from what was meant, on the screen: one standard deviation.
const AIM_PX = { finger: 2.5, mouse: 1, magnified: 0.5 };
const BEST_AIM_PX = 1; // in the photo

export class Picture {
  constructor(marking, changed) {
    Object.assign(this, { marking, changed, aiming: null, closeUp: null });
    this.href = url(["uploads", marking.photo.batch, "preview"]);
    this.view = new Viewport({ upward: false });
    this.view.update({ size: marking.photo.size_px });
    this.element = Object.assign(document.createElement("div"), { className: "board photo" });
    this.close = listenTo(this.element, this.view, {
      press: (pixel, event) => this.press(pixel, event),
      redraw: changed,
    });
  }

  /** While a mark is wanted a finger places it; afterwards it adjusts one, or pans. */
  press(pixel, event) {
    const { marking, view } = this;
    const [width, height] = view.size;
    const inside = ([x, y]) => [clamp(x, 0, width), clamp(y, 0, height)];
    const mark = marking.next ?? least(marking.placed, ({ at }) => distance(view.toScreen(at), pixel), GRAB_PX);
    const start = mark?.at ?? view.fromScreen(pixel);
    if (!mark || distance(start, inside(start)) * view.scale > GRAB_PX) return null;
    const aim = (finger) => {
      this.aiming = { mark, finger, at: inside(add(start, scaled(subtract(finger, pixel), GEARING / view.scale))) };
      this.draw();
    };
    const stop = () => ((this.aiming = null), this.changed());
    aim(pixel);
    return {
      eager: true,
      move: aim,
      cancel: stop,
      end: (moved) => {
        const how = moved ? "magnified" : event.pointerType === "mouse" ? "mouse" : "finger";
        if (moved || !mark.at)
          Object.assign(mark, { at: this.aiming.at, error_px: Math.max(AIM_PX[how] / view.scale, BEST_AIM_PX) });
        stop();
      },
    };
  }

  draw() {
    const { marking, view, aiming } = this;
    if (marking.closeUp !== this.closeUp) {
      this.closeUp = marking.closeUp;
      if (this.closeUp) view.closeIn(this.closeUp, CLOSE_UP_SHARE * Math.max(...view.size));
      else view.fit();
    }
    const [width, height] = view.size;
    const image = h("image", { href: this.href, width, height });
    const marks = marking.marks
      .map((mark) => ({ ...mark, at: mark === aiming?.mark ? aiming.at : mark.at }))
      .filter((mark) => mark.at);
    render(
      this.element,
      h(
        "svg",
        { "aria-label": "The photo" },
        h("g.ground", { transform: view.transform }, image, outlines(marks)),
        h(
          "g",
          marks.map((mark, index) => cross(view, mark, marks[index - 1])),
        ),
      ),
      aiming && this.loupe(image),
    );
  }

  loupe(image) {
    const { at, finger } = this.aiming;
    const span = LOUPE_PX / Math.min(MAGNIFIED * this.view.scale, 8);
    const roomAbove = finger[1] > LOUPE_PX + 40;
    const aside = finger[0] > this.view.screen[0] / 2 ? -LOUPE_PX - 40 : 40;
    const left = clamp(finger[0] + (roomAbove ? -LOUPE_PX / 2 : aside), 4, this.view.screen[0] - LOUPE_PX - 4);
    const style = {
      left: `${left}px`,
      top: `${roomAbove ? finger[1] - LOUPE_PX - 36 : 4}px`,
      width: `${LOUPE_PX}px`,
      height: `${LOUPE_PX}px`,
    };
    return h(
      ".loupe",
      { style },
      h("svg", { viewBox: `${at[0] - span / 2} ${at[1] - span / 2} ${span} ${span}` }, image),
    );
  }
}

function outlines(marks) {
  const groups = new Map();
  for (const { owner, key, at } of marks) {
    const name = owner?.kind ? `${owner.id} ${key}` : (owner?.id ?? "frame");
    groups.set(name, [...(groups.get(name) ?? []), at]);
  }
  return [...groups].map(([name, tapped]) => {
    const isBox = name.endsWith("top_px") && tapped.length === 3;
    const points = isBox ? [...tapped, add(tapped[0], subtract(tapped[2], tapped[1]))] : tapped;
    const shape = (look) => h(points.length === 4 ? "polygon" : "polyline", { class: look, points: listed(points) });
    return [shape("under"), shape(name === "frame" && "frame")];
  });
}

const cross = (view, { owner, at }, previous) =>
  h(
    "g.mark",
    { class: !owner && "frame", transform: `translate(${view.toScreen(at)})` },
    h("circle.under", { r: 8 }),
    h("circle", { r: 8 }),
    h("circle.dot", { r: 1.5 }),
    owner && owner !== previous?.owner && h("text", { y: 20 }, owner.id),
  );

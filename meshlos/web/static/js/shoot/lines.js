// A shot on the board: the rule's line or shut corridor in blue, and the true ray in orange.

import { h } from "../core/dom.js";
import { listed } from "../core/geometry.js";

const stroke = (name, points) => [
  h("polyline.casing", { points: listed(points) }),
  h("polyline", { class: name, points: listed(points) }),
];

export function shotLines({ ruling, sight }, view) {
  const [start, end] = sight.ray_mm;
  return {
    ground: [
      ruling.corridor_mm && h("polygon.corridor", { points: listed(ruling.corridor_mm) }),
      ruling.witness_mm && stroke("witness", ruling.witness_mm),
      stroke("ray", [start, sight.stop_mm ?? end]),
      sight.stop_mm && h("polyline.ray.beyond", { points: listed([sight.stop_mm, end]) }),
    ],
    above:
      sight.stop_mm &&
      h(
        "g.stop",
        { transform: `translate(${view.toScreen(sight.stop_mm)})` },
        h("circle", { r: 7 }),
        h("path", { d: "M-3-3l6 6M3-3l-6 6" }),
      ),
  };
}

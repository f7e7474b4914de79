// A shot from the side: the table cut along the true ray, so that windows and gaps show.
import { axesOf, clamp, dot, plus } from "../static/renderer.js";
import { Sketch, VIEW_WIDTH, boundsOf, boxRing, pathOf } from "./marks.js";

const SIDE = {
  left: 30,
  right: 10,
  top: 26,
  bottom: 22,
  tallest: 130,
  mostStretch: 3,
  room_mm: 12,
  strip: 0.5,
  touching: 0.05,
};
const TICKS_MM = [5, 10, 20, 25, 50, 100, 200, 500, 1000, 5000, 100000];

/** Gives whether anything is cut. */
export function drawSide(svg, renderer, shot, game) {
  const { colours } = renderer.shapes;
  const [start, end] = shot.ray_mm;
  const { forward, right } = axesOf(Math.atan2(end[1] - start[1], end[0] - start[0]), 0);
  const origin = [start[0], start[1], 0];
  // In the cut's frame: along the ray, away from the reader, and up.
  const local = ([x, y, z = 0]) => [
    dot(plus([x, y, 0], origin, -1), forward),
    -dot(plus([x, y, 0], origin, -1), right),
    z,
  ];

  const ends = [shot.shooter, shot.target];
  const lane = boundsOf(ends.flatMap((id) => renderer.things.get(id).outline_mm.map(local)));
  const [first, last] = [lane[0] - SIDE.room_mm, lane[2] + SIDE.room_mm];
  const tagged = new Map(game.tags.map(([id, ...look]) => [id, look]));
  const shown = [...renderer.things.values()]
    .map((thing) => {
      const outline = thing.outline_mm.map(local);
      const track = reachWithin(outline, 0, 0);
      const crossed = Boolean(track && track[0] < last && track[1] > first);
      const beside = reachWithin(outline, lane[1], lane[3]) ?? reachWithin(outline, -Infinity, Infinity);
      const reach = crossed ? track : beside;
      return { ...thing, crossed, reach, foot: thing.place_mm[2], top: thing.place_mm[2] + thing.height_mm };
    })
    .filter((thing) => thing.crossed || tagged.has(thing.id));

  const low = Math.min(0, ...shown.map((thing) => thing.foot));
  const high = Math.max(start[2], ...shown.map((thing) => thing.top));
  const scale = Math.min((VIEW_WIDTH - SIDE.left - SIDE.right) / (last - first), SIDE.tallest / (high - low));
  const stretch = Math.round(clamp(SIDE.tallest / (high - low) / scale, 1, SIDE.mostStretch));
  const middle = (SIDE.left + VIEW_WIDTH - SIDE.right) / 2;
  const at = ([along, , up]) => [
    middle + (along - (first + last) / 2) * scale,
    SIDE.top + (high - up) * scale * stretch,
  ];
  const ground = at([0, 0, low])[1];
  const sketch = new Sketch(svg, Math.round(ground + SIDE.bottom), colours);
  sketch.area(boxRing([0, 0, VIEW_WIDTH, sketch.height]), colours.sky);
  const step = TICKS_MM.find((each) => each * scale * stretch >= 22) ?? TICKS_MM.at(-1);
  const ticks = Array.from({ length: Math.floor(high / step) }, (_, i) => [
    (i + 1) * step,
    at([0, 0, (i + 1) * step])[1],
  ]);
  for (const [, y] of ticks)
    sketch.line(
      [
        [0, y],
        [VIEW_WIDTH, y],
      ],
      colours.paper,
      0.8,
    );

  for (const thing of shown) {
    const [[left, top], [right, bottom]] = [at([thing.reach[0], 0, thing.top]), at([thing.reach[1], 0, thing.foot])];
    thing.box = [Math.max(left, 0) - 1.5, Math.min(top - 1.5, bottom - 3), Math.min(right, VIEW_WIDTH) + 1.5, bottom];
    thing.triangles = thing.solid ? trianglesOf(thing.mesh, local) : [];
    const isEnd = ends.includes(thing.id);
    const whole = isEnd || !thing.crossed;
    const beyond = thing.triangles.filter((corners) => whole || corners.some((corner) => corner[1] > 0));
    sketch.add("path", { d: shadowOf(beyond, at), fill: thing.colour, opacity: isEnd ? 1 : 0.4 });
    if (!thing.solid)
      sketch.area(boxRing(thing.box), thing.colour, { opacity: 0.45, stroke: colours.muted, "stroke-dasharray": 2 });
    if (game.ruled.includes(thing.id)) sketch.ruled(boxRing(thing.box));
    sketch.avoid(thing.box);
  }
  const cuts = shown.filter((thing) => !ends.includes(thing.id)).map((thing) => drawSection(sketch, thing, at));
  drawAxes(sketch, ground, ticks, stretch);
  sketch.ray(shot, (point) => at(local(point)));
  for (const thing of shown.sort((a, b) => tagged.has(b.id) - tagged.has(a.id) || b.model - a.model)) {
    const [text, fill] = tagged.get(thing.id) ?? [thing.id, colours.paper];
    const aside = thing.crossed || ends.includes(thing.id) ? "" : " (to one side)";
    sketch.tag([(thing.box[0] + thing.box[2]) / 2, thing.box[1]], 1, text + aside, fill, !tagged.has(thing.id));
  }
  return cuts.includes(true);
}

/** The least and most distance along the cut of the part of an outline between two depths, or null. */
function reachWithin(outline, near, far) {
  const along = outline.flatMap((a, i) => {
    const b = outline[(i + 1) % outline.length];
    const crossings = [near, far].filter((depth) => a[1] > depth !== b[1] > depth);
    const inside = a[1] >= near && a[1] <= far ? [a[0]] : [];
    return [...inside, ...crossings.map((depth) => a[0] + ((b[0] - a[0]) * (depth - a[1])) / (b[1] - a[1]))];
  });
  return along.length ? [Math.min(...along), Math.max(...along)] : null;
}

function trianglesOf({ positions, faces }, local) {
  const points = Array.from({ length: positions.length / 3 }, (_, i) => local(positions.subarray(3 * i, 3 * i + 3)));
  return Array.from({ length: faces.length / 3 }, (_, i) => [0, 1, 2].map((corner) => points[faces[3 * i + corner]]));
}

/** Triangles that are all wound one way fill as one shape, with no seams. Those that face away cover the same ground. */
function shadowOf(triangles, at) {
  const drawn = triangles.map((corners) => corners.map(at));
  const turning = ([a, b, c]) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  return drawn
    .filter((corners) => turning(corners) > 0)
    .map((corners) => `${pathOf(corners)}Z`)
    .join("");
}

/** Solid is wherever the nearest surface overhead faces up: a scan has no surface where a thing stands. */
function drawSection(sketch, thing, at) {
  const foot = at([0, 0, thing.foot])[1];
  const edges = [];
  for (const corners of thing.triangles) {
    const edge = [];
    corners.forEach((a, i) => {
      const b = corners[(i + 1) % 3];
      if (a[1] > 0 !== b[1] > 0) edge[a[1] > 0 ? 0 : 1] = at(plus(a, plus(b, a, -1), a[1] / (a[1] - b[1])));
    });
    if (edge.length) edges.push(edge);
  }
  if (!edges.length) return false;
  const strips = [];
  for (let x = 0; x < VIEW_WIDTH; x += SIDE.strip) {
    const surfaces = edges
      .filter(([a, b]) => a[0] <= x !== b[0] <= x)
      .map(([a, b]) => ({ y: a[1] + ((b[1] - a[1]) * (x - a[0])) / (b[0] - a[0]), up: b[0] > a[0] }))
      .sort((a, b) => a.y - b.y + SIDE.touching * (a.up - b.up));
    surfaces.forEach(({ y, up }, i) => {
      if (up) strips.push([x - SIDE.strip / 2, y, x + SIDE.strip / 2, surfaces[i + 1]?.y ?? Math.max(foot, y)]);
    });
  }
  const filled = strips.map((strip) => `${pathOf(boxRing(strip))}Z`).join("");
  sketch.add("path", { d: filled, fill: sketch.colours.shade, class: "section" });
  sketch.add("path", { d: edges.map(pathOf).join(""), stroke: sketch.colours.ink, "stroke-width": 0.8 });
  return true;
}

function drawAxes(sketch, ground, ticks, stretch) {
  const { sky, mat, muted } = sketch.colours;
  for (const [box, fill] of [
    [[0, 0, SIDE.left - 6, ground], sky],
    [[0, ground, VIEW_WIDTH, sketch.height], mat],
  ]) {
    sketch.area(boxRing(box), fill);
    sketch.avoid(box);
  }
  sketch.line(
    [
      [0, ground],
      [VIEW_WIDTH, ground],
    ],
    muted,
    1,
  );
  for (const [up, y] of ticks) sketch.text([SIDE.left - 9, y], up, muted, { "text-anchor": "end" });
  const stretched = stretch > 1 ? `, drawn ${stretch} times as large as lengths` : "";
  sketch.text([6, ground + SIDE.bottom / 2], `Heights in mm${stretched}`, muted);
}

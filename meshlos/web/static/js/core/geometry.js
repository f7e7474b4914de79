// The little plane geometry that drawing and touching need. Points are [x, y].

export const add = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const scaled = (a, factor) => [a[0] * factor, a[1] * factor];
export const middle = (a, b) => scaled(add(a, b), 0.5);
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const bearing = (from, to) => (Math.atan2(to[1] - from[1], to[0] - from[0]) * 180) / Math.PI;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const tidy = (point) => point.map((value) => Math.round(value * 10) / 10);
export const listed = (points) => points.map(([x, y]) => `${x},${y}`).join(" ");
export const edges = (points) => points.map((point, index) => [point, points[(index + 1) % points.length]]);

export function turned([x, y], degrees) {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  return [x * cos - y * sin, x * sin + y * cos];
}

export const area = (points) => Math.abs(edges(points).reduce((sum, [a, b]) => sum + a[0] * b[1] - b[0] * a[1], 0)) / 2;

/** Zero inside the outline. */
export function distanceToOutline(point, points) {
  let inside = false;
  let nearest = Infinity;
  for (const [a, b] of edges(points)) {
    const [along, to] = [subtract(b, a), subtract(point, a)];
    if (a[1] > point[1] !== b[1] > point[1] && to[0] < (along[0] * to[1]) / along[1]) inside = !inside;
    const share = clamp((to[0] * along[0] + to[1] * along[1]) / (along[0] ** 2 + along[1] ** 2 || 1), 0, 1);
    nearest = Math.min(nearest, distance(to, scaled(along, share)));
  }
  return inside ? 0 : nearest;
}

/** The item with the least score, if that is within the limit. */
export function least(items, score, limit) {
  const scores = items.map(score);
  const best = Math.min(...scores);
  return best <= limit ? items[scores.indexOf(best)] : null;
}

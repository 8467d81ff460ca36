// A point is [x, y], and a shape is {class, shape, points}, as in annotation/lesions/shapes.py.

export const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);

/** The top left and bottom right corners of the box around these points. */
export const extremes = (points) =>
  [Math.min, Math.max].map((extreme) => [0, 1].map((axis) => extreme(...points.map((point) => point[axis]))));

/** The width and height of that box. */
export function extent(points) {
  const [[left, top], [right, bottom]] = extremes(points);
  return [right - left, bottom - top];
}

export function cornersOf({ shape, points }) {
  if (shape !== "box") return points;
  const [[left, top], [right, bottom]] = points;
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

const sidesOf = (corners) => corners.map((corner, index) => [corner, corners[(index + 1) % corners.length]]);

function distanceToSide(point, [start, end]) {
  const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
  const along = ((point[0] - start[0]) * dx + (point[1] - start[1]) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(1, Math.max(0, along));
  return distance(point, [start[0] + share * dx, start[1] + share * dy]);
}

/** The item with the least measure, with its index and that measure as its `gap`. */
export function nearest(items, measure) {
  const closer = (best, item, index) => {
    const gap = measure(item);
    return gap < best.gap ? { item, index, gap } : best;
  };
  return items.reduce(closer, { gap: Infinity });
}

/** The side that begins at the corner of that index. A point is its own only side. */
export const nearestSide = (shape, point) => nearest(sidesOf(cornersOf(shape)), (side) => distanceToSide(point, side));

export function contains(shape, [x, y]) {
  const isCrossed = ([[ax, ay], [bx, by]]) => ay > y !== by > y && x < ax + ((y - ay) / (by - ay)) * (bx - ax);
  return sidesOf(cornersOf(shape)).filter(isCrossed).length % 2 === 1;
}

/** A stroke with only the points that it needs to stay this near its course (Douglas and Peucker, 1973). */
export function simplified(points, tolerance) {
  const ends = [points[0], points.at(-1)];
  const { index, gap } = nearest(points, (point) => -distanceToSide(point, ends));
  if (-gap <= tolerance) return ends;
  return [...simplified(points.slice(0, index + 1), tolerance).slice(0, -1), ...simplified(points.slice(index), tolerance)];
}

/** Equal for shapes that are alike, in whatever order the server wrote their keys. */
export const signature = (shape) => `${shape.class} ${shape.points}`;

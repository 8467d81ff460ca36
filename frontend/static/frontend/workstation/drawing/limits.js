// The server's limits, from annotation/protocols/question_types/shapes.py and annotation/api/grading.py.
// They are checked at each shape, so that nobody learns of one only on submitting.

const MOST = { shapes: 1000, marks: 200, inAnOutline: 2000, points: 30_000 };

/** Why so many shapes or marks cannot be stored, or nothing if they can. */
export function excess(shapes, what) {
  const counts = shapes.map(({ points }) => points.length);
  const said = (limit) => limit.toLocaleString("en-GB");
  if (shapes.length > MOST[what]) return `A photograph can have at most ${said(MOST[what])} ${what}.`;
  if (Math.max(...counts) > MOST.inAnOutline) return `An outline can have at most ${said(MOST.inAnOutline)} points.`;
  if (counts.reduce((sum, count) => sum + count, 0) > MOST.points) {
    return `The shapes can have at most ${said(MOST.points)} points in all.`;
  }
  return "";
}

// Whether an answer meets what a condition lists: an option's value, or a limit such as "at least 0.7".

const RELATIONS = {
  "at least": (number, limit) => number >= limit,
  "at most": (number, limit) => number <= limit,
  above: (number, limit) => number > limit,
  below: (number, limit) => number < limit,
};

export function meets(answer, listed) {
  if (typeof answer !== "number") return [answer].flat().includes(listed);
  const [, relation, limit] = listed.match(/^(.+) (\S+)$/) ?? [];
  return Boolean(RELATIONS[relation]?.(answer, Number(limit)));
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let at = 0; at < from.length; at++) {
    let left = at + 1;
    row = row.map((above, column, previous) => {
      const diagonal = previous[column - 1];
      if (diagonal !== undefined) left = Math.min(left + 1, above + 1, diagonal + Number(from[at] !== to[column - 1]));
      return left;
    });
  }
  return row.at(-1) ?? 0;
}

/** The name that `typed` was probably meant to be, if any is close. */
export function nearest(typed: string, names: string[]): string | undefined {
  return names
    .map((name) => ({ name, distance: editDistance(typed.toLowerCase(), name) }))
    .filter(({ name, distance }) => distance <= Math.max(2, name.length / 3) || name.startsWith(typed))
    .sort((a, b) => a.distance - b.distance)[0]?.name;
}

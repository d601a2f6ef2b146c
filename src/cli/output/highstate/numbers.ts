/** As Python rounds: a value that lies exactly between two goes to the even one. */
export function fixed(value: number, digits: number): string {
  const [, kept] = new RegExp(`^(.*\\.\\d{${digits - 1}}[02468])50*$`).exec(value.toFixed(digits + 30)) ?? [];
  return kept ?? value.toFixed(digits);
}

export const rounded = (value: number, digits: number): number => Number(fixed(value, digits));

import { textKind } from "./values.ts";

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** `MB` is decimal. `MiB` is binary, and so is a bare `M`, as in systemd. */
export function parseSize(text: string): number | undefined {
  const [, amount, prefix, suffix] =
    /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(ib|i|b)?|b)?$/.exec(text.trim().toLowerCase()) ?? [];
  const power = prefix ? "kmgt".indexOf(prefix) + 1 : 0;
  const bytes = Math.round(Number(amount) * (suffix === "b" ? 1000 : 1024) ** power);
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

export function parseShare(text: string, whole: number): number | undefined {
  const percent = Number(/^(\d+(?:\.\d+)?)\s*%$/.exec(text.trim())?.[1]);
  return percent <= 100 ? Math.floor((whole * percent) / 100) : undefined;
}

/** A size of at least `least`. Given a `whole`, a percentage of it will do too. */
export function size(least: string, whole?: number) {
  const forms = whole === undefined ? "a size such as 512MiB" : "a size such as 512MiB or a share such as 25%";
  return textKind(`${forms}, of at least ${least}`, (text) => {
    const bytes = parseSize(text) ?? (whole === undefined ? undefined : parseShare(text, whole));
    return bytes !== undefined && bytes >= (parseSize(least) ?? 0) ? bytes : undefined;
  });
}

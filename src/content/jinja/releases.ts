/** Where the releases of Salt, or of the Python under it, differ. Only a host with no Salt may simply follow the newest. */
import { unsupported } from "./failures.ts";

/** The release on this host, such as 3007. */
export type SiteSalt = number | "unknown" | "none";

const NEWEST = 3008;
/** Outside these ranges, Unicode may have added characters or cases since Python 3.10. */
export const UNSETTLED_CHARACTER =
  /[^\0-\u019a\u019c-\u024f\u02b0-\u061c\u061e-\u086f\u0900-\u0bff\u0e00-\u0e7f\u1e00-\u20bf\u2100-\u2426\u2440-\u2b73\u3000-\u31e3\u3200-\u9ffc\uac00-\ud7a3\uff00-\uffff]/;

let site: SiteSalt = "none";

export function withSalt<Result>(given: SiteSalt, work: () => Result): Result {
  const outer = site;
  site = given;
  try {
    return work();
  } finally {
    site = outer;
  }
}

/** Call it before doing what Salt has done only from the release `first` on. */
export function sinceRelease(first: number, feature: string): void {
  if (site === "none" || (site !== "unknown" && site >= first && site <= NEWEST)) return;
  unsupported(`${feature}, beside this release of Salt,`);
}

/** Any release of Salt may run on any of several Pythons. */
export function variesWithPython(feature: string): void {
  if (site !== "none") unsupported(`${feature}, which depends on Python's release,`);
}

/** For text whose characters are to be classed: as letters, as printable, or by case. */
export function classed(text: string): string {
  if (site !== "none" && UNSETTLED_CHARACTER.test(text)) variesWithPython("the kind of an unusual character");
  return text;
}

import { messageOf } from "../observe/message.ts";
import { findSaltPython } from "./salt-python.ts";

const NONE = "there is none: put salt-call on PATH, or set brine.salt_python";

/** The start of a command line for the site's Python, or why there is none. */
export function siteSalt(salt_python: string | undefined): { python: string[] } | { problem: string } {
  try {
    const python = findSaltPython(salt_python);
    return python ? { python } : { problem: NONE };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

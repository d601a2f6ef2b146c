/** All that the rendering thread can be asked to do. */
import { pillarTask } from "../pillar/task.ts";
import { reactionTask } from "../reactions/task.ts";

/**
 * Each takes its setup and the `Templates`, once in each thread, and returns the function that does one task.
 * Setups, arguments and results cross by structured clone: they are plain data, and a Buffer arrives as a Uint8Array.
 */
export const TASKS = { pillar: pillarTask, reaction: reactionTask };

export type Tasks = typeof TASKS;

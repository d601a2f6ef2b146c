import type { ArgsDef } from "citty";
import { authFlags } from "../auth.ts";
import { configFlags, type Flags } from "../command.ts";
import { outputFlags } from "../output/printer.ts";

// biome-ignore format: a table
export const targetFlags = {
  pcre: { type: "boolean", alias: "E", description: "The target is a regular expression for ids" },
  list: { type: "boolean", alias: "L", description: "The target is a list of ids, with commas between" },
  grain: { type: "boolean", alias: "G", description: "The target is a grain and a glob, such as os:Deb*" },
  "grain-pcre": { type: "boolean", alias: "P", description: "The target is a grain and a regular expression" },
  pillar: { type: "boolean", alias: "I", description: "The target is a pillar key and a glob" },
  "pillar-pcre": { type: "boolean", alias: "J", description: "The target is a pillar key and a regular expression" },
  ipcidr: { type: "boolean", alias: "S", description: "The target is an IP address or a subnet" },
  compound: { type: "boolean", alias: "C", description: "The target is an expression, such as 'web* and G@os:Debian'" },
  nodegroup: { type: "boolean", alias: "N", description: "The target is the name of a nodegroup" },
  range: { type: "boolean", alias: "R", description: "The target is a range expression" },
  behind: { type: "boolean", description: "The target is a glob of relays or a path such as eu/paris, and means every minion behind them" },
} as const satisfies ArgsDef;

// biome-ignore format: a table
export const execFlags = {
  target: { type: "positional", description: "A glob of minion ids, unless a flag says otherwise" },
  function: { type: "positional", description: "What to run, followed by its arguments. Commas separate several" },
  ...targetFlags,
  delimiter: { type: "string", valueHint: "text", description: "What separates the levels of a grain or pillar key, in place of a colon" },
  "preview-target": { type: "boolean", description: "List the minions that match, and run nothing" },
  subset: { type: "string", valueHint: "count", description: "Run on this many of the minions that are up, chosen at random" },

  "args-separator": { type: "string", valueHint: "text", default: ",", description: "What separates the arguments of several functions" },
  "args-stdin": { type: "boolean", description: "Read more words from standard input, one a line" },
  "no-parse": { type: "string", valueHint: "names", description: "Keywords whose values stay text, with commas between" },
  doc: { type: "boolean", alias: ["d", "documentation"], description: "Print the documentation of a module or function" },

  timeout: { type: "string", alias: "t", valueHint: "seconds", description: "How long to wait before asking late minions if they are still busy" },
  ttl: { type: "string", valueHint: "seconds", description: "Keep the job this long for relays and Brine minions that are away" },
  async: { type: "boolean", description: "Print the job's id, and do not wait" },

  batch: { type: "string", alias: ["b", "batch-size"], valueHint: "size", description: "Run on this many minions at a time, or this share, such as 10%" },
  "batch-wait": { type: "string", valueHint: "seconds", description: "How long a batch's slot rests after each minion" },
  "batch-safe-limit": { type: "string", valueHint: "count", description: "Run as a batch if at least this many minions match" },
  "batch-safe-size": { type: "string", valueHint: "size", description: "The size of that batch; 8 by default" },
  failhard: { type: "boolean", description: "Halt a batch at its first failure" },

  static: { type: "boolean", alias: "s", description: "Print all the returns together, at the end" },
  summary: { type: "boolean", description: "End with counts of the minions that returned, failed and did not return" },
  progress: { type: "boolean", alias: "p", description: "Show only the progress bar and the summary" },
  verbose: { type: "boolean", alias: "v", description: "Print the job's id, and name minions in the summary" },
  "show-jid": { type: "boolean", description: "Print the job's id" },
  "show-timeout": { type: "boolean", description: "Print the minions that did not return, as by default" },
  "hide-timeout": { type: "boolean", description: "Leave out the minions that did not return" },
  ...outputFlags,

  metadata: { type: "string", valueHint: "map", description: "Data that comes back in each return" },
  return: { type: "string", valueHint: "returners", description: "Have minions also hand their returns to these returners" },
  "return-config": { type: "string", alias: "return_config", valueHint: "name", description: "Which of the returners' configurations to use" },
  "return-kwargs": { type: "string", alias: "return_kwargs", valueHint: "map", description: "Options for the returners" },
  "module-executors": { type: "string", valueHint: "list", description: "The executors that minions run the function through" },
  "executor-opts": { type: "string", valueHint: "map", description: "Options for the executors" },
  "start-event": { type: "boolean", description: "Have each minion fire an event as it takes the job" },

  ...authFlags,
  "log-level": { type: "string", alias: "l", valueHint: "level", description: "Accepted for Salt's sake; this command keeps no log" },
  ...configFlags,
} as const satisfies ArgsDef;

export type ExecFlags = Flags<typeof execFlags>;

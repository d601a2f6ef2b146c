/** A result shaped like a highstate's. As in a real fleet, minions share their states and differ in the timings. */
import { mapHead, pack } from "../../src/wire/msgpack.ts";

export const STATE_FUNCTIONS = new Set(["state.apply", "state.highstate", "state.sls"]);
/** About 200 states. */
export const STATE_RESULT_BYTES = 46_000;

const APPS = "nginx sshd cron redis ntp sudo vim exim bind pam git ufw java php node mysql lvm nfs apt curl".split(" ");
const PARTS = "main log tls env user site pool auth cache job api db tmp key mod lib run opt net".split(" ");
const START_TIME = "00:00:00.000000";
/** Not whole, so that it packs as a float. */
const DURATION = 0.5;

type Describe = (app: string, part: string) => [module: string, fun: string, name: string, comment: string];

const KINDS: Describe[] = [
  (app, part) => ["file", "managed", `/etc/${app}/${part}`, `File /etc/${app}/${part} is up to date`],
  (app, part) => ["pkg", "installed", `${app}-${part}`, "The package is installed already"],
  (app) => ["service", "running", app, `The service ${app} is running`],
  (app, part) => ["file", "directory", `/srv/${app}/${part}`, `Directory /srv/${app}/${part} is in place`],
  (app) => ["user", "present", app, `User ${app} needs no change`],
  (app, part) => ["cmd", "run", `${app}ctl ${part}`, "Skipped: its condition holds"],
];

function stateAt(index: number): [key: string, result: object] {
  const hash = Bun.hash.crc32(`state ${index}`);
  const app = APPS[Math.floor(index / 10) % APPS.length] ?? "";
  const part = PARTS[hash % PARTS.length] ?? "";
  const [module, fun, name, comment] = KINDS[(hash >>> 8) % KINDS.length]?.(app, part) ?? [];
  const __id__ = `${app}-${module}-${part}-${index}`;
  const changed = index % 25 === 7;
  const changes = changed ? { diff: `@@ -1 +1 @@\n-${part} = ${hash % 977}\n+${part} = ${hash.toString(36)}\n` } : {};
  const outcome = { name, changes, result: true, comment: changed ? `${name} was updated` : comment };
  const place = { __sls__: `services.${app}.${part}`, __run_num__: index, __id__ };
  return [
    `${module}_|-${__id__}_|-${name}_|-${fun}`,
    { ...outcome, ...place, start_time: START_TIME, duration: DURATION },
  ];
}

interface Template {
  packed: Buffer;
  /** Where each state's start time and duration are. */
  timings: [start: number, duration: number][];
}

function templateOf(bytes: number): Template {
  const states: Buffer[] = [];
  for (let length = 0; length < bytes; ) {
    const state = Buffer.concat(stateAt(states.length).map(pack));
    states.push(state);
    length += state.length;
  }
  const head = mapHead(states.length);
  let offset = head.length;
  const timings = states.map((state): [number, number] => {
    const start = offset + state.lastIndexOf(START_TIME);
    offset += state.length;
    return [start, offset - Float64Array.BYTES_PER_ELEMENT];
  });
  return { packed: Buffer.concat([head, ...states]), timings };
}

/** The places of the digits in a start time, last first, each with its base. */
const DIGITS = [14, 13, 12, 11, 10, 9, 7, 6, 4, 3].map((place) => ({
  place,
  base: place === 6 || place === 3 ? 6 : 10,
}));
const ZERO = 0x30;

const templates = new Map<number, Template>();

/** Packed, and at least this long. */
export function highstate(bytes: number): Buffer {
  const template = templates.getOrInsertComputed(bytes, templateOf);
  const packed = Buffer.from(template.packed);
  let micros = Math.floor(Math.random() * 2e9);
  for (const [start, duration] of template.timings) {
    let rest = micros;
    for (const { place, base } of DIGITS) {
      packed[start + place] = ZERO + (rest % base);
      rest = Math.floor(rest / base);
    }
    const took = 300 + Math.floor(Math.random() ** 3 * 90_000);
    packed.writeDoubleBE(took / 1000, duration);
    micros += took;
  }
  return packed;
}

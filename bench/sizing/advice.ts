/** What the operator is told while the swarm comes in, and after it has gone. */
import type { Options } from "./options.ts";

interface Standing {
  ready: number;
  pending: number;
  failed: number;
  signInFailure: string | undefined;
}

const globOf = ({ prefix }: Options): string => `'${prefix}-[0-9]*'`;

export function describeStanding({ ready, pending, failed, signInFailure }: Standing, options: Options): string {
  const glob = globOf(options);
  if (ready === options.minions) {
    return `all ${ready} minions are in; on the master, try: salt ${glob} test.ping, or state.apply`;
  }
  const parts = [`${ready} of ${options.minions} minions are in`];
  if (pending > 0) parts.push(`${pending} keys wait to be accepted, with salt-key -a ${glob} or brine key -a ${glob}`);
  if (failed > 0) parts.push(`${failed} could not sign in`);
  if (signInFailure) parts.push(`last failure: ${signInFailure}`);
  return parts.join("; ");
}

export function describeCleanUp(options: Options): string {
  const glob = globOf(options);
  return [
    `The keys stay in ${options.keys}, so a next run needs no accepting. Whoever reads them can act as these minions.`,
    `When you are done, delete that folder, and on the master run: salt-key -d ${glob}, or brine key -d ${glob}`,
  ].join("\n");
}

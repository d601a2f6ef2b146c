/**
 * Asks each relay next below that may have a match in its branch, and that relay asks those below it. So every master
 * applies its own rules, and holds its own relays to their scopes.
 */
import type { Mine } from "../../content/mine/mine.ts";
import type { Query } from "../../content/mine/query.ts";
import { type Answer, answerOf, inSaltsOrder, rowsOf } from "../../content/mine/rows.ts";
import { listIn, mastersTarget } from "../../content/mine/targets.ts";
import type { Asker } from "../../fleet/tree/questions.ts";
import type { LowerRelay } from "../../fleet/tree/subtree.ts";
import type { Context } from "../../flow/context.ts";
import { candidatesOf } from "../../jobs/branches.ts";
import { digestOf } from "../../jobs/job.ts";
import { Fields } from "../../wire/fields.ts";
import { serve } from "../../wire/procedure.ts";
import type { Core } from "../core.ts";
import { askEach, mayTell, ownPath } from "../runners/master/below.ts";
import { LastAnswers } from "./last-answers.ts";
import { type Asked, BRANCH_GET, type Gathered, received, toSend } from "./messages.ts";

type Part = [path: string[], Answer];

export class BranchMines {
  private readonly parts: LastAnswers;
  /** `source` stands for all that it was merged from. */
  private readonly merged: LastAnswers<Answer & { source: string }>;
  /** Counts the changes in who may speak for whom. */
  private trust = 0;

  constructor(
    private readonly context: Context,
    private readonly core: Core,
    private readonly mine: Mine,
  ) {
    this.parts = new LastAnswers(context.budget.messageBytesMax / 8);
    this.merged = new LastAnswers(context.budget.messageBytesMax / 8);
    for (const each of [core.keys, core.relays]) each.watch(() => this.trust++);
    core.questions.answer(
      serve(BRANCH_GET, async (asked, asker: Asker) => {
        const gathered = await this.gather(asked, asker);
        return { ...gathered, answer: toSend(gathered.answer, asked) };
      }),
    );
  }

  async gather(asked: Asked, asker?: Asker): Promise<Gathered> {
    const { query } = asked;
    const relays = await this.concerned(query);
    const known = new Map(relays.map((relay) => [relay, this.parts.get(query, relay)]));
    const paths = relays.map((relay) => [relay]);
    const [own, { answers, unasked }] = await Promise.all([
      this.mine.tell(query, asked),
      askEach(this.core, paths, BRANCH_GET, ([relay = ""]) => ({ ...asked, known: known.get(relay)?.digest }), asker),
    ]);
    const lower = answers.map(([[relay = ""], told]): Part => {
      return [[relay], this.parts.set(query, relay, received(told.answer, known.get(relay)))];
    });
    return {
      // Of two owners the last counts, and so a relay cannot speak for a minion of this master's.
      answer: this.merge(query, [...lower, [[], own.answer]]),
      unjudged: [own, ...answers.map(([, told]) => told)].flatMap(({ unjudged }) => unjudged),
      missing: [
        ...unasked.map(({ relay, cause }) => ({ master: relay, cause })),
        ...answers.flatMap(([, { missing }]) => missing),
      ],
    };
  }

  private async concerned({ address, exactPillar }: Query): Promise<string[]> {
    const { core } = this;
    const target = mastersTarget(new Fields(address, "a target"), exactPillar);
    const mayMatch = async (branch: LowerRelay[]): Promise<boolean> => {
      for (const relay of branch) {
        if (!relay.complete || (await core.matcher.canMatch(target, candidatesOf(relay, ownPath(core))))) return true;
      }
      return false;
    };
    const relays: string[] = [];
    for (const [relay, branch] of core.subtree.branches()) if (await mayMatch(branch)) relays.push(relay);
    return relays;
  }

  private merge(query: Query, parts: Part[]): Answer {
    const source = digestOf(JSON.stringify([this.trust, parts.map(([path, { digest }]) => [path, digest])]));
    const last = this.merged.get(query, "");
    if (last?.source === source) return last;
    if (parts.reduce((sum, [, { packed }]) => sum + packed.length, 0) > this.context.budget.messageBytesMax) {
      throw new Error("the answer of the tree's mine is larger than brine.memory allows");
    }
    const believed = parts.flatMap(([path, { packed }]) =>
      rowsOf(packed, query).filter(([, minion]) => mayTell(this.core, path, minion)),
    );
    const rows = [...new Map(believed.map((row) => [`${row[1]}/${row[0]}`, row])).values()];
    const address = new Fields(query.address, "a target");
    const ordered = inSaltsOrder(rows, ([, minion]) => minion, listIn(address, mastersTarget(address, false)));
    return this.merged.set(query, "", { ...answerOf(ordered, query.nested), source });
  }
}

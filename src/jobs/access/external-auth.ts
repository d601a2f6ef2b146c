/** Signs in callers who bring a password or a token. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { sleep } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import type { Store } from "../../store/store.ts";
import type { Credentials, Password } from "./credentials.ts";
import { rulesForSignedIn } from "./grants.ts";
import { passwordFits, secretOf } from "./passwords.ts";
import type { Principal } from "./principal.ts";
import { Busy, quoted, Refused, Unauthenticated } from "./refused.ts";
import { type Token, Tokens } from "./tokens.ts";

/** A wrong password holds one of a few places for this long, which limits guesses however many connections make them. */
const FAILURE_MS = 1000;
const CHECKS_MAX = 16;

export class ExternalAuth {
  private readonly tokens: Tokens;
  private checks = 0;

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "access" | "token_expire">,
    store: Store,
  ) {
    this.tokens = new Tokens(context, store, settings.token_expire);
    if (settings.access.modules.size > 0) this.tokens.keepSwept();
  }

  async signIn(credentials: Credentials): Promise<Principal> {
    if (!("token" in credentials)) {
      await this.check(credentials);
      return this.principal(credentials.eauth, credentials.username);
    }
    const token = await this.findToken(credentials.token);
    if (token) return this.principal(token.eauth, token.name);
    throw new Unauthenticated("the token is unknown or has expired; get a new one with --auth and -T");
  }

  async makeToken(credentials: Password): Promise<Token> {
    const secret = await this.check(credentials);
    const { eauth, username } = credentials;
    this.principal(eauth, username);
    return this.tokens.make(eauth, username, secret);
  }

  findToken(token: string): Promise<Token | undefined> {
    return this.tokens.find(token, async (eauth, name) => {
      const source = this.settings.access.modules.get(eauth)?.source;
      return source && secretOf(this.context.io.files, source, name).catch((error) => this.warn(eauth, name, error));
    });
  }

  private principal(eauth: string, name: string): Principal {
    const { modules, permissive } = this.settings.access;
    const rules = rulesForSignedIn(modules.get(eauth)?.grants ?? [], name, permissive);
    if (rules.length === 0) throw new Refused(`external_auth has no rules for ${quoted(name)} under ${eauth}`);
    return { name, eauth, rules };
  }

  /** Gives the secret that the password fits. Every failure takes as long, so none tells whether the user exists. */
  private async check({ eauth, username, password }: Password): Promise<string> {
    const { io, life } = this.context;
    const source = this.settings.access.modules.get(eauth)?.source;
    if (!source) throw new Unauthenticated(`external_auth has no module ${quoted(eauth)}`);
    if (this.checks >= CHECKS_MAX) throw new Busy("too many sign-ins are under way");

    const fitting = async (): Promise<string | undefined> => {
      const secret = username && password && (await secretOf(io.files, source, username));
      return secret && (await passwordFits(source, secret, username, password)) ? secret : undefined;
    };
    this.checks++;
    const failAt = io.clock.steady() + FAILURE_MS;
    const secret = await fitting().catch((error) => this.warn(eauth, username, error));
    if (!secret) await sleep(io.clock, Math.max(0, failAt - io.clock.steady()), life.stopped);
    this.checks--;
    if (!secret) throw new Unauthenticated("the user name or the password is wrong");
    return secret;
  }

  private warn(eauth: string, user: string, error: unknown): undefined {
    this.context.warnings.add("could not check a user's password", { eauth, user, cause: messageOf(error) });
  }
}

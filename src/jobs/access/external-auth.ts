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
import type { SaltAuth, User } from "./salt-auth.ts";
import { type Token, Tokens } from "./tokens.ts";

/** A wrong password holds one of a few places for this long, which limits guesses however many connections make them. */
const FAILURE_MS = 1000;
const CHECKS_MAX = 16;
/** Salt's modules show no secret, so their tokens cannot end with a change of password. */
const UNSEEN_SECRET = "";

/** `secret` is what the password fits. */
interface Account {
  secret: string;
  groups?: string[];
}

export class ExternalAuth {
  private readonly tokens: Tokens;
  private checks = 0;

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "access" | "token_expire">,
    store: Store,
    private readonly salt: SaltAuth,
  ) {
    const { modules, aclModule } = settings.access;
    for (const [name, { source }] of modules) if (source === "salt") salt.need(`external_auth.${name}`);
    if (aclModule && modules.size > 0) salt.need("eauth_acl_module");
    this.tokens = new Tokens(context, store, settings.token_expire);
    if (modules.size > 0) this.tokens.keepSwept();
  }

  async signIn(credentials: Credentials): Promise<Principal> {
    if (!("token" in credentials)) {
      const { groups } = await this.check(credentials);
      return this.principal(credentials, groups, await this.acl(credentials));
    }
    const token = await this.findToken(credentials.token);
    if (!token) throw new Unauthenticated("the token is unknown or has expired; get a new one with --auth and -T");
    const user = { eauth: token.eauth, username: token.name };
    const isKept = this.settings.access.aclInToken && token.auth_list !== undefined;
    return this.principal(user, token.groups, isKept ? (token.auth_list ?? undefined) : await this.acl(user));
  }

  async makeToken(credentials: Password): Promise<Token> {
    const { secret, groups } = await this.check(credentials);
    const acl = await this.acl(credentials);
    await this.principal(credentials, groups, acl);
    const kept = this.settings.access.aclInToken && { auth_list: acl ?? null };
    const holder = { eauth: credentials.eauth, name: credentials.username, ...(groups && { groups }), ...kept };
    return this.tokens.make(holder, secret);
  }

  findToken(token: string): Promise<Token | undefined> {
    return this.tokens.find(token, async (eauth, name) => {
      const source = this.settings.access.modules.get(eauth)?.source;
      if (source === "salt") return UNSEEN_SECRET;
      return source && secretOf(this.context.io.files, source, name).catch((error) => this.warn(eauth, name, error));
    });
  }

  private async acl(user: User): Promise<unknown[] | undefined> {
    const { modules, aclModule } = this.settings.access;
    const mayHaveOne = aclModule !== undefined || modules.get(user.eauth)?.source === "salt";
    return mayHaveOne ? this.salt.acl(user).catch(this.refuse(user)) : undefined;
  }

  private async principal(user: User, groups: string[] = [], acl: unknown[] | undefined): Promise<Principal> {
    const { eauth, username: name } = user;
    const { modules, permissive } = this.settings.access;
    const { source, grants = [] } = modules.get(eauth) ?? {};
    let rules = acl ?? rulesForSignedIn(grants, name, groups, permissive);
    if (!acl && source === "salt") rules = await this.salt.process(eauth, rules).catch(this.refuse(user));
    if (rules.length === 0) throw new Refused(`external_auth has no rules for ${quoted(name)} under ${eauth}`);
    return { name, eauth, rules };
  }

  /** Every failure takes as long, so none tells whether the user exists. */
  private async check(credentials: Password): Promise<Account> {
    const { io, life } = this.context;
    const { eauth, username, password } = credentials;
    const source = this.settings.access.modules.get(eauth)?.source;
    if (!source) throw new Unauthenticated(`external_auth has no module ${quoted(eauth)}`);
    if (this.checks >= CHECKS_MAX) throw new Busy("too many sign-ins are under way");

    const fitting = async (): Promise<Account | undefined> => {
      // LDAP would take an empty password for an anonymous bind, which succeeds.
      if (!username || !password) return undefined;
      if (source === "salt") {
        const groups = await this.salt.signIn(credentials);
        return groups && { secret: UNSEEN_SECRET, groups };
      }
      const secret = await secretOf(io.files, source, username);
      return secret && (await passwordFits(source, secret, username, password)) ? { secret } : undefined;
    };
    let problem = "the user name or the password is wrong";
    this.checks++;
    const failAt = io.clock.steady() + FAILURE_MS;
    const account = await fitting().catch((error) => {
      if (source === "salt") problem = "the password could not be checked; the master's log says why";
      return this.warn(eauth, username, error);
    });
    if (!account) await sleep(io.clock, Math.max(0, failAt - io.clock.steady()), life.stopped);
    this.checks--;
    if (!account) throw new Unauthenticated(problem);
    return account;
  }

  /** Salt would fall back on the config's rules, which may grant more than the module would have. */
  private refuse({ eauth, username }: User): (error: unknown) => never {
    return (error) => {
      this.context.warnings.add("could not get a user's rules", { eauth, user: username, cause: messageOf(error) });
      throw new Refused(`the rules for ${quoted(username)} could not be had; the master's log says why`);
    };
  }

  private warn(eauth: string, user: string, error: unknown): undefined {
    this.context.warnings.add("could not check a user's password", { eauth, user, cause: messageOf(error) });
  }
}

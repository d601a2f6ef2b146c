/**
 * Salt settings that limit access, change what minions receive or send results elsewhere, and that Brine does not
 * honour. Starting with one would quietly break what the operator counts on. Each reason says what would happen.
 */

export interface Refusal {
  reason: string;
  /** Whether a value other than the default is a problem. Unless given, any that is not empty is. */
  when?: (value: unknown) => boolean;
}

export type Refusals = ReadonlyMap<string, Refusal>;

type Row = [settings: string, reason: string, when?: Refusal["when"]];

function table(rows: Row[]): Refusals {
  return new Map(
    rows.flatMap(([settings, reason, when]) => settings.split(" ").map((name) => [name, { reason, when }])),
  );
}

const isNot = (harmless: string) => (value: unknown) => value !== null && String(value) !== harmless;

/** A stock minion saves its own housekeeping jobs, named `__...`, to `minion.d/_schedule.conf`. */
const hasOwnJobs = (schedule: unknown) => Object.keys(schedule || {}).some((job) => !/^(__|enabled$)/.test(job));

const ANY_LINK: Row[] = [
  ["ssl disable_aes_with_tls", "connections would not use TLS"],
  ["open_mode", "keys would still be checked"],
  ["fips_mode", "algorithms would not be limited to those that FIPS allows"],
  ["key_pass", "a private key with a passphrase cannot be read"],
  ["keys.cache_driver", "keys are kept only as files in pki_dir"],
  ["discovery", "minions would not find their master by broadcast"],
];

const ANY_DAEMON: Row[] = [
  ["reactor", "no reaction would run"],
  ["engines", "no engine would run"],
  ["schedule", "no scheduled job would run", hasOwnJobs],
  ["ext_job_cache return", "results would not reach the returner"],
];

const UPLINK: Row[] = [
  ...ANY_LINK,
  ["verify_master_pubkey_sign always_verify_signature", "the signature of the master's key would not be checked"],
  ["minion_sign_messages", "messages to the master would not be signed"],
  ["source_address source_interface_name", "connections would come from any address"],
  ["source_ret_port source_publish_port", "connections would come from any port"],
];

export const UPLINK_REFUSALS = table(UPLINK);

export const MASTER_REFUSALS = table([
  ...ANY_LINK,
  ...ANY_DAEMON,
  ["ext_pillar on_demand_ext_pillar pillar_opts", "minions would get an empty pillar"],
  ["eauth_acl_module", "users would get the rules in external_auth instead"],
  ["auth.enable_expanded_auth_matching", "the arguments in access rules would still be checked"],
  ["peer peer_run", "minions could not start jobs or runners"],
  ["mine_get", "there is no mine for these rules to guard"],
  ["master_tops", "minions would miss the states that it assigns"],
  ["fileserver_backend", "files are served from file_roots only", isNot("roots")],
  ["file_recv", "minions could not push files"],
  ["max_minions", "any number of minions could connect"],
  ["master_sign_pubkey", "the master's key would be sent without a signature"],
  ["require_minion_sign_messages drop_messages_signature_fail", "the signatures of minions would not be checked"],
  ["auth_mode", "only mode 1 is implemented"],
  ["minimum_auth_version", "only minions that sign in with version 3 are let in", isNot("3")],
  ["request_server_ttl", "old requests would not expire"],
  ["request_server_aes_session", "session keys would not expire at this age"],
  ["cluster_id", "this master would not join the cluster"],
  ["master_job_cache event_return", "results would not reach the returner"],
  ["enable_ssh_minions", "jobs would not reach hosts over SSH"],
]);

export const MINION_REFUSALS = table([
  ...UPLINK,
  ...ANY_DAEMON,
  ["master_type", "every master in the list would be active at once, as with master_type: str"],
  ["file_client", "a minion cannot run without a master"],
  ["disable_modules whitelist_modules whitelist_state_modules", "every function would stay available"],
  ["cmd_blacklist_glob cmd_whitelist_glob", "cmd.run would run any command"],
  ["sudo_user module_executors", "jobs would run directly, as the daemon's user"],
  ["providers", "the built-in functions would run instead"],
  ["grains_blacklist", "these grains would still be reported"],
  ["startup_states", "no state would run at start"],
  ["beacons", "no beacon would run"],
  ["mine_functions", "nothing would be sent to the mine"],
  ["pub_ret", "results would still go to the master", (value) => !value],
]);

/** What the loaders return. Names are Salt's, times are in seconds, sizes are in bytes and folders are absolute. */
import type { AccessSettings } from "./access.ts";
import type { KeySettings } from "./keys.ts";
import type { LogLevel } from "./log-level.ts";
import type { OutputSettings } from "./output.ts";
import type { OwnSiteSettings, SiteSettings } from "./site/site.ts";

export type Transport = "zeromq" | "tcp";
export type HashType = "md5" | "sha1" | "sha224" | "sha256" | "sha384" | "sha512";
export type SigningAlgorithm = "PKCS1v15-SHA1" | "PKCS1v15-SHA224";
export type EncryptionAlgorithm = "OAEP-SHA1" | "OAEP-SHA224";
export type { LogLevel };

export interface IgnoredSetting {
  setting: string;
  file: string;
  line?: number;
  /** Given where the site may be counting on it. */
  why?: string;
}

/** The `user` that a master which root has started is to become. */
export interface Account {
  uid: number;
  gid: number;
  /** The start of a command line that runs the rest as this account. */
  launcher: string[];
  env: Record<string, string>;
  /** For root to make first, with their modes. Parents come first. */
  missingFolders: Map<string, number>;
}

export interface Loaded<T> {
  settings: T;
  /** Set in the files, and without effect. */
  ignored: IgnoredSetting[];
  account?: Account | undefined;
}

export interface BrineSettings extends OwnSiteSettings {
  store: string;
  store_limit: number;
  /** For each upstream. */
  outbox_limit: number;
  memory: number;
  heartbeat_seconds: number;
  stall_seconds: number;
  link_compression: "auto" | "always" | "never";
  event_framing: "auto" | "bare" | "prefixed";
  event_bus?: { port: number; interface: string } | undefined;
  /** Tag globs. `allow` beats both `deny` and the built-in quiet list. */
  forward_events: { allow: string[]; deny: string[]; per_second: number; burst: number };
  /** The keys that may act as relays, each with the globs of the ids that it may speak for. */
  relays: ReadonlyMap<string, string[]>;
  /** What a master above may do to this one's keys. */
  keys_from_above: ("accept" | "reject" | "delete")[];
}

/** The master does not act on these. It hands them to minions in its `_master_opts` reply. */
export interface StateSettings {
  top_file_merging_strategy: string;
  env_order: string[];
  default_top: string;
  renderer: string;
  failhard: boolean;
  state_top: string;
  state_top_saltenv: string | null;
  nodegroups: Record<string, unknown>;
  state_auto_order: boolean;
  state_events: boolean;
  state_aggregate: boolean | string[];
  jinja_env: Record<string, unknown>;
  jinja_sls_env: Record<string, unknown>;
  jinja_lstrip_blocks: boolean;
  jinja_trim_blocks: boolean;
}

export interface MasterSettings extends StateSettings, AccessSettings, KeySettings, OutputSettings, SiteSettings {
  /** An address or a host name. */
  interface: string;
  ipv6: boolean | null;
  publish_port: number;
  ret_port: number;
  transport: Transport;
  pki_dir: string;
  cachedir: string;
  sock_dir: string;
  syndic_dir: string;
  user: string;
  keysize: number;
  /** Only a daemon reads it. */
  key_pass?: string | null;
  auto_accept: boolean;
  order_masters: boolean;
  master_id?: string | undefined;
  timeout: number;
  gather_job_timeout: number;
  syndic_wait: number;
  /** 0 keeps jobs for ever. */
  keep_jobs_seconds: number;
  job_cache: boolean;
  minion_data_cache: boolean;
  minion_data_cache_events: boolean;
  presence_events: boolean;
  loop_interval: number;
  /** 0 never rotates the session key by age. */
  publish_session: number;
  ping_on_rotate: boolean;
  rotate_aes_key: boolean;
  /** 0 or less is no limit. */
  max_minions: number;
  /** The age at which a request is refused. 0 is never. */
  request_server_ttl: number;
  auth_events: boolean;
  /** The acts, such as `pend`, whose events carry the grains that a minion offers. */
  auth_events_autosign_grains: string[];
  sign_pub_messages: boolean;
  publish_signing_algorithm: SigningAlgorithm;
  max_event_size: number;
  hash_type: HashType;
  file_roots: Record<string, string[]>;
  file_buffer_size: number;
  /** Sources that `new RegExp(source)` accepts. */
  file_ignore_regex: string[];
  file_ignore_glob: string[];
  fileserver_followsymlinks: boolean;
  fileserver_ignoresymlinks: boolean;
  log_level: LogLevel;
  brine: BrineSettings;
}

export interface MasterAddress {
  /** The entry as written, which is what a job's `master_id` is compared with. */
  name: string;
  host: string;
  port: number;
}

export interface UplinkSettings {
  id: string;
  pki_dir: string;
  masters: MasterAddress[];
  transport: Transport;
  /** Undefined means the port named in the sign-in reply. */
  publish_port: number | undefined;
  /** Empty when any key may be pinned. */
  master_finger: string;
  hash_type: HashType;
  keysize: number;
  encryption_algorithm: EncryptionAlgorithm;
  signing_algorithm: SigningAlgorithm;
  acceptance_wait_time: number;
  enable_legacy_startup_events: boolean;
  pinned_key_file: "minion_master.pub" | "syndic_master.pub";
  /** For a syndic: that of a minion on its host. */
  minion_pidfile?: string;
}

export interface MinionSettings {
  uplink: UplinkSettings;
  cachedir: string;
  user: string;
  log_level: LogLevel;
  /** The static grains only. */
  grains: Record<string, unknown>;
  cache_jobs: boolean;
  keep_jobs_seconds: number;
  brine: BrineSettings;
}

export interface SyndicSettings {
  master: MasterSettings;
  uplink: UplinkSettings;
}

import { join } from "node:path";
import { z } from "zod";
import { readAccess } from "./access.ts";
import { readBrine } from "./brine.ts";
import { readKeepJobsSeconds, rooted } from "./common.ts";
import { readKeySettings } from "./keys.ts";
import { readOutput } from "./output.ts";
import { fromPythonRegex } from "./python-regex.ts";
import type { Reader } from "./reader.ts";
import { readFileRoots } from "./roots.ts";
import type { MasterSettings, StateSettings } from "./settings.ts";
import { readSite } from "./site/site.ts";
import * as is from "./values.ts";

/** Salt also takes a list of one-key mappings. */
const nodegroups = z.union(
  [is.mapping, z.array(is.mapping).transform((groups): Record<string, unknown> => Object.assign({}, ...groups))],
  "a mapping from names to targets",
);

const STATE_SETTINGS = {
  top_file_merging_strategy: is.name.default("merge"),
  env_order: is.listOf(is.name).default([]),
  default_top: is.name.default("base"),
  renderer: is.name.default("jinja|yaml"),
  failhard: is.flag.default(false),
  state_top: is.name.default("top.sls"),
  state_top_saltenv: is.text.nullable().default(null),
  nodegroups: nodegroups.default({}),
  state_auto_order: is.flag.default(true),
  state_events: is.flag.default(false),
  state_aggregate: z.union([is.flag, z.array(is.name)], "True, False or a list of state modules").default(false),
  jinja_env: is.mapping.default({}),
  jinja_sls_env: is.mapping.default({}),
  jinja_lstrip_blocks: is.flag.default(false),
  jinja_trim_blocks: is.flag.default(false),
} satisfies Record<keyof StateSettings, z.ZodType>;

const SETTINGS = {
  publish_port: is.port.default(4505),
  ret_port: is.port.default(4506),
  transport: is.transport.default("zeromq"),
  user: is.name.default("root"),
  keysize: is.keysize.default(2048),
  // Stricter than other flags: Salt reads a 1 here as false.
  auto_accept: z.boolean("True or False, without quotes").default(false),
  order_masters: is.flag.default(false),
  master_id: is.text.transform((id) => id || undefined).optional(),
  timeout: is.seconds.default(5),
  gather_job_timeout: is.seconds.default(10),
  syndic_wait: is.seconds.default(5),
  job_cache: is.flag.default(true),
  minion_data_cache: is.flag.default(true),
  minion_data_cache_events: is.flag.default(true),
  presence_events: is.flag.default(false),
  loop_interval: is.count.default(60),
  publish_session: is.seconds.default(86_400),
  ping_on_rotate: is.flag.default(false),
  rotate_aes_key: is.flag.default(true),
  max_minions: is.number("a whole number, or 0 for no limit", Number.isSafeInteger).default(0),
  request_server_ttl: is.seconds.default(0),
  auth_events: is.flag.default(true),
  auth_events_autosign_grains: is.listOf(is.name).default([]),
  sign_pub_messages: is.flag.default(true),
  publish_signing_algorithm: is.signingAlgorithm.default("PKCS1v15-SHA1"),
  max_event_size: is.count.default(1_048_576),
  hash_type: is.hashType.default("sha256"),
  file_buffer_size: is.count.default(1_048_576),
  file_ignore_regex: is.listOf(is.textKind("a regular expression", fromPythonRegex)).default([]),
  file_ignore_glob: is.listOf(is.text).default([]),
  fileserver_followsymlinks: is.flag.default(true),
  fileserver_ignoresymlinks: is.flag.default(false),
  log_level: is.logLevel.default("warn"),
};

function readFolders(config: Reader) {
  const { pki_dir, cachedir, sock_dir } = config.pick({
    pki_dir: is.path.default("/etc/salt/pki/master"),
    cachedir: is.path.default("/var/cache/salt/master"),
    sock_dir: is.path.default("/var/run/salt/master"),
  });
  // Salt gives up on a long sock_dir in just this way, and its tools must find our sockets.
  const sockets = sock_dir.length > cachedir.length + 10 ? join(cachedir, ".salt-unix") : sock_dir;
  return {
    pki_dir: rooted(config, pki_dir),
    cachedir: rooted(config, cachedir),
    sock_dir: rooted(config, sockets),
    syndic_dir: rooted(config, join(cachedir, "syndics")),
  };
}

function checkPortsDiffer(config: Reader, { publish_port, ret_port, brine }: MasterSettings): void {
  if (publish_port === ret_port) {
    config.fail(config.has("ret_port") ? "ret_port" : "publish_port", "publish_port and ret_port must differ");
  }
  if (brine.event_bus && [publish_port, ret_port].includes(brine.event_bus.port)) {
    const place = config.mapping("brine").get("event_bus");
    config.fail("brine.event_bus", "needs a port other than publish_port and ret_port", place);
  }
}

export function readMaster(config: Reader): MasterSettings {
  const ipv6 = config.get("ipv6", is.flag.nullable().default(null));
  const folders = readFolders(config);
  const site = readSite(config);
  const environment = config.get("environment", is.text.nullable().default(null));
  const settings = {
    interface: config.get("interface", is.listenAddress.default(ipv6 ? "::" : "0.0.0.0")),
    ipv6,
    ...folders,
    ...config.pick(SETTINGS),
    ...config.pick(STATE_SETTINGS),
    ...readAccess(config),
    ...readKeySettings(config),
    ...readOutput(config),
    ...site,
    saltenv: site.saltenv ?? environment,
    keep_jobs_seconds: readKeepJobsSeconds(config),
    file_roots: readFileRoots(config),
    brine: readBrine(config, folders.cachedir),
  };
  checkPortsDiffer(config, settings);
  return settings;
}

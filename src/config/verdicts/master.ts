/**
 * What becomes of each setting that a Salt master knows. `brine check` prints it, and a daemon starts by it. A setting
 * that limits access or changes what minions receive is never needless. Tests hold the table against Salt's own lists,
 * and against what the readers ask for.
 */
import { hasOtherThan, isMinionsSchedule, type Row, rowsFor, type Table } from "./table.ts";

export const ANY_LINK: Row[] = [
  ["ssl disable_aes_with_tls", "connections would not use TLS"],
  ["open_mode", "keys would still be checked"],
  ["fips_mode", "algorithms would not be limited to those that FIPS allows"],
  ["keys.cache_driver", "keys are kept only as files in pki_dir"],
  ["discovery", "minions would not find their master by broadcast"],
];

// biome-ignore format: a table
const refused: Row[] = [
  ...ANY_LINK,
  ["master_sign_pubkey", "the master's key would be sent without a signature"],
  ["require_minion_sign_messages drop_messages_signature_fail", "the signatures of minions would not be checked"],
  ["auth_mode", "only mode 1 is implemented"],
  ["minimum_auth_version", "only minions that sign in with version 3 are let in", hasOtherThan("3")],
  ["cluster_id", "this master would not join the cluster"],
  ["enable_ssh_minions", "jobs would not reach hosts over SSH"],
  ["auth.enable_expanded_auth_matching", "the arguments in access rules would still be checked"],
];

// biome-ignore format: a table
const ignored: Row[] = [
  ["transport_opts", "nothing listens on the ports of the other transports; Brine's two ports serve ZeroMQ and TCP"],
  ["cache pillar.cache_driver", "minions' data goes to the store and to localfs files, so Salt's modules find stale data in this driver", hasOtherThan("localfs")],
  ["ext_processes", "these processes are not started; make them engines"],
  ["schedule", "jobs whose names all start with __ are taken for a minion's, and are not run", isMinionsSchedule],
];

// biome-ignore format: a table
const needsSalt: Row[] = [
  ["fileserver_backend", "backends other than roots and upstream", hasOtherThan("roots", "upstream")],
  ["ext_pillar", "external pillar"],
  ["decrypt_pillar", "decrypting pillar"],
  ["pillar_opts", "the master's config in pillar"],
  ["master_tops", "external top files"],
  ["external_auth", "modules other than file and sharedsecret", hasOtherThan("file", "sharedsecret")],
  ["eauth_acl_module", "access rules from a module"],
  ["master_job_cache", "a returner as the job cache", hasOtherThan("local_cache", "brine", "")],
  ["event_return ext_job_cache", "returners"],
  ["engines", "engines other than the reactor", hasOtherThan("reactor")],
];

// biome-ignore format: a table
const honoured: Row[] = [
  ["brine", "Brine's own settings"],
  ["root_dir pki_dir cachedir sock_dir", "folders"],
  ["interface ipv6 publish_port ret_port transport", "listening"],
  ["user", "the account that is to start Brine"],
  ["log_level", "logging"],
  ["id", "the master's own name"],
  ["order_masters master_id syndic_wait syndic_master syndic_master_port syndic_finger", "the tree"],
  ["keysize key_pass signing_key_pass master_sign_key_name master_pubkey_signature", "the master's keys"],
  ["auto_accept autosign_file autoreject_file autosign_grains_dir autosign_timeout permissive_pki_access", "accepting keys"],
  ["max_minions request_server_ttl allow_minion_key_revoke", "limits on minions"],
  ["publish_session rotate_aes_key ping_on_rotate sign_pub_messages publish_signing_algorithm", "sealing jobs"],
  ["publisher_acl publisher_acl_blacklist sudo_acl permissive_acl external_auth sharedsecret", "access"],
  ["token_expire token_file keep_acl_in_token", "tokens"],
  ["peer peer_run", "peer publishing"],
  ["timeout gather_job_timeout nodegroups", "running jobs"],
  ["job_cache master_job_cache keep_jobs_seconds", "the job cache"],
  ["keep_jobs", "the old name of keep_jobs_seconds, in hours"],
  ["minion_data_cache preserve_minion_cache enforce_mine_cache mine_get", "minions' data and the mine"],
  ["max_event_size auth_events auth_events_autosign_grains minion_data_cache_events presence_events loop_interval", "events"],
  ["reactor reactor_worker_threads reactor_worker_hwm engines schedule", "reactions and the schedule"],
  ["file_roots fileserver_backend hash_type file_buffer_size file_ignore_glob file_ignore_regex", "serving files"],
  ["fileserver_followsymlinks fileserver_ignoresymlinks fileserver_events", "serving files"],
  ["roots_update_interval file_recv file_recv_max_size", "serving files"],
  ["pillar_roots saltenv pillarenv pillarenv_from_saltenv pillar_source_merging_strategy pillar_merge_lists", "pillar"],
  ["pillar_includes_override_sls pillar_safe_render_error ext_pillar_first on_demand_ext_pillar", "pillar"],
  ["environment", "the old name of saltenv"],
  ["pillar_cache pillar_cache_ttl pillar_cache_backend", "the pillar cache"],
  ["renderer renderer_blacklist renderer_whitelist allow_undefined pillar_raise_on_missing", "rendering"],
  ["jinja_env jinja_sls_env jinja_lstrip_blocks jinja_trim_blocks", "rendering"],
  ["state_top state_top_saltenv default_top env_order top_file_merging_strategy", "top files"],
  ["failhard state_auto_order state_events state_aggregate", "handed to minions for their states"],
  ["output output_indent color strip_colors cli_summary show_jid show_timeout state_verbose state_tabular", "output"],
  ["state_output state_output_diff state_output_exclude state_output_pct state_output_profile", "output"],
  ["state_output_terse state_compress_ids", "output"],
];

/** Each keeps its options under `NAME.`, or under `PROFILE.NAME.`. */
// biome-ignore format: a list
export const SERVICES = `appoptics carbon cassandra cobbler consul couchbase couchdb elasticsearch etcd foreman
  highstate influxdb kafka librato mattermost memcache mongo mysql nagios nagios_nrdp odbc postgres pgjsonb pushover
  rawfile_json redis rethinkdb sentry slack slack_webhook sms smtp splunk sqlcipher sqlite3 sqs syslog telegram xmpp
  zabbix`.split(/\s+/);

// biome-ignore format: a table
const bridged: Row[] = [
  ["gitfs_* hgfs_* svnfs_* minionfs_* azurefs* s3fs_* s3.* aws.*", "an option of a file backend"],
  ["git_pillar_* exclude_ext_pillar pass_to_ext_pillars pepa_* reclass* nacl.* vault", "an option of external pillar"],
  ["decrypt_pillar_* gpg_* pass_* stateconf_* use_yamlloader_old", "an option of a renderer"],
  ["auth.* django_auth_* keystone.* mysql_auth yubico_users", "an option of an external_auth module"],
  ["event_return_* returner.* master_job_cache.* multi_returner schedule_returner archive_jobs job_cache_store_endtime", "an option of a returner"],
  [SERVICES.map((name) => `${name} ${name}.* *.${name}.*`).join(" "), "an option of a returner or an external source"],
  ["thorium*", "an option of the thorium engine"],
  ["winrepo_* queue_dirs sqlite_queue_dir runner_queue runners runner_returns venafi digicert drac spacewalk lxc.*", "an option of a runner"],
  ["lock_saltenv master_roots master_tops_first test state_max_parallel state_queue", "states that run on the master"],
  ["disabled_requisites global_state_conditions snapper_states* backup_mode", "states that run on the master"],
  ["extension_modules *_dirs extmod_* *_dynamic_modules cython_enable enable_zip_modules optimization_order", "loading Salt's modules"],
  ["disable_* whitelist_* providers features lazy_loader_strict_matching virtual_timer", "loading Salt's modules"],
  ["cmd_blacklist_glob cmd_whitelist_glob cmd_safe saltpip_* file_client pillar_mask_output", "Salt's functions on the master"],
  ["append_domain id_function minion_id_* grains grains_* skip_grains enable_*_grains enable_lspci", "the master's own name and grains"],
  ["http_* proxy_host proxy_port proxy_username proxy_password no_proxy use_os_truststore ca_bundle* verify_ssl backend", "Salt's HTTP client"],
];

// biome-ignore format: a table
const needless: Row[] = [
  ["worker_threads worker_pools* master_async_mworker master_mworker_max_inflight *_niceness", "one process serves all requests"],
  ["maintenance_interval fileserver_interval batch_manager_loop_interval", "there is no such process"],
  ["pub_hwm pub_server_* publish_timeout publish_drain_timeout ipc_write_buffer sock_pool_size", "queues share brine.memory"],
  ["zmq_filtering", "a filtering minion is sent every job, and matches the target itself"],
  ["zmq_* tcp_keepalive* cache_sreqs", "Brine tunes its own sockets"],
  ["ipc_mode tcp_master_*", "events are only on the Unix sockets in sock_dir, and on brine.event_bus"],
  ["max_open_files", "the limit is the service manager's"],
  ["pidfile syndic_pidfile syndic_user", "the service manager starts Brine and keeps track of it"],
  ["log_* *_log_file key_logfile *_handler", "the log goes to standard error"],
  ["master_stats* metrics tracing", "see brine run brine.status"],
  ["con_cache key_cache detect_remote_minions remote_minions_port", "keys and presence are kept in memory"],
  ["verify_env client_acl_verify fileserver_verify_config", "Brine makes its own checks"],
  ["cache.* mmap_* memcache_*", "minions' data is kept in the store"],
  ["fileserver_list_cache_time", "lists of files are never stale"],
  ["unique_jid", "Brine's job ids are unique"],
  ["syndic_failover syndic_retries", "every master above is served at once, and retried for ever"],
  ["syndic_event_forward_timeout syndic_jid_forward_cache_hwm syndic_sock_dir", "a relay is one process, and sends at once"],
  ["syndic_mode syndic_forward_all_events", "brine.forward_events says which events go up"],
  ["reactor_refresh_interval event_match_type", "Brine runs reactions itself"],
  ["eauth_tokens* eauth_redis_*", "tokens are kept in the store"],
  ["token_expire_user_override", "every token lasts token_expire"],
  ["pillar_version", "only for minions that are too old to sign in"],
  ["master_use_pubkey_signature", "only for master_sign_pubkey"],
  ["cluster_*", "only for a cluster"],
  ["range_server", "there are no range targets"],
  ["rest_* netapi_* api_*", "read by salt-api"],
  ["ssh_* roster* thin_* min_extra_mods regen_thin extra_filerefs", "read by salt-ssh"],
  ["spm_* formula_path pillar_path reactor_path", "read by spm"],
  ["userdata_template", "read by salt-cloud"],
  ["batch_safe_* verbose color_theme output_file salt_cp_chunk_size", "read by Salt's own commands"],
  ["auth_events_pend_autosign_grains conf_file dummy_pub local request_server_aes_session search serial", "changes nothing in Salt either"],
  ["client_acl client_acl_blacklist external_nodes pillar_gitfs_ssl_verify win_repo* win_gitrepos yaml_utf8", "Salt no longer reads it"],
  ["master master_alive_interval master_failback* master_finger master_port master_shuffle master_tries", "a minion's setting"],
  ["master_type master_uri_format random_* recon_* retry_dns* rejected_retry resolve_dns_fallback source_*", "a minion's setting"],
  ["acceptance_wait_time* auth_retries auth_safemode auth_timeout auth_tries request_channel_* ping_interval", "a minion's setting"],
  ["encryption_algorithm signing_algorithm always_verify_signature verify_master_pubkey_sign minion_sign_messages", "a minion's setting"],
  ["tcp_pub_port tcp_pull_port tcp_authentication_retries tcp_reconnect_backoff username password", "a minion's setting"],
  ["minion_jid_queue_hwm minion_memory_* minion_restart_command", "a minion's setting"],
  ["return return_retry_* pub_ret cache_jobs multiprocessing multifunc_ordered process_count_max modules_max_memory", "a minion's setting"],
  ["mine_enabled mine_functions mine_interval mine_return_job beacons* scheduler_before_connect sudo_user", "a minion's setting"],
  ["startup_states sls_list top_file start_event_grains enable_legacy_startup_events restart_on_error bootstrap_delay", "a minion's setting"],
  ["update_url update_restart_services use_master_when_local resource_pillar_key proxy_* add_proxymodule_to_opts", "a minion's setting"],
];

export const MASTER_VERDICTS = { refused, ignored, needsSalt, honoured, bridged, needless } satisfies Table;

/** True of every name that a Salt master knows, and of the options of its modules. */
export const isSaltSetting = (name: string): boolean =>
  Object.values(MASTER_VERDICTS).some((rows) => rowsFor(rows, name).length > 0);

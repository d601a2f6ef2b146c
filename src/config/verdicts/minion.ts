/** The settings in a minion's file that limit access, change what it does or send results elsewhere, and are refused. */
import { ANY_LINK } from "./master.ts";
import { hasOwnJobs, type Row, type Table } from "./table.ts";

const UPLINK: Row[] = [
  ...ANY_LINK,
  ["verify_master_pubkey_sign always_verify_signature", "the signature of the master's key would not be checked"],
  ["minion_sign_messages", "messages to the master would not be signed"],
  ["source_address source_interface_name", "connections would come from any address"],
  ["source_ret_port source_publish_port", "connections would come from any port"],
];

export const UPLINK_VERDICTS: Table = { refused: UPLINK };

export const MINION_VERDICTS: Table = {
  refused: [
    ...UPLINK,
    ["reactor", "no reaction would run"],
    ["engines", "no engine would run"],
    ["schedule", "no scheduled job would run", hasOwnJobs],
    ["ext_job_cache return", "results would not reach the returner"],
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
  ],
};

// Loaded before every test file, so that a Salt on this machine's PATH is never taken for a host's. See bridge.ts here.
process.env.BRINE_FIND_SALT = "0";

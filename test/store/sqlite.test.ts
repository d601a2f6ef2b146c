import { join } from "node:path";
import { openSqliteStore, startStoreThread } from "../../src/store/sqlite/open.ts";
import { scratchFolder } from "../support/scratch.ts";
import { storeContract } from "./contract.ts";

storeContract(() => {
  const path = join(scratchFolder(), "store.db");
  return (context, settings) => openSqliteStore(context, { ...settings, path }, startStoreThread);
});

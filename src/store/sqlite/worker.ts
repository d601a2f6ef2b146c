import { Database } from "bun:sqlite";
import { serveThread } from "../../io/thread.ts";
import { StoreServer } from "./server.ts";

const server = new StoreServer((path) => new Database(path));

serveThread((request: Uint8Array) => server.handle(request));

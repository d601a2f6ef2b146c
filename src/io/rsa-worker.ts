import { runRsa } from "./rsa-operations.ts";
import { serveThread } from "./thread.ts";

serveThread(runRsa);

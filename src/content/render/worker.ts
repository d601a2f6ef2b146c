import { serveThread } from "../../io/thread.ts";
import { taskServer } from "./server.ts";
import { TASKS } from "./tasks.ts";

serveThread(taskServer(TASKS));

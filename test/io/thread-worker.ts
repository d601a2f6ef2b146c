import { serveThread } from "../../src/io/thread.ts";

let served = 0;

serveThread((request: string) => {
  if (request === "throw") throw new Error("asked to throw");
  return `${request} ${++served}`;
});

/** What every `Store` must do, whatever its database. */
import { afterEach, describe } from "bun:test";
import { jobLogCases } from "./contract/job-log.ts";
import { jobCases } from "./contract/jobs.ts";
import { largeCases } from "./contract/large.ts";
import { limitCases } from "./contract/limits.ts";
import { logCases } from "./contract/log.ts";
import { outboxCases } from "./contract/outbox.ts";
import { pruningCases } from "./contract/pruning.ts";
import { recordCases } from "./contract/records.ts";
import { returnCases } from "./contract/returns.ts";
import { upstreamCases } from "./contract/upstreams.ts";
import { type NewDatabase, Site } from "./site.ts";

export function storeContract(newDatabase: NewDatabase): void {
  const newSite = () => new Site(newDatabase());
  afterEach(Site.closeAll);
  describe("the log", () => logCases(newSite));
  describe("jobs", () => jobCases(newSite));
  describe("following all jobs", () => jobLogCases(newSite));
  describe("returns", () => returnCases(newSite));
  describe("a large return", () => largeCases(newSite));
  describe("the outbox", () => outboxCases(newSite));
  describe("upstreams", () => upstreamCases(newSite));
  describe("records", () => recordCases(newSite));
  describe("limits", () => limitCases(newSite));
  describe("pruning", () => pruningCases(newSite));
}

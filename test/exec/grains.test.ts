import { expect, test } from "bun:test";
import { version } from "../../package.json";
import { collectGrains } from "../../src/exec/grains.ts";
import { osGrains } from "../../src/exec/os-grains.ts";

test("static grains are added, and win", async () => {
  expect(await collectGrains("web", { role: "db", os: "Mine" })).toMatchObject({
    id: "web",
    pid: process.pid,
    brineversion: version,
    role: "db",
    os: "Mine",
  });
});

test("a distribution has Salt's name for it", () => {
  expect(osGrains('NAME="Red Hat Enterprise Linux"\nVERSION_ID="9.4"\nID="rhel"\nID_LIKE="fedora"\n')).toEqual({
    os: "RedHat",
    os_family: "RedHat",
    osrelease: "9.4",
    osmajorrelease: 9,
  });
});

test("an unknown distribution has its own name, and the family that it claims", () => {
  expect(osGrains("NAME='New OS'\nID=new\nID_LIKE=\"other ubuntu\"\nVERSION_CODENAME=first\n")).toEqual({
    os: "New OS",
    os_family: "Debian",
    osrelease: "",
    oscodename: "first",
  });
});

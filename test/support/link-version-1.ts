/** Preloaded into a daemon, this makes it offer version 1 of the link and name no release, as the first Brine did. */
const CHANGES = [
  { filter: /link\/brine\/messages\.ts$/, from: /LINK_VERSION = \d+/, to: "LINK_VERSION = 1" },
  { filter: /link\/brine\/link\.ts$/, from: /^ +release,$/m, to: "" },
];

Bun.plugin({
  name: "link version 1",
  setup(build) {
    for (const { filter, from, to } of CHANGES) {
      build.onLoad({ filter }, async ({ path }) => {
        return { contents: (await Bun.file(path).text()).replace(from, to), loader: "ts" };
      });
    }
  },
});

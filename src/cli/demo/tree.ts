/** The config folders of a small tree on this machine's loopback. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";

const LOOPBACK = "127.0.0.1";
const MINIONS_BY_RELAY = { east: ["east-web1", "east-web2", "east-db1"], west: ["west-web1", "west-db1"] };

export interface DemoHost {
  name: string;
  role: "master" | "syndic" | "minion";
  configDir: string;
}

/** By level, the top first. */
export function writeTree(folder: string): DemoHost[][] {
  const host = (name: string, role: DemoHost["role"], files: Record<string, object>): DemoHost => {
    const configDir = join(folder, name);
    mkdirSync(configDir);
    // Relative to `root_dir`, and short, since a socket's path has about 100 bytes.
    const common = { root_dir: configDir, sock_dir: "/run", cachedir: "/cache" };
    for (const [file, settings] of Object.entries(files)) {
      const own = file === "master" ? common : { ...common, sock_dir: undefined };
      writeFileSync(join(configDir, file), stringify({ ...own, pki_dir: `/pki/${file}`, ...settings }));
    }
    return { name, role, configDir };
  };
  const ports = freePorts(2 + 2 * Object.keys(MINIONS_BY_RELAY).length);
  const masterSettings = () => ({
    interface: LOOPBACK,
    publish_port: ports.pop(),
    ret_port: ports.pop(),
    auto_accept: true,
    file_roots: { base: [] },
    pillar_roots: { base: [] },
  });

  const top = { ...masterSettings(), order_masters: true };
  const levels: [DemoHost[], DemoHost[], DemoHost[]] = [[host("top", "master", { master: top })], [], []];
  for (const [relay, minions] of Object.entries(MINIONS_BY_RELAY)) {
    const master = { ...masterSettings(), syndic_master: `${LOOPBACK}:${top.ret_port}` };
    levels[1].push(host(relay, "syndic", { master, minion: { id: relay } }));
    for (const id of minions) {
      levels[2].push(host(id, "minion", { minion: { id, master: `${LOOPBACK}:${master.ret_port}` } }));
    }
  }
  return levels;
}

/** All are held at once, so that no two are the same. */
function freePorts(count: number): number[] {
  const servers = Array.from({ length: count }, () =>
    Bun.listen({ hostname: LOOPBACK, port: 0, socket: { data() {} } }),
  );
  const ports = servers.map(({ port }) => port);
  for (const server of servers) server.stop(true);
  return ports;
}

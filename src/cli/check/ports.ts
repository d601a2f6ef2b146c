/** Whether Brine could listen, once Salt has stopped. */
import { withAddress } from "../../config/interface.ts";
import type { Check, Remark } from "./finding.ts";
import { holderOf, socketsOn } from "./listeners.ts";

/** Undefined unless it is an address of this host, which a port of the kernel's choosing shows. */
async function ownAddress(host: string, ipv6: boolean | null): Promise<string | undefined> {
  try {
    const { interface: address } = await withAddress({ interface: host, ipv6 });
    Bun.listen({ hostname: address, port: 0, socket: { data() {} } }).stop();
    return address;
  } catch {
    return undefined;
  }
}

async function checkPort(setting: string, host: string, port: number, ipv6: boolean | null): Promise<Remark> {
  const name = `${setting} ${port}`;
  const address = await ownAddress(host, ipv6);
  if (!address) return { level: "blocker", text: `${name} is to be on ${host}, which is no address of this host.` };
  const sockets = socketsOn(address, port);
  if (sockets.length === 0) return { level: "ok", text: `${name} is free.` };
  const holder = holderOf(sockets);
  if (!holder)
    return { level: "warning", text: `${name} is held by a process that this user cannot see, perhaps Salt.` };
  const { pid, program, software } = holder;
  if (!software) return { level: "blocker", text: `${name} is held by ${program} (pid ${pid}), which is not Salt.` };
  const outlook = software === "Salt" ? "which is fine: it is free once Salt stops" : "which runs here already";
  return { level: "ok", text: `${name} is held by ${software} (pid ${pid}), ${outlook}.` };
}

export const checkPorts: Check = ({ master }) => {
  const { event_bus } = master.brine;
  return Promise.all([
    checkPort("publish_port", master.interface, master.publish_port, master.ipv6),
    checkPort("ret_port", master.interface, master.ret_port, master.ipv6),
    ...(event_bus ? [checkPort("brine.event_bus.port", event_bus.interface, event_bus.port, true)] : []),
  ]);
};

/**
 * The requests with which a minion reads files. A handler that fails throws, and the minion must then get no reply: it
 * takes an empty answer at its word, and deletes files.
 */
import type { MasterSettings, StateSettings } from "../../config/settings.ts";
import type { Quota } from "../../flow/budget.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import type { ListKind, ServedFile } from "./backend.ts";
import { Chunks } from "./chunks.ts";
import type { FileServer } from "./file-server.ts";
import { masterOptions } from "./master-options.ts";
import { environmentOf, prefixOf, queryOf } from "./query.ts";
import { Transfers } from "./transfers.ts";

/** Resolves to the packed reply. */
export type FileHandler = (load: Fields, sender: string) => Promise<Buffer>;

/** msgpackr would write a number past 32 bits as a float. */
const statOf = ({ stat }: ServedFile): bigint[] | null => stat?.map(BigInt) ?? null;

export function fileRequests(
  server: FileServer,
  settings: StateSettings & Pick<MasterSettings, "file_buffer_size">,
  connections: Quota,
): Record<string, FileHandler> {
  const chunks = new Chunks(new Transfers(server), settings.file_buffer_size, connections);
  const lister = (kind: ListKind) => async (load: Fields) => server.list(environmentOf(load), kind, prefixOf(load));

  async function find(load: Fields): ReturnType<FileServer["find"]> {
    const query = queryOf(load);
    return query && server.find(query);
  }

  return {
    _file_envs: async () => pack(await server.environments()),
    _file_list: lister("files"),
    _dir_list: lister("directories"),
    _file_list_emptydirs: lister("emptyDirectories"),
    _serve_file: (load, sender) => chunks.serve(load, sender),

    async _master_opts(load) {
      return pack(masterOptions(settings, await server.environments(), Boolean(load.value("env_only"))));
    },

    async _symlink_list(load) {
      const prefix = prefixOf(load);
      const links = (await server.links(environmentOf(load))).filter(([path]) => path.startsWith(prefix));
      return spliceMap(links.map(([path, target]) => [path, pack(target)]));
    },

    async _file_find(load) {
      const found = await find(load);
      if (!found) return pack({ path: "", rel: "" });
      const { file, backend } = found;
      return pack({ path: file.path, rel: file.rel, back: backend, ...(file.stat && { stat: statOf(file) }) });
    },

    async _file_hash(load) {
      return pack((await (await find(load))?.file.hash()) ?? "");
    },

    async _file_hash_and_stat(load) {
      const found = await find(load);
      return pack(found ? [await found.file.hash(), statOf(found.file)] : ["", null]);
    },
  };
}

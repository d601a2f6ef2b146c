/** One entry of `fileserver_backend`. A method that cannot tell throws: an empty answer makes minions delete files. */
export interface Backend {
  readonly name: string;
  environments(): Promise<string[]>;
  /** The same array for as long as the list is known to be the same, so that it is merged and packed only once. */
  list(environment: string, kind: ListKind): Promise<string[]>;
  /** Undefined if this kind of backend has no notion of links. */
  links(environment: string): Promise<Link[] | undefined>;
  find(query: Query): Promise<ServedFile | undefined>;
}

export type ListKind = "files" | "directories" | "emptyDirectories";
export type Link = [path: string, target: string];

export interface Query {
  environment: string;
  /** Relative and normal, and it leads only downwards. */
  path: string;
  /** Picks one of the `file_roots`. */
  index?: string | undefined;
}

export interface Hash {
  hash_type: string;
  hsum: string;
}

export interface ServedFile {
  /** Where the backend has it. */
  path: string;
  rel: string;
  /** Python's `os.stat` as a list, or as much of it as the backend has. */
  stat: (number | bigint)[] | null;
  hash(): Promise<Hash>;
  /**
   * It may give fewer bytes, but none only at the end. If they are not all of the version that was found, it throws
   * `FileChanged` before it gives that end.
   */
  read(offset: number, length: number): Promise<Buffer>;
}

/** A file has changed or gone since it was found. */
export class FileChanged extends Error {}

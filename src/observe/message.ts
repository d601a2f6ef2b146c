/** Source that does not parse throws one error for each mistake, with its place apart from its message. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError) return [error.message, ...error.errors.map(messageOf)].join("\n");
  if (!(error instanceof Error)) return String(error);
  const { position } = error as Partial<BuildMessage>;
  return error.name === "BuildMessage" && position
    ? `${position.file}:${position.line}: ${error.message}`
    : error.message;
}

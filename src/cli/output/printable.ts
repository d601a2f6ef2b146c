/** A minion chooses its id and its results, so neither may drive the operator's terminal. Tabs are harmless. */
export function printable(text: string): string {
  return text.replaceAll(/(?!\t)\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

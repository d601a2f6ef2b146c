import { printError } from "../output/printer.ts";

export const warn = (text: string): void => printError(`brine key: ${text}`);

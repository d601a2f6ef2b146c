import { userInfo } from "node:os";

/** As Salt names whoever runs a command. */
export const callerName = (): string => (process.env.SUDO_USER ? `sudo_${process.env.SUDO_USER}` : userInfo().username);

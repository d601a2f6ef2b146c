/** A task raised, or its worker hung or died. */
export class BridgeError extends Error {}

/** The task ran, and raised. `type` is the name of Python's exception. */
export class TaskError extends BridgeError {
  constructor(
    readonly type: string,
    readonly detail: string,
  ) {
    super(`${type}: ${detail}`);
  }
}

/** The task was not started, since too many were waiting. */
export class BridgeBusy extends BridgeError {}

/** The daemon has stopped, or restarted in place, before the task ended. */
export class BridgeStopped extends BridgeError {
  constructor() {
    super("it was cut short, since the daemon stopped or restarted");
  }
}

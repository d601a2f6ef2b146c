/** Makes each call wait for the one before it, as calls to a thread do. */
export function serially<Request, Reply>(
  call: (request: Request) => Promise<Reply>,
): (request: Request) => Promise<Reply> {
  let previous: Promise<unknown> = Promise.resolve();
  return (request) => {
    const reply = previous.then(() => call(request));
    previous = reply.catch(() => {});
    return reply;
  };
}

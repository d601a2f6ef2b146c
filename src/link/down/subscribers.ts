/** The publish port: one feed for all stock minions and syndics. */
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { Feed } from "../../flow/feed.ts";
import {
  type Audience,
  type Broadcast,
  SUBSCRIBER,
  Subscriber,
  type SubscriberParts,
  SubscriberState,
} from "./subscriber.ts";

export class Subscribers {
  /** With those that have not subscribed yet. */
  readonly connected = { count: 0 };
  private readonly feed: Feed<Broadcast>;

  constructor(
    private readonly context: Context,
    private readonly parts: SubscriberParts,
  ) {
    this.feed = new Feed(context.io.clock, [context.budget.quotas.publishes]);
    context.life.drainUntil(() => context.life.restarting || this.feed.flushed);
    context.handover.claim(SUBSCRIBER, SubscriberState, (connection, state) => this.accept(connection).resume(state));
  }

  get count(): number {
    return this.feed.readerCount;
  }

  accept(connection: Connection): Subscriber {
    const subscriber = new Subscriber(this.context, connection, this.feed, this.parts, this.connected);
    connection.protocol = subscriber;
    return subscriber;
  }

  send(envelope: Buffer, audience: Audience): void {
    // It may come to be encoded for each of the three forms.
    this.feed.push(
      this.context.budget.quotas.publishes,
      { envelope, audience, encoded: new Map() },
      4 * envelope.length,
    );
  }
}

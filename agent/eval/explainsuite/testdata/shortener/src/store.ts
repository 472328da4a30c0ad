import type { RedisClientType } from "redis";
import { newSlug } from "./slug.js";

const TTL_SECONDS: number = 90 * 24 * 60 * 60;
const MAX_ATTEMPTS: number = 5;

export class LinkStore {
  constructor(private readonly redis: RedisClientType) {}

  // NX makes a collision fail instead of replacing another link.
  async create(url: string): Promise<string> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const slug: string = newSlug();
      if (await this.redis.set(`link:${slug}`, url, { NX: true, EX: TTL_SECONDS })) {
        return slug;
      }
    }
    throw new Error("no free slug");
  }

  async visit(slug: string): Promise<string | null> {
    const url: string | null = await this.redis.get(`link:${slug}`);
    if (url !== null) {
      await this.redis.incr(`hits:${slug}`);
    }
    return url;
  }

  async hits(slug: string): Promise<number> {
    return Number((await this.redis.get(`hits:${slug}`)) ?? 0);
  }
}

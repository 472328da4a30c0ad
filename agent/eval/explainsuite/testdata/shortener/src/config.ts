import "dotenv/config";

export interface Config {
  port: number;
  redisUrl: string;
  apiKey: string;
}

export function loadConfig(): Config {
  const apiKey: string | undefined = process.env.API_KEY;
  if (!apiKey) {
    throw new Error("API_KEY is not set");
  }
  return {
    port: Number(process.env.PORT ?? 4100),
    redisUrl: process.env.REDIS_URL ?? "redis://localhost:6379",
    apiKey,
  };
}

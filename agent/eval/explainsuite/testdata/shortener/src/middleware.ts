import { createHash, timingSafeEqual } from "node:crypto";
import type { NextFunction, Request, RequestHandler, Response } from "express";
import { ZodError } from "zod";

const WINDOW_MS: number = 60_000;
const MAX_REQUESTS: number = 20;

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

export function requireApiKey(apiKey: string): RequestHandler {
  return (req: Request, res: Response, next: NextFunction): void => {
    if (timingSafeEqual(digest(req.get("x-api-key") ?? ""), digest(apiKey))) {
      return next();
    }
    res.status(401).json({ error: "wrong key" });
  };
}

// A fixed window, counted in memory for each IP address.
export function rateLimit(): RequestHandler {
  const counts: Map<string, number> = new Map();
  setInterval((): void => counts.clear(), WINDOW_MS).unref();
  return (req: Request, res: Response, next: NextFunction): void => {
    const count: number = (counts.get(req.ip ?? "") ?? 0) + 1;
    counts.set(req.ip ?? "", count);
    if (count <= MAX_REQUESTS) {
      return next();
    }
    res.status(429).json({ error: "too many requests" });
  };
}

export function handleError(error: unknown, _req: Request, res: Response, _next: NextFunction): void {
  if (error instanceof ZodError) {
    res.status(400).json({ error: error.issues });
    return;
  }
  console.error(error);
  res.status(500).json({ error: "internal error" });
}

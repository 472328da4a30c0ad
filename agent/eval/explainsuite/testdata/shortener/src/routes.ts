import { type Request, type Response, Router } from "express";
import { z } from "zod";
import { rateLimit, requireApiKey } from "./middleware.js";
import type { LinkStore } from "./store.js";

type SlugRequest = Request<{ slug: string }>;

const NewLink: z.ZodType<{ url: string }> = z.object({
  url: z.string().url().startsWith("https://").max(2048),
});

export function routes(store: LinkStore, apiKey: string): Router {
  const router: Router = Router();

  router.post("/links", rateLimit(), requireApiKey(apiKey), async (req: Request, res: Response): Promise<void> => {
    res.status(201).json({ slug: await store.create(NewLink.parse(req.body).url) });
  });

  router.get("/links/:slug/stats", async (req: SlugRequest, res: Response): Promise<void> => {
    res.json({ hits: await store.hits(req.params.slug) });
  });

  router.get("/:slug", async (req: SlugRequest, res: Response): Promise<void> => {
    const url: string | null = await store.visit(req.params.slug);
    if (url === null) {
      res.sendStatus(404);
      return;
    }
    res.redirect(302, url);
  });

  return router;
}

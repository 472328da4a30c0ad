import express, { type Express } from "express";
import { createClient, type RedisClientType } from "redis";
import { type Config, loadConfig } from "./config.js";
import { handleError } from "./middleware.js";
import { routes } from "./routes.js";
import { LinkStore } from "./store.js";

const config: Config = loadConfig();
const redis: RedisClientType = createClient({ url: config.redisUrl });
await redis.connect();

const app: Express = express();
app.use(express.json());
app.use(routes(new LinkStore(redis), config.apiKey));
app.use(handleError);
app.listen(config.port);

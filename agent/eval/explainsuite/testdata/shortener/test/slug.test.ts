import { expect, test } from "vitest";
import { newSlug } from "../src/slug.js";

test("a slug has seven unambiguous characters", (): void => {
  expect(newSlug()).toMatch(/^[2-9a-km-np-z]{7}$/);
});

import { randomInt } from "node:crypto";

// Leaves out 0, 1, l and o, which are easily confused.
const ALPHABET: string = "23456789abcdefghijkmnpqrstuvwxyz";
const SLUG_LENGTH: number = 7;

export function newSlug(): string {
  return Array.from({ length: SLUG_LENGTH }, (): string => ALPHABET[randomInt(ALPHABET.length)]).join("");
}

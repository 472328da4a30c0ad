// @ts-check
// Node loads this before each program of a suite. It has Jest and Vitest write a report into this folder.
"use strict";

/** @type {string[]} */
const args = process.argv;
/** @type {string} */
const program = (args[1] || "").replace(/\\/g, "/");
/** @type {string | undefined} */
const runner = /\/react-scripts\/scripts\/test\.js$/.test(program) ? "jest" : (/\/(jest|vitest)(\.m?js)?$/.exec(program) || [])[1];

if (runner && !process.env.TENON_REPORTING && !args.some((arg) => arg === "--" || /^--outputFile(\.json)?(=|$)/.test(arg))) {
  process.env.TENON_REPORTING = "1"; // A runner that a test starts is no part of the suite.
  /** @type {string} */
  const report = require("path").join(__dirname, `${process.pid}-${Date.now()}.json`);
  if (runner === "jest") {
    args.push("--json", `--outputFile=${report}`);
  } else {
    args.push("--reporter=default", "--reporter=json", `--outputFile.json=${report}`);
  }
}

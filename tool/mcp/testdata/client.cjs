// Uses the sample server, at a URL or as a program, through the official client, and prints what it saw.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

async function main(target, token) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    target.startsWith("http://")
      ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${token}` } } })
      : new StdioClientTransport({ command: target, env: { SERVE_SAMPLE: "1" } }),
  );
  const call = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    return (result.isError ? "error: " : "") + result.content[0].text;
  };
  console.log(JSON.stringify({
    instructions: client.getInstructions(),
    tools: (await client.listTools()).tools.map((tool) => tool.name).sort().join(),
    next: await call("next", { id: 40 }),
    shout: await call("shout", { task: "hi" }),
    invalid: await call("next", { id: "forty" }),
  }));
  await client.close();
}

main(...process.argv.slice(2));

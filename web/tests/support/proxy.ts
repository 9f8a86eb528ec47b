import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { atEnd, type Owner } from "./cleanup.ts";

/** Serves a port of ours under a prefix, which Jupyter's proxy strips and Open OnDemand's keeps. */
export async function startProxy(owner: Owner, port: number, prefix: string, strips: boolean) {
  const state = { up: true, port };
  const strays: string[] = [];
  const server = createServer((incoming, outgoing) => {
    const path = incoming.url ?? "";
    const refuse = (status: number) =>
      outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(status).end("<h1>No</h1>");
    if (!path.startsWith(prefix)) {
      strays.push(path);
      refuse(404);
    } else if (!state.up) {
      refuse(502);
    } else {
      const forwarded = strips ? path.slice(prefix.length).replace(/^\/?/, "/") : path;
      const upstream = request({ host: "127.0.0.1", port: state.port, path: forwarded, agent: false }, (answer) => {
        outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
        answer.on("error", () => outgoing.destroy()).pipe(outgoing);
      });
      upstream.on("error", () => refuse(502)).end();
      outgoing.on("close", () => upstream.destroy());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(owner, () => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`,
    /** The requests that missed the prefix. */
    strays,
    cut() {
      state.up = false;
      server.closeAllConnections();
    },
    mend(newPort = port) {
      Object.assign(state, { up: true, port: newPort });
    },
  };
}

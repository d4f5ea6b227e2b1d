import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const actions = {
  "invoice.paid": (invoice) => console.log(`Send a receipt for ${invoice.id}`),
};

createServer(async (request, response) => {
  try {
    const event = await json(request);
    if (!Object.hasOwn(actions, event.type)) throw new Error(`no action for ${event.type}`);
    actions[event.type](event.data.object);
    response.writeHead(204).end();
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
}).listen(3000, "127.0.0.1", () => console.log("Listening on port 3000"));

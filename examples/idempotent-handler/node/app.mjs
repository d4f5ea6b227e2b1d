import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import pg from "pg";
import { Webhook } from "standardwebhooks";

const webhook = new Webhook(process.env.APP_SECRET);
const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
// Without these listeners, a lost connection would end the process.
pool.on("error", console.error);
pool.on("connect", (db) => db.on("error", console.error));

async function record(key, invoice) {
  const db = await pool.connect();
  try {
    await db.query("BEGIN");
    const mark = await db.query("INSERT INTO handled_calls (key) VALUES ($1) ON CONFLICT DO NOTHING", [key]);
    if (mark.rowCount === 1) {
      await db.query("INSERT INTO payments VALUES ($1, $2)", [invoice.id, invoice.customer]);
    }
    await db.query("COMMIT");
    db.release();
  } catch (error) {
    db.release(true); // closing the connection rolls the transaction back
    throw error;
  }
}

createServer(async (request, response) => {
  let event;
  try {
    event = webhook.verify(await text(request), request.headers);
  } catch {
    response.writeHead(401).end("bad signature");
    return;
  }
  try {
    await record(request.headers["webhook-id"], event.data.object);
    response.writeHead(204).end();
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
}).listen(3000, "127.0.0.1", () => console.log("Listening on port 3000"));

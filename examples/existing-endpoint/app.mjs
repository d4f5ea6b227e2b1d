import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import Stripe from "stripe";

createServer(async (request, response) => {
  try {
    const signature = request.headers["stripe-signature"];
    const event = Stripe.webhooks.constructEvent(await buffer(request), signature, process.env.STRIPE_WEBHOOK_SECRET);
    console.log(`Verified ${event.id}`);
    response.writeHead(200).end();
  } catch (error) {
    response.writeHead(400).end(error.message);
  }
}).listen(3000, "127.0.0.1", () => console.log("Listening on port 3000"));

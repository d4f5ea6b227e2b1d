import os

import psycopg
from flask import Flask, request
from standardwebhooks import Webhook, WebhookVerificationError

app = Flask(__name__)
webhook = Webhook(os.environ["APP_SECRET"])


def record(key, invoice):
    # Leaving this block commits the transaction, and an exception rolls it back.
    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        mark = db.execute("INSERT INTO handled_calls (key) VALUES (%s) ON CONFLICT DO NOTHING", [key])
        if mark.rowcount == 1:
            db.execute("INSERT INTO payments VALUES (%s, %s)", [invoice["id"], invoice["customer"]])


@app.post("/")
def handle():
    try:
        event = webhook.verify(request.get_data(), dict(request.headers))
    except (WebhookVerificationError, ValueError):
        return "bad signature", 401
    record(request.headers["Webhook-Id"], event["data"]["object"])  # Flask answers an exception with 500
    return "", 204

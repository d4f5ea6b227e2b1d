CREATE TABLE subscriptions (
    id      text PRIMARY KEY,
    status  text NOT NULL,
    changes integer NOT NULL DEFAULT 1
);

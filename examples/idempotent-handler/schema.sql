CREATE TABLE handled_calls (key text PRIMARY KEY, handled_at timestamptz NOT NULL DEFAULT now());
CREATE TABLE payments (invoice text NOT NULL, customer text NOT NULL);

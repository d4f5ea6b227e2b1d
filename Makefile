# Flags for go test, such as TESTFLAGS=-race or TESTFLAGS='-run Restart -v'.
TESTFLAGS ?=

.PHONY: build run lint test test-full bench

build:
	CGO_ENABLED=0 go build -o bin/hookline ./cmd/hookline

run: build
	@test -e hookline.yaml || bin/hookline init >/dev/null
	@exec bin/hookline dev --demo-traffic

lint:
	golangci-lint run --build-tags full ./...

# Needs Go and npm.
test:
	go test -timeout 15m $(TESTFLAGS) ./...

# Also needs Java 17 or later, Maven, PostgreSQL and PgBouncer. Each package starts a broker of
# its own, so few run at once.
test-full:
	HOOKLINE_TEST_KAFKA=apache go test -tags full -count 1 -p 2 -timeout 25m $(TESTFLAGS) ./...

# ROW=name runs one row. Needs Linux, Java, Maven, the peers' folder (SHARED) and BENTO: see docs/performance.md.
SHARED ?= ../shared
bench: build
	go run ./bench -shared $(SHARED) -row '$(ROW)' $(BENCHFLAGS)

# Flags for go test, such as TESTFLAGS=-race or TESTFLAGS='-run Restart -v'.
TESTFLAGS ?=

.PHONY: build run lint test test-full test-kafka3 bench dist image image-root chaos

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

# Also needs Java 17 or later, Maven, PostgreSQL, PgBouncer, Chromium, Helm, kube-apiserver and etcd.
# Each package starts a broker of
# its own, so few run at once.
test-full:
	HOOKLINE_TEST_KAFKA=apache go test -tags full -count 1 -p 2 -timeout 25m $(TESTFLAGS) ./...

# The end-to-end tests on the last Kafka 3. Needs what test-full does.
test-kafka3:
	HOOKLINE_TEST_KAFKA=apache HOOKLINE_TEST_KAFKA_VERSION=3.9.2 go test -tags full -count 1 -timeout 25m $(TESTFLAGS) ./e2e

# ROW=name runs one row, and BODIES names a folder of real Stripe events. Needs Linux, Java, Maven and BENTO: see docs/performance.md.
bench: build
	go run ./bench -row '$(ROW)' -bodies '$(BODIES)' $(BENCHFLAGS)

# The version of an archive or an image is the tag that is checked out, or else names the commit.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD))
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
DIST ?= dist
DISTFLAGS ?= -trimpath
RELEASE = $(DISTFLAGS) -ldflags='-s -X $(shell go list -m)/cmd/hookline/internal/commands.stampedVersion=$(VERSION)'

# Needs Helm.
dist:
	mkdir -p $(DIST) && rm -rf $(DIST)/hookline[_-]*
	set -e; for platform in $(PLATFORMS); do \
		name=hookline_$(VERSION:v%=%)_$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%_*} GOARCH=$${platform#*_} go build $(RELEASE) -o $(DIST)/$$name/hookline ./cmd/hookline; \
		cp -R LICENSE $(wildcard *.md) docs $(DIST)/$$name; \
		tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
	done
	helm package deploy/helm --version $(VERSION:v%=%) --app-version $(VERSION:v%=%) --destination $(DIST)
	cd $(DIST) && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) hookline[_-]* > checksums.txt

# The files of the image. The build tag leaves out the loader of dev's ClickHouse, which alone needs a C library.
ARCH ?= $(shell go env GOARCH)
CA_BUNDLE ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))
ROOT = $(DIST)/image/root
image-root:
	rm -rf $(ROOT)
	umask 022 && mkdir -p $(addprefix $(ROOT)/,etc/ssl/certs etc/hookline usr/share var/lib/hookline tmp) && chmod 1777 $(ROOT)/tmp
	CGO_ENABLED=0 GOOS=linux GOARCH=$(ARCH) go build -tags static $(RELEASE) -o $(ROOT)/usr/local/bin/hookline ./cmd/hookline
	install -m 644 $(CA_BUNDLE) $(ROOT)/etc/ssl/certs/ca-certificates.crt
	install -m 644 "$$(go env GOROOT)/lib/time/zoneinfo.zip" $(ROOT)/usr/share/zoneinfo.zip
	chmod -R a+rX $(ROOT)

# Needs Podman, and neither a Docker engine nor a network.
IMAGE ?= hookline:$(VERSION:v%=%)
PODMAN ?= podman
image: image-root
	$(PODMAN) build --pull-never --network=none --platform linux/$(ARCH) --build-context build=$(DIST) --tag $(IMAGE) .
	rm -f $(DIST)/image/hookline.tar
	$(PODMAN) save --output $(DIST)/image/hookline.tar $(IMAGE)

# The long run of docs/reliability.md: needs what test-full does. CHAOSFLAGS takes -seed, -events, -faults, -rate, -within and -keep.
chaos:
	go test -tags full -count 1 -timeout 2h -v ./loadtest/chaos -run TestChaos -args -events 1000000 -faults 72 -rate 1500 -within 0 $(CHAOSFLAGS)

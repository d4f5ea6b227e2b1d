FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /hookline ./cmd/hookline

# Not scratch: the binary links glibc, to load dev's ClickHouse.
FROM debian:stable-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /hookline /usr/local/bin/
RUN install -d -o 65532 -g 65532 /var/lib/hookline
USER 65532:65532
WORKDIR /etc/hookline
EXPOSE 8080 8081
ENTRYPOINT ["hookline"]
CMD ["serve", "--data-dir", "/var/lib/hookline"]

# `make image` compiles on the host, and gives its own folder in place of this stage.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN make image-root DIST= ARCH=$TARGETARCH

FROM scratch
COPY --from=build /image/root/ /
COPY --from=build --chown=65532:65532 /image/root/var/lib/ /var/lib/
ENV PATH=/usr/local/bin ZONEINFO=/usr/share/zoneinfo.zip
USER 65532:65532
WORKDIR /etc/hookline
EXPOSE 8080 8081
ENTRYPOINT ["hookline"]
CMD ["serve", "--data-dir", "/var/lib/hookline"]

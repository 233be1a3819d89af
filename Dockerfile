# One image with the three programs, as static binaries. It runs `linklet` unless told
# `shortener` or `redirector`.

FROM rust:1.95-alpine AS build
RUN apk add --no-cache build-base ca-certificates linux-headers
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --profile dist --locked -p linklet -p linklet-shortener -p linklet-redirector \
    && mkdir -p /image/usr/local/bin /image/etc/ssl/certs /image/data \
    && mkdir -m 1777 /image/tmp \
    && cp target/dist/linklet target/dist/shortener target/dist/redirector /image/usr/local/bin/ \
    && cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ \
    && cp LICENSE /image/ \
    && chown 65532:65532 /image/data

FROM scratch
COPY --from=build /image/ /
# No store URL: `linklet` then uses /data/linklet.db, and the two services refuse to start.
ENV PATH=/usr/local/bin LINKLET_LISTEN=0.0.0.0:8080
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=90s CMD ["linklet", "health"]
CMD ["linklet"]

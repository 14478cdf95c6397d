ARG BUILD_IMAGE=node:24.22.2-slim
# Needs only `node` on its PATH. Node 24.17 to 24.19 refuse a certificate for an IPv6 address.
ARG RUNTIME_IMAGE=node:24.22.2-slim

# The bundle is the same for every architecture, so it is built on the builder's own.
FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js

FROM $RUNTIME_IMAGE
LABEL org.opencontainers.image.title=gitops-resync org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /source/LICENSE /source/dist /app/
# glibc gives each of Node's helper threads an arena of its own, and what they free there stays resident.
ENV MALLOC_ARENA_MAX=2
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
EXPOSE 8080
# No shell in between: the program gets SIGTERM, and releases its Lease.
# By default V8 sizes its heap for throughput, and the garbage of one large list would stay resident.
ENTRYPOINT ["node", "--max-semi-space-size=2", "--optimize-for-size", "/app/gitops-resync.js"]
CMD ["run", "--listen", ":8080"]

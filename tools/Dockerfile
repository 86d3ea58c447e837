# The release workflow builds this, with each machine's chartproof in image/MACHINE.
FROM debian:bookworm-slim AS base
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git && rm -r /var/lib/apt/lists

FROM base AS programs
RUN apt-get update && apt-get install --yes --no-install-recommends curl
COPY tools/get.sh /tools/
RUN /tools/get.sh helm /programs 4.2.0 && /tools/get.sh kustomize /programs 5.8.1 && /tools/get.sh helmfile /programs 1.5.2

FROM base
ARG TARGETARCH
COPY --from=programs /programs/ /usr/local/bin/
COPY image/$TARGETARCH/chartproof /usr/local/bin/
COPY LICENSE NOTICE /usr/share/doc/chartproof/
# A CI system checks the repository out as another user.
RUN git config --system --add safe.directory '*'
# There is no entry point, since GitLab starts a shell.
CMD ["chartproof", "--help"]

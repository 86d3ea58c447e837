name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: macos-latest, target: x86_64-apple-darwin}
          - {runner: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - shell: bash
        env:
          TARGET: ${{ matrix.target }}
        run: |
          grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml # the action downloads that version
          rustup target add "$TARGET"
          cargo install --locked --profile dist --path . --target "$TARGET" --root stage
          cp README.md LICENSE NOTICE stage/bin
          tar -czf "chartproof-$GITHUB_REF_NAME-$TARGET.tar.gz" -C stage/bin .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: chartproof-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum chartproof-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes chartproof-*.tar.gz SHA256SUMS

  image:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: "*-linux-gnu"
          merge-multiple: true
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - env:
          TOKEN: ${{ github.token }}
        run: |
          mkdir -p image/amd64 image/arm64
          tar -xzf chartproof-*-x86_64-*.tar.gz -C image/amd64
          tar -xzf chartproof-*-aarch64-*.tar.gz -C image/arm64
          docker buildx build --file tools/Dockerfile --load --tag trial .
          docker run --rm --volume "$PWD:/work" --workdir /work trial chartproof check examples/hello --base HEAD
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          tags=(--tag "$image:${GITHUB_REF_NAME#v}")
          [[ $GITHUB_REF_NAME == *-* ]] || tags+=(--tag "$image:latest")
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker buildx build --file tools/Dockerfile --platform linux/amd64,linux/arm64 --push \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            "${tags[@]}" .

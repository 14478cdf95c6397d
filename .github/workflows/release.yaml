name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  release:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
      # For signing without a key.
      id-token: write
    env:
      # A variable of the repository: the host that the image and the chart go to.
      HOST: ${{ vars.REGISTRY_HOST }}
      REGISTRY: ${{ vars.REGISTRY_HOST }}/${{ github.repository_owner }}
    steps:
      - name: Check the registry
        run: ': "${HOST:?set the repository variable REGISTRY_HOST}"'
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24.22.2
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3
      - uses: sigstore/cosign-installer@v3
      # Helm and cosign use Docker's sign-in too.
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY_HOST }}
          username: ${{ vars.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - run: npm ci
      - run: scripts/release.sh build "$GITHUB_REF_NAME" "$REGISTRY" "$RUNNER_TEMP/release"
      - run: scripts/release.sh publish "$GITHUB_REF_NAME" "$REGISTRY" "$RUNNER_TEMP/release"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

#!/usr/bin/env bash
# Builds a release into a folder, and publishes it. REGISTRY is a host and an owner, and TAG is vVERSION.
#
#   scripts/release.sh build   TAG REGISTRY FOLDER   needs npm and helm
#   scripts/release.sh publish TAG REGISTRY FOLDER   needs docker, cosign, helm and gh, all signed in
set -euo pipefail

fail() {
  echo "release: $1" >&2
  exit 1
}

[[ $# == 4 && $1 =~ ^(build|publish)$ ]] || fail 'give build or publish, the tag, the registry and a folder'
tag=$2
# Registries refuse upper case, which the name of a repository's owner may have.
registry=${3,,}
folder=$(realpath -m "$4")
cd "$(dirname "$0")/.."
version=$(node -p 'require("./package.json").version')
[[ $tag == "v$version" ]] || fail "the tag is $tag and package.json says $version: tag v$version, or raise the version"
image=$registry/gitops-resync
package=$folder/gitops-resync-$version.tgz
chart=$folder/chart/gitops-resync-$version.tgz

build() {
  mkdir -p "$folder/chart"
  npm pack --silent --pack-destination "$folder" >/dev/null
  cp dist/sbom.cdx.json "$folder"
  # Unlike the one in the repository, the published chart knows its image.
  cp -r charts/gitops-resync "$folder/chart"
  sed -i -e '/# Required. No image is published/d' -e "s|^  repository: ''|  repository: '$image'|" \
    "$folder/chart/gitops-resync/values.yaml"
  helm package "$folder/chart/gitops-resync" --destination "$folder/chart" >/dev/null
  rm -r "$folder/chart/gitops-resync"
  {
    printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: gitops-resync\n'
    helm template gitops-resync "$chart" --namespace gitops-resync
  } >"$folder/install.yaml"
}

publish() {
  [[ -f $package && -f $chart ]] || fail "$folder holds no release: run build first"
  docker buildx build --platform linux/amd64,linux/arm64 --tag "$image:$version" --push \
    --metadata-file "$folder/image.json" .
  local digest
  # A tag can be moved, so it is the digest that is signed.
  digest=$(node -p 'require(process.argv[1])["containerimage.digest"]' "$folder/image.json")
  cosign sign --yes "$image@$digest"
  helm push "$chart" "oci://$registry/charts"
  gh release create "$tag" --verify-tag --generate-notes "$package" "$folder/install.yaml" "$folder/sbom.cdx.json"
}

"$1"

# Tests each change. A tag like v1.2.3 that passes is then published; see docs/releasing.md.
name: Test and release
on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # The tests make namespaces of their own, and run a kubelet in them.
      options: --privileged --init
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container: debian:12
    permissions:
      contents: write
      packages: write
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates gh skopeo
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: |
          source scripts/lib/tools.sh
          [[ $GITHUB_REF_NAME == "v$version" ]] || die "the tag is $GITHUB_REF_NAME, but Chart.yaml has $version"
      - run: scripts/release --arch amd64,arm64 --repository "$GITHUB_REPOSITORY"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          source scripts/lib/tools.sh
          need_helm
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          skopeo copy --all "oci-archive:dist/downscaler_${version}_image.tar" "docker://$name:$version"
          helm push "dist/downscaler-$version.tgz" "oci://$name/charts"
          # The release is there already if it was made on GitHub's page, or if this job runs again.
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --title "downscaler $version" \
              --notes "What changes, and how to upgrade: $GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md"
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber

# A tag such as v1.2.3 drafts a release with every package. Nothing goes to a registry.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  packages:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - name: Install git, so that the checkout is a repository
        run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(tools/version.sh)"
      - name: Build
        run: |
          git config --global --add safe.directory "$PWD"
          # The core's tests need IPv6 and multicast, which a container may lack.
          DEB_BUILD_OPTIONS=nocheck RPMBUILD_OPTIONS="--without check" ./dev package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            build/dist/*
            !build/dist/*.whl
          if-no-files-found: error

  wheels:
    needs: packages
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: packages
          path: dist
      - name: Build the image
        run: docker build --file packaging/python/Dockerfile --tag localhost/sixphase-wheels .
      - name: Build the wheels from the sdist
        run: pipx run 'cibuildwheel~=4.4' "dist/sixphase-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  release:
    needs: wheels
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release
        working-directory: dist
        run: |
          sha256sum -- * > ../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./* ../SHA256SUMS
      - name: Tag the Go module, whose tags begin with its folder
        run: gh api "repos/$GH_REPO/git/refs" -f "ref=refs/tags/bindings/go/$GITHUB_REF_NAME" -f "sha=$GITHUB_SHA"

#!/usr/bin/env bash
# Lints the GitHub workflows and the shell in them.
# shellcheck source=deploy/checks/lib.sh
source "$(dirname "$0")/lib.sh"
use_debian shellcheck shellcheck
use actionlint 1.7.12 actionlint

actionlint .github/workflows/*.yml
passed "actionlint finds nothing"

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
grep -qFx "appVersion: $version" deploy/helm/linklet/Chart.yaml || fail "the chart is not for $version"
grep -qF "FROM rust:$rust-" Dockerfile || fail "the Dockerfile does not build with Rust $rust"
passed "the chart and the Dockerfile agree with Cargo.toml"

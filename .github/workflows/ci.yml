# Checks on each push. On main, staging and then, once approved, prod. docs/pipeline.md has the set-up.
name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    # A pull request from a branch of this repository has been checked as a push.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name != github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  staging:
    needs: checks
    if: github.event_name == 'push' && github.ref == 'refs/heads/main' && vars.AWS_REGION != ''
    uses: ./.github/workflows/deploy.yml
    with:
      stage: staging
    permissions:
      contents: read
      id-token: write

  prod:
    needs: staging
    uses: ./.github/workflows/deploy.yml
    with:
      stage: prod
    permissions:
      contents: read
      id-token: write

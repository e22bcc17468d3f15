# Copy to .github/workflows/irguard.yml, edit the step "Install", and make `irguard` the required check.
# It gates suites and pinned tests alike, and needs no GPU.
name: kernels

# Never use pull_request_target here: these jobs run the pull request's code. They need no secret, and GitHub takes
# SARIF from any pull_request run, so a pull request from a fork gets the same checks and annotations.
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  # An index of CPU builds of torch. With none, pip fetches a GPU build of several gigabytes.
  TORCH_INDEX_URL: ""

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false # the merge needs every shard's file
      matrix:
        shard: [1, 2, 3, 4] # any number of them, from 1 up
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false

      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: pyproject.toml

      # Install irguard, and the release of Triton or FlyDSL that the goldens were blessed with: a CPU build of torch
      # brings no Triton. Pinned tests also need pytest, and all that they import.
      - &install
        name: Install
        run: |
          pip install torch ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"}
          pip install -e '.[dev]'

      # Flavors, IR and results. A cache is never overwritten, so each run saves its own and starts from the latest.
      - uses: actions/cache/restore@v5
        id: cache
        with:
          path: ~/.cache/irguard
          key: irguard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: irguard-${{ matrix.shard }}-

      - name: Compare with the goldens
        run: |
          mkdir -p "$RUNNER_TEMP/shards"
          irguard check --shard "$SHARD/$SHARDS" --shard-file "$RUNNER_TEMP/shards/check-$SHARD.json"

      - name: Run on the emulator
        if: ${{ !cancelled() }}
        run: irguard run --device emulator --shard "$SHARD/$SHARDS" --shard-file "$RUNNER_TEMP/shards/run-$SHARD.json"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shards
          overwrite: true # when a job is run again

      # Saved after a failure too: that is when the next run comes soonest.
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() }}
        with:
          path: ~/.cache/irguard
          key: ${{ steps.cache.outputs.cache-primary-key }}

  irguard:
    needs: shard
    if: ${{ always() }} # GitHub counts a required check that was skipped as passed
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0 # old IR that is not in the cache is rebuilt from history
      - *python
      - *install

      - uses: actions/cache/restore@v5
        with:
          path: ~/.cache/irguard
          key: irguard-1-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: irguard-1-

      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards

      - name: Judge the comparison with the goldens
        run: |
          mkdir -p "$RUNNER_TEMP/reports"
          irguard merge "$RUNNER_TEMP"/shards/check-*.json

      - name: Judge the run on the emulator
        if: ${{ !cancelled() }}
        run: |
          irguard merge "$RUNNER_TEMP"/shards/run-*.json \
            --html "$RUNNER_TEMP/reports/run.html" --sarif "$RUNNER_TEMP/reports/run.sarif"

      # A pull request is checked out as a merge into its base, which is therefore HEAD^1. With --base, the
      # report also shows drift that the pull request has blessed.
      - name: Report the drift
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: |
          irguard diff --base HEAD^1 --format markdown >> "$GITHUB_STEP_SUMMARY"
          irguard diff --base HEAD^1 --format html --isa --output "$RUNNER_TEMP/reports/drift.html" \
            --sarif "$RUNNER_TEMP/reports/drift.sarif"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: ${{ runner.temp }}/reports
          overwrite: true

  # Puts findings on the lines of a pull request. It is the only job that may write, so it runs none of the project's
  # code. A private repository needs GitHub's code scanning for it; without that, delete this job.
  annotate:
    needs: irguard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - *checkout

      - uses: actions/download-artifact@v8
        with:
          name: reports
          path: ${{ runner.temp }}/reports

      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/reports

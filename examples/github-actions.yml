# Copy to .github/workflows/irguard.yml. It needs no GPU.
name: kernels

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write # to put findings on the lines of a pull request

jobs:
  irguard:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # old IR that is not in the cache is rebuilt from history

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: pyproject.toml

      - name: Install
        # The project's dev extra names irguard. Set the repository variable TORCH_INDEX_URL to an index of
        # CPU builds of torch, or pip fetches a GPU build of several gigabytes.
        env:
          TORCH_INDEX_URL: ${{ vars.TORCH_INDEX_URL }}
        run: |
          pip install torch ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"}
          pip install -e '.[dev]'

      # Flavors, IR and results. A cache is never overwritten, so each run saves its own and starts from the latest.
      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: ~/.cache/irguard
          key: irguard-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: irguard-${{ runner.os }}-

      - name: Compare with the goldens
        run: mkdir "$RUNNER_TEMP/sarif" && irguard check

      - name: Run on the emulator
        if: ${{ !cancelled() }}
        run: irguard run --device emulator --sarif "$RUNNER_TEMP/sarif/run.sarif"

      # A pull request is checked out as a merge into its base, which is therefore HEAD^1. With --base, the
      # report also shows drift that the pull request has blessed.
      - name: Report the drift
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: |
          irguard diff --base HEAD^1 --format markdown >> "$GITHUB_STEP_SUMMARY"
          irguard diff --base HEAD^1 --format html --isa --output "$RUNNER_TEMP/drift.html" \
            --sarif "$RUNNER_TEMP/sarif/drift.sarif"

      # A private repository needs GitHub's code scanning to be enabled for this.
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() }}
        with:
          sarif_file: ${{ runner.temp }}/sarif

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        with:
          name: drift-report
          path: ${{ runner.temp }}/drift.html

      # Saved after a failure too: that is when the next run comes soonest.
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: ~/.cache/irguard
          key: ${{ steps.cache.outputs.cache-primary-key }}

# Fails when a claim differs from the ledger. docs/ci.md explains it.
name: claims

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  claims:
    runs-on: ubuntu-latest
    env:
      TORCH_INDEX: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
          cache: pip
          cache-dependency-path: requirements.txt

      - name: Restore the weights
        id: weights
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/huggingface/hub
          key: weights-${{ hashFiles('fixtures/models.toml') }}
          restore-keys: weights-

      # A cache cannot be overwritten, so each run saves its own and restores the newest.
      # The cache itself drops what a changed engine cannot use.
      - name: Restore the measurements
        id: measurements
        uses: actions/cache/restore@v4
        with:
          path: .pytest_cache/d/claims
          key: measurements-${{ hashFiles('requirements.txt') }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: measurements-${{ hashFiles('requirements.txt') }}-

      - name: Judge the claims
        timeout-minutes: 60
        run: >-
          make claims ARGS="--claims-html=reports/claims.html --claims-json=reports/claims.json
          --claims-markdown=reports/claims.md --junitxml=reports/junit.xml -o junit_family=xunit1"

      - name: Write the job summary
        if: always() && hashFiles('reports/claims.md') != ''
        run: cat reports/claims.md >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the reports
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: claims-report
          path: reports/

      - name: Save the measurements
        if: always() && hashFiles('.pytest_cache/d/claims/*') != ''
        uses: actions/cache/save@v4
        with:
          path: .pytest_cache/d/claims
          key: ${{ steps.measurements.outputs.cache-primary-key }}

      # Only after a run that reached its end, lest half a download be kept under this key.
      - name: Save the weights
        if: always() && steps.weights.outputs.cache-hit != 'true' && hashFiles('reports/claims.json') != ''
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/huggingface/hub
          key: ${{ steps.weights.outputs.cache-primary-key }}

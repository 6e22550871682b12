# 10,000 runs in four jobs. It expects upset among the project's npm packages, and `make` to build ./program.
name: faults
on: pull_request

jobs:
  prepare:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - run: make program
      # Built once, as every shard must run the same bytes.
      - uses: actions/upload-artifact@v4
        with: { name: program, path: program }

  shard:
    needs: prepare
    runs-on: ubuntu-22.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: program }
      - run: sudo apt-get install binutils bubblewrap libunwind8 && npm ci && chmod +x program
      - run: >
          npx upset inject --seed 1 --runs 10000 --fail-above sdc=2% --module program
          --shard ${{ matrix.shard }}/4 --out shard -- ./program
      - uses: actions/upload-artifact@v4
        with: { name: "shard-${{ matrix.shard }}", path: shard }

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { pattern: "shard-*" }
      - run: npm ci && npx upset merge shard-* --out whole
      - if: ${{ !cancelled() }}
        run: npx upset export whole --format markdown >> "$GITHUB_STEP_SUMMARY"

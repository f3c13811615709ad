# A GitHub Actions workflow that writes an eval case's pages with a real model each week, and has
# them judged. It reports, and never fails on a score. Copy it to .github/workflows/.
name: Judge the wiki
on:
  schedule: [{cron: "17 4 * * 1"}]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: stable}
      - run: go install github.com/picket/picket/examples/picket@latest
      - run: npm install --global @anthropic-ai/claude-code
      - run: picket --json wiki judge --case evals/CASE --live --client claude --max-calls 300 > verdicts.json
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - run: jq .scores verdicts.json >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: verdicts
          path: |
            verdicts.json
            evals/CASE/run.jsonl

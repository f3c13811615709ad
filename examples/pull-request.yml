# A GitHub Actions workflow that checks a pull request's description against its change, and
# shows the findings on the diff. Copy it to .github/workflows/, and set up your tests' tools in it.
name: Picket
on:
  pull_request:
    types: [opened, edited, reopened, synchronize]
permissions:
  actions: read # upload-sarif needs it in a private repository
  contents: read
  security-events: write
jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # This is the merge of the pull request, and its first parent is the base.
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      - run: go install github.com/picket/picket/examples/picket@latest
      # The base's policy judges, so a pull request cannot loosen its own rules.
      - run: printenv DESCRIPTION | picket verify --base HEAD^1 --trust-policy HEAD^1 --message - --sarif "$RUNNER_TEMP/picket.sarif"
        env:
          DESCRIPTION: ${{ github.event.pull_request.body }}
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: ${{ runner.temp }}/picket.sarif
          category: picket

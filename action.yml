name: auditor
description: Rule on the scores that a pull request claims for its models

inputs:
  claims:
    description: The claim files, as paths or globs, one a line
    default: "**/claim.toml"
  policy:
    description: The policy file. It is read from the base branch
    default: ""
  options:
    description: More options of auditor audit, such as --repeats 3
    default: ""
  comment:
    description: Whether to keep a comment on the pull request
    default: "true"
  name:
    description: The name of the uploaded reports. Each name keeps its own comment
    default: audit
  token:
    description: The token that writes the comment
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, inconclusive, fail or error
    value: ${{ steps.audit.outputs.verdict }}
  reports:
    description: The folder that holds the reports
    value: ${{ steps.audit.outputs.reports }}

runs:
  using: composite
  steps:
    # python -P keeps the branch's own files off the import path.
    - name: Install
      shell: bash
      run: |
        # Every installed version is held, since another one could change the model's predictions.
        python -P -m pip list --format=freeze --exclude auditor > "$RUNNER_TEMP/auditor-pins.txt"
        if ! python -P -m pip install --constraint "$RUNNER_TEMP/auditor-pins.txt" "$GITHUB_ACTION_PATH"; then
          echo "::error title=auditor::auditor was not installed. It changes none of the project's libraries, so if pip names a conflict above, raise that pin."
          exit 1
        fi
        if ! python -P -c "import weasyprint" >/dev/null 2>&1 && command -v apt-get >/dev/null; then
          as_root=$([ "$(id -u)" = 0 ] || echo sudo)
          $as_root apt-get update -qq
          $as_root apt-get install -y -qq libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0
        fi

    - name: Audit
      id: audit
      shell: bash
      env:
        AUDITOR_CLAIMS: ${{ inputs.claims }}
        AUDITOR_POLICY: ${{ inputs.policy }}
        AUDITOR_OPTIONS: ${{ inputs.options }}
        AUDITOR_BASE: ${{ github.base_ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}
        PYTHONSAFEPATH: "1"
      run: python -P -m auditor.action audit

    - name: Upload the reports
      id: upload
      continue-on-error: true
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.audit.outputs.reports }}
        overwrite: true

    - name: Publish
      shell: bash
      env:
        AUDITOR_REPORTS: ${{ steps.audit.outputs.reports }}
        AUDITOR_REPORTS_URL: ${{ steps.upload.outputs.artifact-url }}
        AUDITOR_RUN_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
        AUDITOR_COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
        AUDITOR_PULL_REQUEST: ${{ github.event.pull_request.number }}
        AUDITOR_COMMENT: ${{ inputs.comment }}
        AUDITOR_NAME: ${{ inputs.name }}
        AUDITOR_TOKEN: ${{ inputs.token }}
      run: python -P -m auditor.action publish

    - name: Rule
      shell: bash
      env:
        VERDICT: ${{ steps.audit.outputs.verdict }}
      run: |
        if [ "$VERDICT" != pass ]; then
          echo "::error title=auditor::The audit ended in: $VERDICT. See the job summary."
          exit 1
        fi

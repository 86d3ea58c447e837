name: chartproof
description: Proves what a pull request does to a Helm chart's renders, and to where its pods land
branding: {icon: anchor, color: blue}

inputs:
  args:
    description: Further arguments of `chartproof check`, split as a shell would but not expanded
    default: ""
  working-directory:
    description: Where to run
    default: "."
  version:
    description: The chartproof release to download, by default the action's own; `source` builds the action's checkout
    default: ""
  sha256:
    description: The digest that the release's archive must have, in place of the one that the release lists
    default: ""
  helm-version:
    description: The helm release to install
    default: 4.2.0
  kubeconform-version:
    description: The kubeconform release to install, or `none` for the built-in validator
    default: 0.7.0
  kustomize-version:
    description: The kustomize release to install if the repository needs one, or `none`
    default: 5.8.1
  helmfile-version:
    description: The helmfile release to install if the repository needs one, or `none`
    default: 1.5.2
  comment:
    description: Whether to keep one comment on the pull request up to date
    default: "true"
  comment-key:
    description: Tells this job's comment from another job's
    default: check
  token:
    description: For the comment
    default: ${{ github.token }}

outputs:
  status:
    description: 0 for a pass, 1 if the chart failed, 2 if the job could not be done
    value: ${{ steps.check.outputs.status }}
  reports:
    description: A folder with report.json, .md, .html, .sarif and .xml
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: key
      shell: bash
      run: |
        echo "source=$(cd "$GITHUB_ACTION_PATH" && find Cargo.lock src -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
        echo "repository=$REPOSITORY" >>"$GITHUB_OUTPUT"
      # Read before any other action has run, after which the context may name that one.
      env:
        REPOSITORY: ${{ github.action_repository || github.repository }}
    - id: programs
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/chartproof-bin
        key: chartproof-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.key.outputs.source }}-${{ inputs.version }}-${{ inputs.sha256 }}-${{ inputs.helm-version }}-${{ inputs.kubeconform-version }}-${{ inputs.kustomize-version }}-${{ inputs.helmfile-version }}
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        CHARTPROOF_VERSION: ${{ inputs.version }}
        CHARTPROOF_SHA256: ${{ inputs.sha256 }}
        CHARTPROOF_DOWNLOADS: ${{ env.CHARTPROOF_DOWNLOADS || format('https://github.com/{0}/releases/download', steps.key.outputs.repository) }}
        HELM_VERSION: ${{ inputs.helm-version }}
        KUBECONFORM_VERSION: ${{ inputs.kubeconform-version }}
        KUSTOMIZE_VERSION: ${{ inputs.kustomize-version }}
        HELMFILE_VERSION: ${{ inputs.helmfile-version }}
        WORKING_DIRECTORY: ${{ inputs.working-directory }}
    # Saved by hand, because actions/cache saves nothing when the gate fails.
    - if: steps.programs.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/chartproof-bin
        key: ${{ steps.programs.outputs.cache-primary-key }}
    - id: renders
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/chartproof-cache
        key: chartproof-cache-${{ runner.os }}-${{ inputs.comment-key }}-${{ github.sha }}
        restore-keys: chartproof-cache-${{ runner.os }}-${{ inputs.comment-key }}-
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/action/check.sh"'
      env:
        ARGS: ${{ inputs.args }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        MERGE_QUEUE_BASE: ${{ github.event.merge_group.base_sha }}
        CHARTPROOF_CACHE_DIR: ${{ runner.temp }}/chartproof-cache
    - if: steps.renders.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/chartproof-cache
        key: ${{ steps.renders.outputs.cache-primary-key }}
    - if: ${{ always() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/comment.sh"'
      env:
        BODY_FILE: ${{ steps.check.outputs.reports }}/report.md
        KEY: ${{ inputs.comment-key }}
        NUMBER: ${{ github.event.pull_request.number }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        TOKEN: ${{ inputs.token }}
    - shell: bash
      run: exit "${STATUS:-2}"
      env:
        STATUS: ${{ steps.check.outputs.status }}

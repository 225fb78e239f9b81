name: cargo discover
description: Fails on a function that your tests run but do not check
inputs:
  arguments:
    description: What follows `cargo discover`, split at white space
    default: check --workspace --format github
  working-directory:
    description: The folder of the workspace
    default: .
runs:
  using: composite
  steps:
    # From this action's own checkout, so the commit that you pin is the code that runs.
    - shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --target-dir "$RUNNER_TEMP/cargo-discover"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DISCOVER_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -f
        words=($DISCOVER_ARGUMENTS)
        unset DISCOVER_ARGUMENTS
        cargo discover "${words[@]}"

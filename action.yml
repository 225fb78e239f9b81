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
    # The program is built from this action's own checkout, so the commit that you pin is the code that runs.
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        sums=$(find Cargo.toml Cargo.lock build.rs src -type f | sort | git hash-object --stdin-paths)
        echo "hash=$({ echo "$sums $ImageOS"; rustc -vV; } | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: cached
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/cargo-discover/bin
        key: cargo-discover-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cached.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/cargo-discover" --target-dir "$RUNNER_TEMP/cargo-discover/build"
    # Saved here and not at the job's end, which a failing gate would skip.
    - if: steps.cached.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/cargo-discover/bin
        key: ${{ steps.cached.outputs.cache-primary-key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/cargo-discover/bin" >>"$GITHUB_PATH"
    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        DISCOVER_ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -f
        words=($DISCOVER_ARGUMENTS)
        unset DISCOVER_ARGUMENTS
        cargo discover "${words[@]}"

# Qualifies one commit on GPU nodes: the default branch each night, and any commit that a maintainer names.
# A trigger names a full hash, never a branch or a label, so a new head needs a new trigger.
# The commit's own code runs only in containers that get no token and no secret; the scripts around it come from the
# branch that holds this workflow. docs/qualification.md lists the variables and runners to set up.
name: hardware

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      commit:
        description: The full hash of the commit that you have reviewed
        required: true
        type: string
      profile:
        description: The profile, which is also the label of its runner
        required: true
        type: choice
        options: [h100, h200, b200, b200-8, b200-vllm, b60, b60-vllm]

permissions: {}

env:
  COMMIT: ${{ inputs.commit || github.sha }}

jobs:
  build:
    if: inputs.profile || vars.KVBRIDGE_NIGHTLY_PROFILES
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    outputs:
      sha256: ${{ steps.bundle.outputs.sha256 }}
      profiles: ${{ inputs.profile && format('["{0}"]', inputs.profile) || vars.KVBRIDGE_NIGHTLY_PROFILES }}
    steps:
      - name: Refuse anything but a full hash
        run: |
          [[ $COMMIT =~ ^[0-9a-f]{40}$ ]] || { echo "commit must be 40 lower-case hex digits" >&2; exit 2; }
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with:
          path: trusted
          sparse-checkout: deploy
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with:
          path: subject
          ref: ${{ env.COMMIT }}
          persist-credentials: false
      - name: Build the bundle
        id: bundle
        env:
          IMAGE: ${{ vars.KVBRIDGE_BUILD_IMAGE }}
        run: |
          trusted/deploy/in-container build "$IMAGE" subject kvbridge.tar.gz
          echo "sha256=$(sha256sum kvbridge.tar.gz | cut -d' ' -f1)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        with:
          name: bundle
          path: kvbridge.tar.gz
          if-no-files-found: error

  qualify:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        profile: ${{ fromJSON(needs.build.outputs.profiles) }}
    runs-on: [self-hosted, "${{ matrix.profile }}"]
    environment: hardware
    timeout-minutes: 120
    permissions:
      contents: read
    env:
      PROFILE: ${{ matrix.profile }}
      IMAGE: ${{ vars[format('KVBRIDGE_{0}{1}_IMAGE', startsWith(matrix.profile, 'b60') && 'INTEL' || 'NVIDIA', endsWith(matrix.profile, '-vllm') && '_VLLM' || '')] }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1  # v7.0.1
        with:
          sparse-checkout: deploy
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c  # v8.0.1
        with:
          name: bundle
          path: ${{ runner.temp }}/bundle
      - name: Check that it is the bundle that was built
        env:
          SHA256: ${{ needs.build.outputs.sha256 }}
        run: echo "$SHA256  $RUNNER_TEMP/bundle/kvbridge.tar.gz" | sha256sum --check
      # Exit 3 fails this step too: a runner that has lost its GPU must not look green.
      - name: Qualify, and check the report
        run: deploy/in-container qualify "$IMAGE" "$RUNNER_TEMP/bundle/kvbridge.tar.gz" "$PROFILE" "$COMMIT" "$RUNNER_TEMP/report"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f  # v7.0.0
        if: always()
        with:
          name: report-${{ matrix.profile }}-${{ env.COMMIT }}
          path: ${{ runner.temp }}/report

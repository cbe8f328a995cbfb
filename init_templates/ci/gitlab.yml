# Written by `harness ci`. It is yours to edit, and is never overwritten.
harness-audit:
  # The audit runs init.sh and your tests, so choose an image with the tools that they need.
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"{{source}}
  before_script:
    - |
      : "${HARNESS_SOURCE:?set this CI/CD variable to the Git URL of harness}"
      python3 -m venv "$HOME/.harness"
      "$HOME/.harness/bin/pip" install "git+$HARNESS_SOURCE"
      export PATH="$PATH:$HOME/.harness/bin"
  script:
    - |
      if [ "$CI_PIPELINE_SOURCE" = merge_request_event ]; then
        # The first of these is set only where HEAD is a trial merge.
        harness audit --hosted --retest "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}..HEAD"
      elif git merge-base --is-ancestor "$CI_COMMIT_BEFORE_SHA" HEAD 2>/dev/null; then
        harness audit --hosted "$CI_COMMIT_BEFORE_SHA..HEAD"
      else
        # A first or forced push has no base in this history.
        harness audit --hosted HEAD
      fi

#!/bin/sh
# Stands in for a coding agent: it copies in a feature's code and browser test, and says that it is done.
set -e
cp -R "$(dirname "$0")/features/$HARNESS_FEATURE/." .
harness done "$HARNESS_FEATURE"

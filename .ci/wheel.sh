#!/usr/bin/env bash
# Install as the README says, from a built wheel and from git, with run-time dependencies only,
# and use each outside the checkout. Usage: wheel.sh EMPTY_FOLDER
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
data="$root/../shared/data/methylation"
cd "$1"

# The README's first command makes the environment.
git clone -q "$root" clone
command=$(grep '^python3 -m venv .* && falconage score' clone/README.md)
(cd clone && bash -c "$command") | grep -c '^synthetic_' | grep -qx 40
export PATH="$PWD/clone/.venv/bin:$PATH"

scores() {
  falconage example demo
  falconage score demo/betas.csv --samples demo/samples.csv --acceleration -o demo.csv
  if [ -d "$data" ] || [ -n "${FALCONAGE_REQUIRE_SHARED:-}" ]; then
    falconage score "$data/gse55763_replicates.csv.gz" --clocks horvath2013,hannum,dnamphenoage \
      --samples "$data/gse55763_replicates_samples.csv" -o "$1"
    [ "$(grep -Ec '^GSM[0-9]+(,[0-9.]+){3}$' "$1")" = 72 ]
  else
    cp demo.csv "$1"
  fi
}

pip wheel -q --no-deps -w dist "$root"
[ "$(wc -c <dist/falconage-*.whl)" -lt 25000000 ]
pip install -q --no-deps --force-reinstall dist/falconage-*.whl
scores wheel.csv
falconage check
bash "$root/.ci/plugins.sh" "$PWD/clone/.venv/bin/python"

pip install -q --no-deps --force-reinstall "git+file://$root"
scores git.csv
cmp wheel.csv git.csv
echo "The wheel and the git install give the same scores."

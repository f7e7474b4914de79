#!/usr/bin/env bash
# Installs the committed project as users do, outside the checkout, and runs the demo, a photo job and the app.
# Usage: installs.sh PYTHON...
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'kill "${server:-}" 2>/dev/null || true; rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$project" clone
"$project/.venv/bin/python" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir wheel ./clone
"$project/.venv/bin/python" - <<'PYTHON'
from meshlos.simulate import Studio, random_table
from pathlib import Path

studio = Studio(random_table(3, pieces=["house"], models=3, on_terrain=0), cards=4)
Path("photos").mkdir()
for number, camera in enumerate(studio.walk_round(12, (1280, 960))):
    studio.photo(camera).write(Path("photos", f"{number}.jpg"))
PYTHON

for python in "$@"; do
    "$python" -m venv --clear env
    for source in wheel/*.whl "git+file://$project"; do
        env/bin/python -m pip uninstall --quiet --yes meshlos 2>/dev/null
        env/bin/python -m pip install --quiet --disable-pip-version-check "$source"
        rm -rf demo table tables
        env/bin/meshlos demo >/dev/null
        test -s demo/report.html
        env/bin/meshlos photos photos -o table >/dev/null
        env/bin/meshlos check table M1 M2 --rules mcp --picture shot.png >/dev/null
        env/bin/meshlos serve demo --port 0 --data tables >serve.log &
        server=$!
        env/bin/python - <<'PYTHON'
import json, re, time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

for _ in range(300):
    if found := re.search(r"http://127\S+", Path("serve.log").read_text()):
        break
    time.sleep(0.1)
get = build_opener(ProxyHandler({})).open
page = get(found[0], timeout=60).read().decode()
assert all(get(found[0] + file.lstrip("/")).read() for file in re.findall(r'(?:src|href)="([^":]+)"', page))
assert json.load(get(found[0] + "app/start"))
PYTHON
        kill "$server"
        wait "$server" || true
        echo "ok: $(env/bin/python -V), ${source%%:*}"
    done
done

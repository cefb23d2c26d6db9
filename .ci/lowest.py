"""Print each requirement of the product, pinned to the lowest version that pyproject.toml allows."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + [need for name in sys.argv[1:] for need in extras.get(name, [])]:
    if ">=" not in requirement:
        sys.exit(f"Give {requirement} its lowest version in pyproject.toml.")
    print(requirement.replace(">=", "==", 1))

"""Install napari-curvseg into .venv, then open the demo or run the tests.

python run.py demo
python run.py test [PYTEST ARGUMENTS]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": ("qt,teach", ["napari_curvseg", "demo"]),
    "test": ("dev,teach", ["pytest", "--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile"]),
}

# What Qt and OpenGL need on Debian and Ubuntu, and a screen for the tests.
WINDOW = """fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libgl1-mesa-dri libglib2.0-0
libglx-mesa0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0
libxcb-shape0 libxcb-xinerama0 libxkbcommon-x11-0"""
SCREEN = "xauth xvfb"


def run(*command: object) -> None:
    if status := subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(status)


def install_system_packages(names: list[str]) -> None:
    plan = subprocess.run(["apt-get", "--simulate", "--no-upgrade", "install", *names], capture_output=True)
    if plan.returncode or b"\nInst " in plan.stdout:
        print("Installing the system's libraries for Qt and OpenGL.", flush=True)
        apt = ["sudo"] * bool(os.geteuid()) + ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run(*apt, "update")
        run(*apt, "install", "--no-upgrade", "--no-install-recommends", *names)


def main(task: str = "", *arguments: str) -> None:
    if task not in TASKS:
        sys.exit(__doc__)
    extra, module = TASKS[task]
    if shutil.which("apt-get"):
        install_system_packages(f"{WINDOW} {SCREEN if task == 'test' else ''}".split())
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", symlinks=os.name != "nt")
    run(sys.executable, "-m", "pip", "--python", PYTHON, "install", "--quiet", "--editable", f".[{extra}]")
    run(PYTHON, "-m", *module, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])

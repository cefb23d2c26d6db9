"""Find the projects that have corrections."""

from pathlib import Path

from napari_curvseg.project import SUFFIX, Project, read_header


def project_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.suffix.lower() == SUFFIX else []
    return sorted([*path.glob(f"*{SUFFIX}"), *path.glob(f"projects/*{SUFFIX}")])


def edited_projects(path: Path, but: Path | None = None) -> list[Project]:
    """Those of a project's file, of a folder of them, or of a batch's folder."""
    files = [file for file in project_files(path) if not (but and file.samefile(but))]
    return [Project.open(file) for file in files if read_header(file).n_edits]

import copy
import shutil


def committed(project):
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "All")
    return project


def checked_out(project, folder):
    """The same project at another path."""
    other = copy.copy(project)
    other.root = shutil.copytree(project.root, folder, ignore=shutil.ignore_patterns("__pycache__"))
    return other

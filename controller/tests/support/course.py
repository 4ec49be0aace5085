"""Students' folders, and the lab commands as a student types them."""

import shutil

from p4qos._cli import main
from p4qos._course.catalogue import find_lab


def started(number, folder):
    assert main(["lab", "start", str(number), str(folder)]) == 0
    return folder


def solved(number, folder):
    lab = find_lab(str(number))
    started(number, folder)
    for name in lab.files:
        shutil.copyfile(lab.folder / "solution" / name, folder / name)
    return folder


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def checked(folder, capfd, *options):
    """The exit status of `lab check`, and all that it printed."""
    capfd.readouterr()
    status = main(["lab", "check", str(folder), *options])
    return status, "".join(capfd.readouterr())

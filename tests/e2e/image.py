"""Builds the Dockerfile with buildah, and starts a container of it as a kubelet would.

No registry is used: the base image is made of this machine's own Python.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pip

from tests.e2e.programs import ROOT, find, output_of, running, unavailable

# buildah opens these for writing before it mounts its own over them.
_BUILDAHS_FILES = ["/etc/hostname", "/etc/hosts", "/etc/resolv.conf", "/run/.containerenv"]


class Image:
    """All that buildah stores goes under `directory`."""

    def __init__(self, directory):
        if os.geteuid() != 0:
            unavailable("building and running the image needs root")
        self._directory = directory
        self._storage = [
            "--storage-driver=vfs",
            f"--root={directory / 'storage'}",
            f"--runroot={directory / 'run'}",
        ]
        self._make_base()
        self._buildah(
            "bud",
            "--isolation=chroot",
            "--pull-never",
            "--build-arg=BASE_IMAGE=localhost/base",
            f"--volume={self._download_wheels()}:/wheels:ro",
            "--tag=exporter",
            ROOT,
        )
        self.config = json.loads(self._buildah("inspect", "exporter"))["OCIv1"]["config"]
        self._container = self._buildah("from", "--pull-never", "exporter")
        self._root = Path(self._buildah("mount", self._container))

    def output_of(self, *arguments):
        """Runs the entry point to its end, as the image's own user."""
        command = [self._container, *self.config["Entrypoint"], *arguments]
        return self._buildah("run", "--isolation=chroot", "--", *command)

    @contextmanager
    def running(self, container, volumes, fields, secrets, log):
        """Runs a pod's container, in this machine's network. Yields the process that wraps it.

        `volumes` maps a volume's name to a directory, `fields` a fieldRef's path to its value, and
        `secrets` a Secret's name to its data.
        """
        environment = {
            variable["name"]: _value_of(variable, fields, secrets) for variable in container["env"]
        }
        arguments = [
            re.sub(r"\$\((\w+)\)", lambda name: environment[name[1]], argument)
            for argument in container["args"]
        ]
        security = container["securityContext"]
        options = [f"--user={security['runAsUser']}:{security['runAsGroup']}"]
        options += [f"--cap-drop={name}" for name in security["capabilities"]["drop"]]
        options += [f"--env={name}={value}" for name, value in environment.items()]
        # Mount points, which buildah cannot create under a read-only root.
        for path in ["/dev", "/proc", "/run", "/sys"]:
            (self._root / path.lstrip("/")).mkdir(exist_ok=True)
        for path in _BUILDAHS_FILES:
            (self._root / path.lstrip("/")).touch()
        for mount in container["volumeMounts"]:
            mode = "ro" if mount.get("readOnly") else "rw"
            options.append(f"--volume={volumes[mount['name']]}:{mount['mountPath']}:{mode}")
            (self._root / mount["mountPath"].lstrip("/")).mkdir(parents=True, exist_ok=True)
        command = [find("buildah"), *self._storage, "run", "--isolation=chroot", *options]
        command += ["--", self._container, *self.config["Entrypoint"], *arguments]
        # `buildah run` has no flag for a read-only root, and its children would outlive it. The
        # mount and the processes end with these namespaces.
        mode = "ro" if security["readOnlyRootFilesystem"] else "rw"
        steps = [f'mount --bind "$0{path}" "$0{path}"' for path in _BUILDAHS_FILES]
        steps += ['mount --rbind "$0" "$0"', f'mount -o remount,bind,{mode} "$0"', 'exec "$@"']
        namespaces = ["unshare", "--mount-proc", "--pid", "--kill-child"]
        command = [*namespaces, "sh", "-c", " && ".join(steps), self._root, *command]
        with running(command, log, env=os.environ | {"TMPDIR": str(self._directory)}) as process:
            yield process

    def _buildah(self, *arguments):
        return output_of("buildah", *self._storage, *arguments).strip()

    def _download_wheels(self):
        wheels = self._directory / "wheels"
        download = ["download", "--quiet", f"--dest={wheels}", "--constraint=constraints.txt"]
        subprocess.run(
            [sys.executable, "-m", "pip", *download, ".", "hatchling"], cwd=ROOT, check=True
        )
        return wheels

    def _make_base(self):
        base = self._buildah("from", "scratch")
        root = Path(self._buildah("mount", base))

        def inside(path):
            target = root / Path(path).relative_to("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            return target

        python, stdlib = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
        unwanted = shutil.ignore_patterns("site-packages", "test", "config-*", "__pycache__")
        shutil.copytree(stdlib, inside(stdlib), ignore=unwanted)
        shutil.copytree(pip.__path__[0], inside(stdlib / "pip"))
        installed = Path(sysconfig.get_path("platlib"))
        extensions = [*stdlib.glob("lib-dynload/*.so"), *installed.rglob("*.so")]
        for path in {python, "/bin/sh", *_libraries_of([python, "/bin/sh", *extensions])}:
            shutil.copy(path, inside(path))
        inside("/usr/local/bin/python3").symlink_to(python)
        inside("/etc/pip.conf").write_text("[global]\nno-index = yes\nfind-links = /wheels\n")
        inside("/tmp").mkdir()
        self._buildah("config", "--env=PATH=/usr/local/bin:/bin", base)
        self._buildah("commit", "--rm", base, "base")


def _libraries_of(programs):
    return re.findall(r"(/\S+) \(0x", output_of("ldd", *programs))


def _value_of(variable, fields, secrets):
    match variable:
        case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
            return fields[path]
        case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
            return secrets[name][key]
    return variable["value"]

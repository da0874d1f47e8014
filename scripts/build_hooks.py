"""What pyproject.toml cannot tell setuptools by itself."""

import sysconfig

from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.sdist import sdist


class Wheel(bdist_wheel):
    """A wheel for the stable ABI, except on free-threaded Python, which has none."""

    def finalize_options(self) -> None:
        if not sysconfig.get_config_var("Py_GIL_DISABLED"):
            self.py_limited_api = "cp311"
            for extension in self.distribution.ext_modules or ():
                extension.py_limited_api = True  # type: ignore[attr-defined]
        super().finalize_options()


class Sdist(sdist):
    """An sdist that also holds the tests, and all that they read or run."""

    def make_distribution(self) -> None:
        for line in "graft docs", "graft scripts", "graft tests", "global-exclude *.pyc":
            self.filelist.process_template_line(line)
        super().make_distribution()

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from padacli.settings.resolving import shipped_pipelines


def test_the_wheel_holds_its_pipelines_and_pages(cohort):
    checkout = Path(__file__).parents[1]
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", ".", checkout],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")

    def installed(*arguments):
        environment = os.environ | {"PYTHONPATH": "site"}
        return subprocess.run(
            [sys.executable, *arguments], env=environment, check=True, capture_output=True, text=True
        ).stdout

    found = installed(
        "-c", "from padacli.settings.resolving import shipped_pipelines as s; print(*s().values(), sep='\\n')"
    )
    assert [Path(line).resolve() for line in found.splitlines()] == [
        Path("site/padacli/pipelines", path.name).resolve() for path in shipped_pipelines().values()
    ]
    installed("-m", "padacli", "preprocess", cohort, "out.h5", "--pipeline", "physionet", "--subjects", "1")
    assert "Wrote quality.html" in installed("-m", "padacli", "quality", "out.h5")

"""The command that runs the studies."""

from pathlib import Path


def test_quick_studies_write_their_reports_and_resume(ladder, packages):
    arguments = (
        "validate",
        "injection",
        "stability",
        "baselines",
        "ablations",
        "--quick",
        "--method",
        "gp",
        "-j",
        1,
        "-q",
        "-p",
        packages,
    )
    status, output, _ = ladder(*arguments)
    assert status == 0
    assert "| GP | smooth | 18 |" in Path("validation/quick_injection.md").read_text()
    assert Path("validation/quick_injection.pdf").exists()
    results = {path: path.stat().st_mtime_ns for path in Path("validation/results").iterdir()}
    lost = results.popitem()[0]
    lost.unlink()
    assert ladder(*arguments)[1] == output
    assert results == {path: path.stat().st_mtime_ns for path in results}
    assert lost.exists()


def test_table_3_is_within_half_a_sigma_of_the_paper(ladder, packages):
    assert ladder("validate", "paper", "--quick", "-j", 1, "-q", "-p", packages)[0] == 0
    rows = [line for line in Path("validation/quick_paper.md").read_text().splitlines() if "+/-" in line]
    assert len(rows) == 7
    assert all(abs(float(row.split("|")[-2])) < 0.5 for row in rows)

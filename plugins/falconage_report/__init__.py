"""Plots, and reports that are each one self-contained HTML file."""

from pathlib import Path

from falconage_core import Metric, TableFile, hookimpl

LINAGE2_OUTCOMES = TableFile(
    file="linage2_outcomes.csv",
    sha256="5c416880d1a7a98e2d795742bc18bd3bc38fbd1432f27931dc41eef5161b23cb",
    origin="Fitted by scripts/build_component_outcomes.py on NHANES 1999-2002.",
    terms="NHANES data are in the public domain; credit NCHS.",
    folder=Path(__file__).parent / "data",
)


@hookimpl
def falconage_metrics() -> list[Metric]:
    return [
        Metric(
            id="report",
            title="The page of `falconage score --report`",
            takes="scores",
            row="page",
            function="falconage_report.cohort:cohort_report",
            prepare="falconage_report.checks:prepare",
        ),
        Metric(
            id="patient_report",
            title="The page of `falconage explain --report`",
            takes="scores",
            row="page",
            function="falconage_report.patient:patient_report",
            tables={"linage2": LINAGE2_OUTCOMES},
        ),
        Metric(
            id="benchmark_report",
            title="The page of `falconage benchmark`",
            takes="scores",
            row="page",
            function="falconage_report.benchmark:benchmark_report",
        ),
    ]

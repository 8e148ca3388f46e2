import io

import pandas as pd
import pytest

from falconage_linage2.example import example_files


@pytest.fixture(scope="session")
def examples():
    return example_files()


@pytest.fixture
def patient(examples):
    """The synthetic patient's long table, indexed by marker."""
    form = pd.read_csv(io.StringIO(examples["patient.csv"]), dtype=str, keep_default_na=False)
    return form.set_index("marker")[["value", "unit"]]


@pytest.fixture
def labs(examples):
    return pd.read_csv(io.StringIO(examples["labs.csv"]), index_col=0)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save

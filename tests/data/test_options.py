import pytest

import learnloop as ll

JOBS = {
    "inspect": lambda path, reading: ll.inspect(path, reading=reading).histograms["sold"].lowest,
    "split": lambda path, reading: min(part["sold"].min() for part in ll.split(path, reading=reading)),
    "apply": lambda path, reading: ll.steps.apply(path, "impute", fit_on=path, reading=reading)["sold"].min(),
    "forecast": lambda path, reading: (
        ll.forecast(path, "sold", method="naive", reading=reading).predict(path, reading=reading)["prediction"].min()
    ),
}


@pytest.mark.filterwarnings("ignore::learnloop.LearnloopWarning")
@pytest.mark.parametrize("job", JOBS)
def test_a_job_reads_its_file_as_it_is_told(job, tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("period,sold\n" + "".join(f'{period},"1,{101 + period}"\n' for period in range(30)))
    assert JOBS[job](path, ll.ReadOptions()) > 1000
    assert JOBS[job](path, ll.ReadOptions(decimal=",")) < 2
    with pytest.raises(ll.DataError, match=r"ll\.ReadOptions\(separator"):
        JOBS[job](path, {"decimal": ","})

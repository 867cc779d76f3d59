import pytest
from backbones import photos

import learnloop as ll
from learnloop.data.reading import as_table
from learnloop.unsupervised.inputs import choose_inputs


def test_the_label_of_a_folder_of_pictures_is_no_input_unless_kept(tmp_path):
    table = as_table(photos(tmp_path / "photos"))
    with pytest.raises(ll.DataError, match=r"ask for a pretrained.*Left out 'label'"):
        ll.cluster(table)
    assert [column.name for column in choose_inputs(table, (), ["label"])[0]] == ["label"]


@pytest.mark.parametrize("job", [ll.cluster, ll.outliers, ll.reduce, ll.density])
def test_every_job_reads_a_file_as_it_is_told(job, tmp_path):
    (tmp_path / "rows.txt").write_text("".join(f"{row * 7 % 11}.5#{row * 3 % 13}.5\n" for row in range(30)))
    assert len(job(tmp_path / "rows.txt", reading=ll.ReadOptions(separator="#", header=0)).columns) == 2

"""`report --layout`, on a synthetic file with the columns of the Triton-Sanitizer paper's results."""

import pandas as pd
import pytest
from matplotlib.image import imread
from support import REPOSITORY, write

from kerneltrials.analysis import load
from kerneltrials.analysis.layout import contents_of
from kerneltrials.harness.cli.layout_file import read_layout
from kerneltrials.harness.cli.reporting import report
from kerneltrials.harness.old_formats.importer import import_files
from kerneltrials.harness.results.errors import InputError

pytestmark = pytest.mark.slow

LAYOUT = """
    style = "paper.mplstyle"
    width = 4
    suites = ["tritonbench", "liger-kernel"]
    colours = { triton-sanitizer = "#ff0000" }

    [names]
    tritonbench = "TritonBench"
    triton_sanitizer_no_compile_with_cache = "Ours"
    compute_sanitizer_no_compile_with_cache = "Theirs"
    Greatest = "Worst"

    [[figures]]
    figure = "overhead-whole-process"
    name = "end-to-end"
    configs = ["triton_sanitizer_no_compile_with_cache", "compute-sanitizer"]
    height = 3

    [[figures]]
    figure = "overhead-kernel-only"
    reference = "triton-sanitizer"
    configs = "compute-sanitizer"

    [[figures]]
    figure = "ablation-sanitizer-caches"

    [[tables]]
    table = "overhead-whole-process"
    configs = ["triton_sanitizer_no_compile_with_cache", "compute-sanitizer"]
    columns = ["suite", "config", "geometric mean", "least", "greatest"]
"""


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    import_files([REPOSITORY / "tests/analysis/fixtures/paper_shape.csv"], out := tmp_path_factory.mktemp("paper"))
    return out


def test_a_layout_draws_the_papers_three_comparisons_as_it_says(paper, tmp_path):
    write(tmp_path, {"layout.toml": LAYOUT, "paper.mplstyle": "font.family: serif\nfont.size: 8\nsavefig.bbox: tight"})
    report([paper], out := tmp_path / "out", layout=tmp_path / "layout.toml")
    figures = out / "figures"
    names = ["ablation-sanitizer-caches", "end-to-end", "overhead-kernel-only"]
    assert sorted(path.stem for path in figures.glob("*.pdf")) == names
    pdf = (figures / "end-to-end.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 288 216 ]" in pdf
    assert b"DejaVuSerif" in pdf
    assert (imread(figures / "end-to-end.png")[..., :3] == (1, 0, 0)).all(axis=-1).any()

    assert (out / "tables/overhead-whole-process.csv").read_text().replace("\N{MULTIPLICATION SIGN}", "").split(
        "\n"
    ) == [
        "Suite,Config,Geometric mean [95%],Least,Worst",
        "TritonBench,Ours †,1.41,1.00,2.00",
        "TritonBench,Theirs,2.83,2.00,4.00",
        "liger-kernel,Ours †,,,",
        "liger-kernel,Theirs,8.00,8.00,8.00",
        "All suites,Ours †,1.41,1.00,2.00",
        "All suites,Theirs,4.00,2.00,8.00",
        "",
    ]
    assert not (out / "tables/outcomes.tex").exists()
    kernels, ablation = (pd.read_csv(figures / f"{name}.csv") for name in (names[2], names[0]))
    assert list(kernels.iloc[0][["ratio", "least", "greatest"]]) == pytest.approx([20, 5, 80])
    assert dict(zip(ablation.config, ablation.ratio, strict=True)) == pytest.approx(
        {"ablation_symbol_only": 0.5, "ablation_all_cache": 0.25}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colors = {}", "Did you mean 'colours'"),
        ("colours = { baseline = 'bleu' }", "'bleu' is not a colour"),
        ("style = 'ggplt'", "Did you mean 'ggplot'"),
        ("style = 'absent.mplstyle'", "absent.mplstyle: No such file"),
        ("suites = 'tritonbnch'", "layout.toml: unknown suite 'tritonbnch'"),
        ("configs = 'memchek'", "unknown config 'memchek'"),
        ("names = { triton-sanitiser = 'x' }", "Did you mean 'triton-sanitizer'"),
        ("figures = [{ figure = 'detection' }]", "give no figure 'detection'. They give: overhead-whole-process"),
        ("figures = [{ figure = 'a', name = '../a' }]", "figures.0.name"),
        ("figures = [{ figure = 'a' }, { figure = 'a' }]", "give one of them a `name`"),
        ("figures = []\ntables = [{ table = 'outcomes', columns = 'suites' }]", "unknown column 'suites'"),
    ],
)
def test_a_faulty_layout_is_refused_by_its_cause(paper, tmp_path, text, message):
    (layout := tmp_path / "layout.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        contents_of(load(paper), read_layout(layout, None))

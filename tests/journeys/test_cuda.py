"""CUDA C++ in Lab's editors. Colours are compared with those of Lab's theme."""

import pytest
from playwright.sync_api import expect

from ..rigs.labs import OLDER_LABS, config_for_lab
from ..rigs.needs import eventually
from ..rigs.nsight import NOTEBOOKS, enter
from ..rigs.repository import notebook

pytestmark = pytest.mark.browser

KERNEL = """\
#include <vector>
// Not a launch: <<<threadIdx>>>
template <class T> __global__ void sum(const T *in, float4 *out) {
  __shared__ T part[256];
  part[threadIdx.x] = in[blockIdx.x * blockDim.x];
  __syncthreads();
  atomicAdd(&out->x, part[0]);
}
int main() {
  std::vector<std::vector<std::vector<int>>> cube;
  sum<float><<<dim3(4), lanes<256>>>>(in, out);
  puts("warpSize");
  return cudaDeviceSynchronize();
}"""

# The pieces of an editor's text that have one of the theme's colours.
COLOURED = """(editor, kind) => {
  const sample = document.body.appendChild(document.createElement("i"));
  sample.style.color = `var(--jp-mirror-editor-${kind}-color)`;
  const wanted = getComputedStyle(sample).color;
  sample.remove();
  return [...editor.querySelectorAll(".cm-line span:not(:has(span))")].filter(span => {
    const { color, fontWeight } = getComputedStyle(span);
    return color === wanted && (fontWeight > 400) === (kind === "keyword");
  }).map(span => span.textContent);
}"""


def coloured(editor, kind):
    return editor.evaluate(COLOURED, kind)


def is_cuda(editor):
    return "__global__" in coloured(editor, "keyword")


def check_kernel(editor):
    eventually(lambda: is_cuda(editor))
    keywords = "template class __global__ const __shared__ <<< >>> return"
    assert coloured(editor, "keyword") == keywords.split()
    assert coloured(editor, "variable-2") == ["threadIdx", "blockIdx", "blockDim"]
    built_ins = {"float4", "__syncthreads", "atomicAdd", "dim3", "cudaDeviceSynchronize"}
    assert built_ins < set(coloured(editor, "builtin"))
    assert coloured(editor, "comment") == ["// Not a launch: <<<threadIdx>>>"]
    assert coloured(editor, "string") == ['"warpSize"']


@pytest.mark.parametrize("lab", [pytest.param("", id="installed"), *OLDER_LABS])
@pytest.mark.slow
def test_cuda_is_highlighted_in_files_and_in_cells_that_write_them(
    repository, run_hub, learner, lab
):
    hub, page = run_hub(repository, "local", config=lab and config_for_lab(lab)), learner.page
    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    first_lines = {
        "%%writefile -a Sources/x.cuh": True,
        "\n%%file 'my kernel.cu' --append": True,
        '%%writefile "x.CU"': True,
        "%%writefile x.cpp": True,
        "%%writefile x.cu.py": False,
        "#%%writefile x.cu": False,
    }
    cells = [f"{line}\n__global__ void k();" for line in first_lines]
    lesson = notebook("# Kernels", f"%%writefile sum.cu\n{KERNEL}", *cells)
    for name, text in {"kernels.ipynb": lesson, "sum.cu": KERNEL, "sum.cuh": KERNEL}.items():
        ada.write(f"{NOTEBOOKS}/{name}", text.encode())
    page.set_viewport_size({"width": 1280, "height": 1100})
    enter(learner, hub, "ada")
    version = page.evaluate("JSON.parse(document.getElementById('jupyter-config-data').text)")
    assert version["appVersion"].startswith(lab)

    page.locator(".lm-TabBar-tab[data-id=filebrowser]").click()
    listing = page.locator(".jp-DirListing-content")
    for name in ("sum.cuh", "sum.cu"):
        listing.get_by_text(name, exact=True).dblclick()
        page.locator(".lm-TabBar-tab.jp-mod-current").get_by_text(name, exact=True).wait_for()
        check_kernel(page.locator(".jp-FileEditor:visible"))
    learner.photograph(f"cuda-file{lab}")

    listing.get_by_text("kernels.ipynb").dblclick()
    learner.sees_heading("Kernels")
    editors = learner.notebook.locator(".jp-CodeCell .cm-content")
    output = learner.run("sum.cu", "// ran")  # The kernel has named its language by now.
    output.get_by_text("Overwriting sum.cu").wait_for()
    page.keyboard.press("Enter")
    page.keyboard.press("Control+End")
    page.keyboard.press("Control+/")
    eventually(lambda: editors.first.inner_text().endswith("\nran"))
    check_kernel(cell := editors.first)
    learner.photograph(f"cuda-cells{lab}")

    cell.click()
    for key in ("Control+Home", "Shift+End", "Delete"):
        page.keyboard.press(key)
    eventually(lambda: "#include <vector>" in coloured(cell, "comment"))  # as Python has it
    assert not is_cuda(cell)
    page.keyboard.type("%%writefile again.cu")
    check_kernel(cell)

    page.keyboard.press("Escape")
    active = learner.notebook.locator(".jp-Cell.jp-mod-active .cm-content")
    for line, writes_cuda in first_lines.items():
        page.keyboard.press("ArrowDown")
        expect(active).to_contain_text(line)
        assert is_cuda(active) == writes_cuda, line

"""The page of `primir show --html`, used as a reader would."""

import sys

import onnx
import onnx.parser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import primir
from benchmarks import corpus

HOSTILE = "</script><img src=x onerror=alert(1)><!--$data\x1b[31m"


def find(page, selector):
    return page.find_element(By.CSS_SELECTOR, selector)


def texts(page, selector):
    """Without tooltips."""
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.firstChild?.textContent ?? '')"
    return page.execute_script(script, selector)


def titles(page):
    return texts(page, ".box > text:first-of-type")


def set_size(page, symbol, size):
    find(page, f"input[name={symbol}]").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, str(size))


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def test_a_cnn_is_folded_by_layer_and_its_edges_follow_the_fields(visit, models):
    page = visit(models / "resnet50.onnx")
    assert {"layer1", "layer2", "layer3", "layer4", "Conv", "Gemm"} <= set(titles(page))
    # torchvision documents 4.09 billion multiply-adds at this size.
    assert 8.18 <= float(find(page, "#flops strong").text.split()[0]) <= 8.26
    truth = corpus.load_truth(models / "resnet50.onnx")
    for symbol, size in truth.bindings[-1].items():
        set_size(page, symbol, size)
    observed = {f"f32{shapes[-1]}" for _, shapes in truth.values.values()}
    labels = texts(page, ".type")
    assert len(labels) > 8 and len(set(labels) - observed) <= 1  # The input is no computed value.


def test_a_transformer_says_when_a_requirement_breaks(visit, models):
    page = visit(models / "bert_base.onnx", "--dim", "seq=384")
    assert find(page, "input[name=seq]").get_attribute("value") == "384"
    assert "seq*seq" in find(page, "#flops code").text
    assert find(page, "#status").text.startswith("ok") and texts(page, ".box.requires")
    before = find(page, "#peak strong").text
    set_size(page, "seq", 513)
    assert find(page, "#status").text == "these sizes break seq <= 512"
    assert find(page, "input[name=seq]").get_attribute("aria-invalid") == "true"
    assert find(page, "#peak strong").text != before
    find(page, ".finding.broken").click()
    assert "broken" in find(page, ".box.step.selected").get_attribute("class")


def test_an_empty_field_gives_formulas_and_the_address_keeps_the_sizes(visit, models):
    page = visit(models / "bert_base.onnx")
    set_size(page, "batch", 7)
    set_size(page, "seq", "")
    press(page, Keys.TAB)
    assert "f32[7, seq, 768]" in texts(page, ".type")
    page.refresh()
    assert "f32[7, seq, 768]" in texts(page, ".type")
    find(page, "#formulas").click()
    assert "f32[batch, seq, 768]" in texts(page, ".type")


def test_a_faulty_model_opens_at_its_fault(visit):
    page = visit("examples/faulty.py:Net", "--input", "x=f32[batch,3,32,32]")
    assert find(page, "#status").text.startswith("failed")
    assert "examples/faulty.py:19" in find(page, ".finding.error").text
    assert find(page, ".box.selected.error") and texts(page, "#crumbs button")[-1] == "blocks.1"
    assert {"f32[1, 32, 16, 16]", "f32[1, 32, 32, 32]"} <= set(texts(page, ".type"))


def test_the_keyboard_searches_opens_and_goes_up(visit, models):
    page = visit(models / "resnet50.onnx")
    find(page, "#theme").click()
    press(page, "/", "layer3.4", Keys.ENTER)
    assert find(page, "#details h3").text == "layer3.4"
    press(page, Keys.ARROW_DOWN)
    assert find(page, "#details h3").text == "layer3.5"
    press(page, Keys.BACKSPACE)
    assert find(page, "#details h3").text == "layer3"
    press(page, Keys.ENTER, Keys.ARROW_DOWN, Keys.ARROW_DOWN, Keys.ENTER)
    assert texts(page, "#crumbs button")[1:] == ["layer3", "layer3.0"]
    assert titles(page).count("Conv") == 4


def test_a_large_model_stays_responsive(visit, models):
    """In the browser's processor time, which other load on the machine does not change."""
    page = visit(models / "llama_32_kv.onnx")
    page.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})

    def seconds_for(action):
        def now():
            metrics = page.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        start = now()
        action()
        return round(now() - start, 3)

    seconds = {
        "draw the model": seconds_for(lambda: find(page, "#crumbs button").click()),
        "change a size": seconds_for(lambda: find(page, "input[name=seq]").send_keys(Keys.ARROW_UP)),
        "search": seconds_for(lambda: find(page, "#search").send_keys("layers.31/self_attn")),
        "open a layer": seconds_for(lambda: press(page, Keys.ENTER, Keys.ENTER)),
    }
    print(seconds)
    assert texts(page, "#crumbs button")[-1] == "self_attn"
    assert max(seconds.values()) < 2 and seconds["change a size"] < 0.3


def chain(count, name=lambda i: ""):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> g (float[n] v0) => (float[n] y) {}')
    model.graph.node.extend(onnx.helper.make_node("Relu", [f"v{i}"], [f"v{i + 1}"], name(i)) for i in range(count))
    model.graph.output[0].name = f"v{count}"
    return model


def test_a_model_without_layers_is_cut_into_parts(visit, tmp_path):
    onnx.save(chain(8000), tmp_path / "flat.onnx")
    page = visit(tmp_path / "flat.onnx")
    assert 2 < len(titles(page)) < 110
    press(page, "/", "v7777", Keys.ENTER)
    assert "v7777" in find(page, "#details").text and len(titles(page)) < 110


def test_names_stay_text(visit, tmp_path):
    model = chain(4, lambda i: f"{HOSTILE.replace('/', '')}{i // 2}/{i}{HOSTILE.replace('/', '')}")
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[3].op_type = HOSTILE
    onnx.save(model, path := tmp_path / "<img src=x>.onnx")
    page = visit(path)
    press(page, "/", "img")
    assert find(page, "h1").text == path.name
    assert "</script><img src=x onerror=alert(1)><!--$data\\x1b[31m" in find(page, "#details").text
    assert page.find_elements(By.TAG_NAME, "img") == []


def test_a_report_displays_itself_in_a_notebook(browser, models, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", sys)
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f"<meta charset=utf-8>{primir.check(models / 'bert_base.onnx')._repr_html_()}", "utf-8")
    browser.get(notebook.as_uri())
    browser.switch_to.frame(0)
    set_size(browser, "seq", 600)
    press(browser, Keys.TAB)
    assert "seq <= 512" in find(browser, "#status").text
    browser.switch_to.default_content()
    assert browser.get_log("browser") == []
